package search

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"
	"golang.org/x/text/unicode/norm"

	"github.com/echo/echo/internal/language"
)

// maxWordBytes is how much of a word counts. Longer ones are encoded data.
const maxWordBytes = 64

// stopWords say nothing of a subject: the function words and courtesies of
// English and Chinese.
var stopWords = setOf(`a about above after again all also am an and any are aren't as at be because been before
	being both but by can can't could did didn't do does doesn't doing don't for from had has have having he
	hello her here hers hey hi him his how i i'd i'll i'm i've if in into is isn't it its just me more most
	my no nor not of off ok okay on once only or other our out over own please same she should so some such
	than thank thanks that the their them then there these they this those through to too under until up us
	very was wasn't we we're were what when where which while who whom why will with won't would yes you
	you're your
	的 了 是 在 我 你 他 她 它 们 这 那 吗 呢 吧 啊 和 有 不 也 都 就 什 么 什么 怎么 我们 你们 我的 你的 你好 谢谢 请`)

func setOf(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// wordsOf yields what can be searched for in a text, in lower case and without
// accents. A compound such as mia_li_3668 comes whole and in parts.
func wordsOf(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		w := wordWalk{yield: yield}
		for segments := words.FromString(fold(text)); !w.done && segments.Next(); {
			w.segment(segments.Value())
		}
	}
}

type wordWalk struct {
	yield func(string) bool
	done  bool
	// last is the character before, inside a run of unspaced script.
	last rune
}

func (w *wordWalk) emit(word string) {
	if w.done || stopWords[word] {
		return
	}
	if len(word) > maxWordBytes {
		word = strings.ToValidUTF8(word[:maxWordBytes], "")
	}
	w.done = !w.yield(word)
}

func (w *wordWalk) segment(s string) {
	first, _ := utf8.DecodeRuneInString(s)
	if language.Unsplit(first) {
		w.characters(s)
		return
	}
	w.last = 0
	if unicode.Is(unicode.So, first) {
		w.emit(string(first)) // an emoji, whatever its tone
		return
	}
	s = strings.TrimFunc(strings.TrimSuffix(s, "'s"), separator)
	if s == "" || stopWords[s] {
		return
	}
	w.emit(s)
	if strings.ContainsFunc(s, separator) {
		for part := range strings.FieldsFuncSeq(s, separator) {
			if len(part) > 1 {
				w.emit(part)
			}
		}
	}
}

// characters yields each pair of characters, which finds words without a
// dictionary, and each character that can be a word by itself.
func (w *wordWalk) characters(s string) {
	for _, r := range s {
		if unicode.In(r, unicode.Han, unicode.Hangul) {
			w.emit(string(r))
		}
		if w.last != 0 {
			w.emit(string([]rune{w.last, r}))
		}
		w.last = r
	}
}

func separator(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r)
}

func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return norm.NFC.String(strings.Map(func(r rune) rune {
		switch {
		case r >= 0x300 && r <= 0x36F: // the accents of Latin, Greek and Cyrillic
			return -1
		case r == '’':
			return '\''
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(text)))
}
