package extract

import (
	"iter"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/echo/echo/internal/language"
	"github.com/echo/echo/internal/tokenizer"
)

func set(words string) map[string]bool {
	out := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		out[word] = true
	}
	return out
}

var (
	// filler carries no fact. In other languages every word counts, and the
	// common ones lose their weight by being in many sentences.
	filler = set(`a about absolutely actually after again ah all alright also am an and any anything are as at be
		because been before being but by bye can certainly could course d day did do does else fine for from get glad
		go going good goodbye got great had happy has have he hello help her here hey hi him his hmm how i if in into
		is it its just know let like ll lot m many may me more much my nice no now of oh ok okay on one or other our
		out perfect please question re really right s see she should so some sorry sounds still such sure t than thank
		thanks that the their them then there these they things think this those to today too up us ve very want was
		we welcome well were what when where which who why will with would yeah yep yes you your
		好的`)
	firstPerson   = set("i my me we our")
	abbreviations = set("dr mr mrs ms prof st vs no e.g i.e approx")
)

// words yields the words of text, and of a script without spaces each two characters.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, length, wasDense := 0, 0, false
		for i, r := range text {
			isDense := language.Unspaced(r)
			inWord := isDense || unicode.IsLetter(r) || unicode.IsDigit(r) || r > unicode.MaxASCII && unicode.IsMark(r)
			if length > 0 && (!inWord || isDense != wasDense || isDense && length == 2) {
				if !yield(text[start:i]) {
					return
				}
				length = 0
			}
			if length == 0 {
				start = i
			}
			if inWord {
				length, wasDense = length+1, isDense
			}
		}
		if length > 0 {
			yield(text[start:])
		}
	}
}

// sentences splits text at line ends and full stops. Each sentence is one line
// of valid UTF-8, with no control character and no list or heading mark.
func sentences(text string) []string {
	var out []string
	start := 0
	cut := func(end int) {
		if s := strings.TrimLeft(oneLine(text[start:end]), "-*#>•` "); s != "" {
			out = append(out, s)
		}
		start = end
	}
	for i, r := range text {
		switch {
		case r == '\n', r >= utf8.RuneSelf && strings.ContainsRune(language.FullStops, r):
			cut(i + utf8.RuneLen(r))
		case r == '.', r == '!', r == '?':
			if strings.HasPrefix(text[i+1:], " ") && (r != '.' || !abbreviated(text[start:i])) {
				cut(i + 1)
			}
		}
	}
	cut(len(text))
	return out
}

// abbreviated reports whether a full stop after text belongs to its last word.
func abbreviated(text string) bool {
	word := text[strings.LastIndexByte(text, ' ')+1:]
	initial := len(word) == 1 && unicode.IsUpper(rune(word[0]))
	return initial || abbreviations[strings.ToLower(word)]
}

func oneLine(text string) string {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, " "), "**", "")
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// wholeWords takes a start of text back to the end of a word, so that no part
// of an identifier passes for the whole. It keeps a start that is one word.
func wholeWords(start, text string) string {
	if len(start) == len(text) {
		return start
	}
	boundary := func(r rune) bool { return r == ' ' || language.Unspaced(r) }
	if next, _ := utf8.DecodeRuneInString(text[len(start):]); boundary(next) {
		return start
	}
	if at := strings.LastIndexFunc(start, boundary); at > 0 {
		_, size := utf8.DecodeRuneInString(start[at:])
		return strings.TrimSpace(start[:at+size])
	}
	return start
}

func clipBytes(text string, limit int) string {
	return wholeWords(tokenizer.ClipBytes(text, limit), text)
}

var fenced = regexp.MustCompile("(?s)```.*?(?:```|$)")

func withoutCode(text string) string {
	if !strings.Contains(text, "```") {
		return text
	}
	return fenced.ReplaceAllString(text, "\n")
}

// isProse tells a sentence from a line of code or data.
func isProse(sentence string) bool {
	unnumbered := strings.TrimLeft(sentence, "0123456789")
	if strings.HasPrefix(strings.TrimLeft(unnumbered, " :"), "//") || strings.HasPrefix(unnumbered, "→") {
		return false
	}
	symbols := 0
	for _, r := range sentence {
		if strings.ContainsRune(`{}[]()<>=;|\"→`, r) {
			symbols++
		}
	}
	return symbols <= 2+len(sentence)/40 && !strings.HasSuffix(sentence, "{")
}
