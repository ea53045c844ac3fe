package judge

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/echo/echo/internal/language"
)

// maxTextBytes bounds the work and memory that one text can take.
const maxTextBytes = 2000

// A word is a run of letters and digits.
type word struct {
	// text is as written, and key in lower case, without a possessive ending.
	text, key string
	class     class
	// opens says that the word starts a sentence, and joined that only a space
	// or a hyphen parts it from the word before.
	opens, joined bool
	// asks says that a question mark follows.
	asks bool
	// sense is set once the word is glossed.
	sense *sense
}

func split(text string) []word {
	text = text[:min(len(text), maxTextBytes)]
	words := make([]word, 0, len(text)/5+1)
	for {
		start := strings.IndexFunc(text, startsWord)
		if start < 0 {
			start = len(text)
		}
		gap := text[:start]
		if len(words) > 0 {
			words[len(words)-1].asks = strings.ContainsAny(gap, language.QuestionMarks)
		}
		text = text[start:]
		if text == "" {
			return words
		}
		end := wordEnd(text)
		w := newWord(text[:end])
		w.opens = len(words) == 0 || len(gap) > 1 && strings.ContainsAny(gap, ".!?") || strings.ContainsAny(gap, "\n"+language.FullStops)
		w.joined = len(words) > 0 && (gap == " " || gap == "-")
		words, text = append(words, w), text[end:]
	}
}

func startsWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// wordEnd finds the end of the word that starts text. A word also ends where a
// script without spaces meets one with them.
func wordEnd(text string) int {
	first, _ := utf8.DecodeRuneInString(text)
	for i, r := range text {
		switch {
		case startsWord(r):
			if language.Unspaced(r) != language.Unspaced(first) {
				return i
			}
		case r == '\'' || r == '’':
			if next, _ := utf8.DecodeRuneInString(text[i+utf8.RuneLen(r):]); !unicode.IsLetter(next) {
				return i
			}
		case r != '_' && !unicode.IsMark(r):
			return i
		}
	}
	return len(text)
}

func newWord(text string) word {
	w := word{text: text, key: strings.ToLower(text)}
	if strings.ContainsAny(text, "'’") {
		marked := strings.ReplaceAll(w.key, "’", "'")
		for _, key := range [...]string{marked, strings.ReplaceAll(marked, "'", ""), strings.TrimSuffix(marked, "'s")} {
			w.key = key
			if lexicon[key] != 0 {
				break
			}
		}
	}
	w.class = lexicon[w.key]
	if isCode(text) {
		w.class |= number
	}
	return w
}

// isCode is true for an amount such as "3pm", and an id such as "AB1234".
func isCode(text string) bool {
	digits := 0
	for _, r := range text {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	return digits >= 3 || '0' <= text[0] && text[0] <= '9'
}

// isUnspaced is true for a run of a script without spaces.
func (w word) isUnspaced() bool {
	first, _ := utf8.DecodeRuneInString(w.text)
	return language.Unspaced(first)
}

// isName is true for a word with a capital inside a sentence.
func (w word) isName() bool {
	first, _ := utf8.DecodeRuneInString(w.text)
	return !w.opens && unicode.IsUpper(first)
}

// stem cuts the commonest English endings, so that "bake", "bakes" and "baking"
// are one term.
func stem(key string) string {
	for _, ending := range [...]string{"ies", "ied", "ing", "ed", "es", "s", "e", "y"} {
		if rest, ok := strings.CutSuffix(key, ending); ok && len(rest) >= 3 && !strings.HasSuffix(key, "ss") {
			key = rest
			break
		}
	}
	if n := len(key); n > 3 && key[n-1] == key[n-2] && key[n-1] < utf8.RuneSelf {
		return key[:n-1]
	}
	return key
}
