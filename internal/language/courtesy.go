package language

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Marks of punctuation, in all scripts.
const (
	// QuestionMarks end a question. The third is Greek, and no semicolon.
	QuestionMarks = "?？\u037e؟"
	// FullStops end a sentence even with no space after them.
	FullStops = "。！？।؟۔։။"

	clauseEnds = FullStops + QuestionMarks + ".!\n,;:，、；：،¿¡"
)

// courtesyRunes is the most that a courtesy takes of the rest of its clause, and half as
// much in a script without spaces. A longer rest has gone on to some business.
const courtesyRunes = 32

// KindsIn returns the kinds of phrase that a text has. The "my" in "I have a question" and
// the "please" in "please accept my regards" do not count.
func KindsIn(text string) (kinds Kind) {
	text = norm.NFC.String(text)
	rest := WithoutCourtesy(text)
	if rest != text {
		kinds = Courtesy
	}
	for f := range finds(rest) {
		kinds |= f.kind
	}
	return kinds
}

// WithoutCourtesy returns a text with a comma in the place of each courtesy.
func WithoutCourtesy(text string) string {
	var rest strings.Builder
	taken := 0
	for f := range finds(text) {
		if f.kind != Courtesy {
			continue
		}
		start, end := f.extent(text)
		if start >= taken {
			rest.WriteString(text[taken:start] + ",")
		}
		taken = max(taken, end)
	}
	if taken == 0 {
		return text
	}
	return rest.String() + text[taken:]
}

// extent returns the bytes of a courtesy, with the words that belong to it.
func (f find) extent(text string) (start, end int) {
	start, end = f.start, f.end
	if f.before == restOfClause {
		before := text[max(0, start-4*courtesyRunes):start]
		before = before[len(strings.TrimRightFunc(before, inClause)):]
		if isIdle(before) {
			start -= len(before)
		}
	}
	after := text[end:min(len(text), end+4*courtesyRunes)]
	if rest := prefix(after, inClause); (f.after == restOfClause || isName(rest)) && isIdle(rest) {
		return start, end + len(rest)
	}
	return start, end + len(prefix(after, func(r rune) bool { return inWord(r) && !Unspaced(r) }))
}

func inClause(r rune) bool { return !strings.ContainsRune(clauseEnds, r) }

// isName is true for the rest of "Hallo Frau Weber".
func isName(rest string) bool {
	words := strings.Fields(rest)
	isLower := func(word string) bool {
		first, _ := utf8.DecodeRuneInString(word)
		return !unicode.IsUpper(first)
	}
	return len(words) <= 2 && !slices.ContainsFunc(words, isLower)
}

func prefix(text string, of func(rune) bool) string {
	return text[:len(text)-len(strings.TrimLeftFunc(text, of))]
}

// isIdle says that the rest of a courtesy's clause is short, and has no figure and no demand.
func isIdle(rest string) bool {
	limit := courtesyRunes
	if strings.ContainsFunc(rest, Unspaced) {
		limit /= 2
	}
	if utf8.RuneCountInString(rest) > limit || strings.ContainsFunc(rest, unicode.IsDigit) {
		return false
	}
	for f := range finds(rest) {
		if f.kind&(Rule|Request) != 0 {
			return false
		}
	}
	return true
}

// AfterCourtesy returns a sentence from its first clause that is more than a courtesy, or
// "" if it has none.
func AfterCourtesy(sentence string) string {
	for sentence != "" {
		clause := prefix(sentence, inClause)
		if clause == "" || strings.ContainsFunc(WithoutCourtesy(clause), inWord) {
			break
		}
		sentence = strings.TrimLeftFunc(sentence[len(clause):], func(r rune) bool { return r == ' ' || !inClause(r) })
	}
	return sentence
}
