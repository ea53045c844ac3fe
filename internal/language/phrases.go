// Package language knows how people greet, speak of themselves and make demands in
// some fifty languages other than English. It needs no embedding table.
package language

import (
	_ "embed"
	"iter"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A Kind is a set of kinds of phrase. phrases.txt lists their members.
type Kind uint8

const (
	// Courtesy is a greeting, thanks, an offer of help, or a letter's opening or close.
	Courtesy Kind = 1 << iota
	// Own is "my", "I am" or "I have".
	Own
	// Rule is "never", "must", "I demand" or a limit such as an allergy.
	Rule
	// Request is "please" or "I would like".
	Request
)

var kindNames = map[string]Kind{"courtesy": Courtesy, "own": Own, "rule": Rule, "request": Request}

// A reach says how far a phrase goes on beyond one of its ends.
type reach uint8

const (
	nowhere reach = iota
	restOfWord
	restOfClause
)

type phrase struct {
	kind          Kind
	before, after reach
}

// A trie has a node for each start of a phrase. The root is 0.
type trie struct {
	next    map[step]int32
	phrases map[int32][]phrase
}

type step struct {
	from int32
	by   rune
}

//go:embed phrases.txt
var phrasesText string

var known = sync.OnceValue(func() trie {
	t := trie{map[step]int32{}, map[int32][]phrase{}}
	for line := range strings.Lines(phrasesText) {
		name, list, _ := strings.Cut(line, " ")
		if kind, ok := kindNames[name]; ok {
			for text := range strings.SplitSeq(list, ",") {
				t.add(strings.TrimSpace(text), kind)
			}
		}
	}
	return t
})

func (t trie) add(text string, kind Kind) {
	first, _ := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeLastRuneInString(text)
	p := phrase{kind, reachOf(first), reachOf(last)}
	var node int32
	for _, r := range strings.Trim(text, "*…") {
		s := step{node, r}
		if t.next[s] == 0 {
			t.next[s] = int32(len(t.next) + 1)
		}
		node = t.next[s]
	}
	t.phrases[node] = append(t.phrases[node], p)
}

func reachOf(edge rune) reach {
	switch {
	case edge == '…':
		return restOfClause
	case edge == '*', Unspaced(edge):
		return restOfWord
	}
	return nowhere
}

// A find is a phrase at some bytes of a text.
type find struct {
	phrase
	start, end int
}

// finds yields the longest phrase at each place of a text, in order. So "merci de" is no thanks.
func finds(text string) iter.Seq[find] {
	return func(yield func(find) bool) {
		t := known()
		for start := range text {
			if start > 0 && isASCIILetter(text[start-1]) && text[start] < utf8.RuneSelf {
				continue // which saves most of the time on English
			}
			if f, found := t.longest(text, start); found && !yield(f) {
				return
			}
		}
	}
}

func (t trie) longest(text string, start int) (longest find, found bool) {
	var node int32
	for end := start; end < len(text); {
		r, size := utf8.DecodeRuneInString(text[end:])
		node, end = t.next[step{node, fold(r)}], end+size
		if node == 0 {
			break
		}
		for _, p := range t.phrases[node] {
			if f := (find{p, start, end}); f.fits(text) {
				longest, found = f, true
			}
		}
	}
	return longest, found
}

func isASCIILetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }

func fold(r rune) rune {
	if r == '’' {
		return '\''
	}
	return unicode.ToLower(r)
}

// fits says that the phrase starts and ends with a word, where it must.
func (f find) fits(text string) bool {
	previous, _ := utf8.DecodeLastRuneInString(text[:f.start])
	following, _ := utf8.DecodeRuneInString(text[f.end:])
	return (f.before != nowhere || !inWord(previous)) && (f.after != nowhere || !inWord(following))
}

func inWord(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) }

// Unspaced reports whether r is of a script that puts no space between words.
func Unspaced(r rune) bool {
	return r >= 0x0E00 && (r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// Unsplit is Unspaced, and also true for Korean, which puts no space before a word's endings.
func Unsplit(r rune) bool { return Unspaced(r) || unicode.Is(unicode.Hangul, r) }
