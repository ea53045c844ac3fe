package judge

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxUnspacedRunes is the longest piece of Chinese in a label. Scripts of letters get twice as many.
const maxUnspacedRunes = 8

// These blank function words. A longer word stands before any that it starts with.
var (
	chineseFillers = blanking(`请问 請問 问题 問題 帮助 幫助 帮忙 幫忙 高兴 可以 能够 需要 想要
		为什么 為什麼 什么 什麼 怎么样 怎么 怎麼 怎样 如何 哪些 哪里 多少 一个 一個 一些 一下 这个 這個 那个 这些 我们 我們 你们 他们
		今天 明天 现在 告诉 知道 关于 没有 应该 当然 好的 但是 因为 所以 如果 还是 或者 非常 喜欢 提供 给我 为您 为你
		我 你 您 他 她 它 的 了 是 在 和 吗 嗎 呢 吧 啊 请 請 帮 幫 想 有 很 也 都 这 這 那 把 被 给 就 还 从 去 个 能 要`)
	japaneseFillers = blanking(`質問 手伝 今日 私 何 教`)
)

func blanking(words string) *strings.Replacer {
	var pairs []string
	for word := range strings.FieldsSeq(words) {
		pairs = append(pairs, word, " ")
	}
	return strings.NewReplacer(pairs...)
}

// cutUnspaced cuts the scripts that have no spaces into what are mostly nouns.
func (rd *reader) cutUnspaced(words []word) []word {
	cut := make([]word, 0, len(words))
	spaced := false
	for _, w := range words {
		w.joined = w.joined && spaced
		spaced = !w.isUnspaced()
		if spaced {
			cut = append(cut, w)
			continue
		}
		for _, noun := range rd.nounsOf(w.text) {
			runes, most := []rune(noun), 2*maxUnspacedRunes
			if unicode.Is(unicode.Han, runes[0]) {
				most = maxUnspacedRunes
			}
			noun = string(runes[max(0, len(runes)-most):])
			cut = append(cut, word{text: noun, key: noun})
		}
	}
	return cut
}

// nounsOf cuts Japanese at its hiragana, and the rest at function words.
func (rd *reader) nounsOf(run string) []string {
	isHiragana := func(r rune) bool { return unicode.Is(unicode.Hiragana, r) }
	if strings.ContainsFunc(run, isHiragana) {
		return strings.FieldsFunc(japaneseFillers.Replace(run), func(r rune) bool { return r == ' ' || isHiragana(r) })
	}
	parts := strings.Fields(chineseFillers.Replace(run))
	if !rd.multilingual {
		return parts
	}
	var nouns strings.Builder
	for _, part := range parts {
		for _, piece := range rd.appendPieces(nil, word{key: part}) {
			// A single character has many senses, so its gloss may be none of them.
			if piece.class.has(form) && utf8.RuneCountInString(piece.text) > 1 {
				piece.text = " "
			}
			nouns.WriteString(piece.text)
		}
		nouns.WriteString(" ")
	}
	return strings.Fields(nouns.String())
}
