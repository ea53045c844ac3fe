package judge

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxUnspacedRunes is the longest piece of Chinese or Japanese in a label.
const maxUnspacedRunes = 8

// unspacedFillers blanks the greetings and function words of Chinese and
// Japanese. A longer word stands before any that it starts with.
var unspacedFillers = func() *strings.Replacer {
	const fillers = `你好 您好 大家好 早上好 下午好 晚上好 早安 嗨 哈喽 谢谢 謝謝 请问 請問 问题 問題 帮助 幫助 帮忙 幫忙 高兴 可以 能够 需要 想要
		为什么 為什麼 什么 什麼 怎么样 怎么 怎麼 怎样 如何 哪些 哪里 多少 一个 一個 一些 一下 这个 這個 那个 这些 我们 我們 你们 他们
		今天 明天 现在 告诉 知道 关于 没有 应该 当然 好的 但是 因为 所以 如果 还是 或者 非常 喜欢 提供 给我 为您 为你
		我 你 您 他 她 它 的 了 是 在 和 吗 嗎 呢 吧 啊 请 請 帮 幫 想 有 很 也 都 这 這 那 把 被 给 就 还 从 去 个 能 要
		質問 手伝 今日 私 何 教`
	var pairs []string
	for filler := range strings.FieldsSeq(fillers) {
		pairs = append(pairs, filler, " ")
	}
	return strings.NewReplacer(pairs...)
}()

// cutUnspaced cuts Chinese and Japanese at their function words and hiragana,
// which leaves mostly nouns.
func cutUnspaced(words []word) []word {
	cut := make([]word, 0, len(words))
	spaced := false
	for _, w := range words {
		first, _ := utf8.DecodeRuneInString(w.text)
		w.joined = w.joined && spaced
		if spaced = !unspaced(first); spaced {
			cut = append(cut, w)
			continue
		}
		for piece := range strings.FieldsFuncSeq(unspacedFillers.Replace(w.text), func(r rune) bool {
			return r == ' ' || unicode.Is(unicode.Hiragana, r)
		}) {
			runes := []rune(piece)
			piece = string(runes[max(0, len(runes)-maxUnspacedRunes):])
			cut = append(cut, word{text: piece, key: piece})
		}
	}
	return cut
}
