package excerpt

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/echo/echo/internal/language"
)

// clauseWords bounds the work on a text that has no punctuation.
const clauseWords = 60

type wordSet map[string]bool

func set(words string) wordSet {
	out := wordSet{}
	for word := range strings.FieldsSeq(words) {
		out[word] = true
	}
	return out
}

func (s wordSet) has(word string) bool { return s[word] }

var (
	// joiners start a new clause.
	joiners = set(`and but because since although though however so cause`)
	// openers may stand before a clause's first telling word.
	openers = set(`actually ah also anyway btw fyi hello hey hi important just kindly now oh ok okay please pls
		plus sorry thanks then um well yeah yes`)
	auxiliaries = set(`am are is was were do does did have has had can could may might must shall should will would`)
	askers      = set(`how what when where which who whose why`)
	// expansions undo the contractions that their endings do not explain.
	expansions = map[string][]string{
		"can't": {"can", "not"}, "cant": {"can", "not"}, "cannot": {"can", "not"}, "won't": {"will", "not"},
		"dont": {"do", "not"}, "doesnt": {"does", "not"}, "im": {"i", "am"}, "ive": {"i", "have"},
		"whats": {"what", "is"}, "thats": {"that", "is"}, "let's": {"let", "us"},
	}
	endings = [][2]string{{"n't", "not"}, {"'m", "am"}, {"'re", "are"}, {"'ve", "have"}, {"'ll", "will"}, {"'d", "would"}, {"'s", "is"}}
)

// A clause is the words between two marks of punctuation or joiners.
type clause struct {
	// words are in lower case, with contractions written out, and without openers.
	words []string
	// text is as written, and start its offset in the whole.
	text  string
	start int
	// end is the mark that ended it, or a space.
	end rune
	// english says that its sentence has had a word that only English has.
	english bool
}

// word returns "" beyond either end.
func (c clause) word(i int) string {
	if i < 0 || i >= len(c.words) {
		return ""
	}
	return c.words[i]
}

// has says whether the words of a phrase stand at i.
func (c clause) has(i int, phrase []string) bool {
	return i+len(phrase) <= len(c.words) && slices.Equal(c.words[i:i+len(phrase)], phrase)
}

func (c clause) isQuestion() bool {
	first := c.word(0)
	if first == "do" && c.word(1) == "not" {
		return c.word(2) == "you"
	}
	return askers[first] || auxiliaries[first]
}

// clauses yields those of text. Each is valid until the next.
func clauses(text string) iter.Seq[clause] {
	return func(yield func(clause) bool) {
		var c clause
		for at := 0; at <= len(text); {
			word, mark, next := nextWord(text, at)
			c.english = c.english || isEnglish(word)
			if !joiners[word] {
				c.add(word, at)
			}
			if joiners[word] || mark != ' ' || len(c.words) >= clauseWords {
				c.end, c.text = mark, text[c.start:min(next, len(text))]
				if len(c.words) > 0 && !yield(c) {
					return
				}
				c = clause{words: c.words[:0], english: c.english && !strings.ContainsRune(stops, mark)}
			}
			at = next
		}
	}
}

func (c *clause) add(word string, at int) {
	if word == "" || len(c.words) == 0 && openers[word] {
		return
	}
	if len(c.words) == 0 {
		c.start = at
	}
	if words, ok := expansions[word]; ok {
		c.words = append(c.words, words...)
		return
	}
	for _, ending := range endings {
		if stem, ok := strings.CutSuffix(word, ending[0]); ok {
			c.words = append(c.words, stem, ending[1])
			return
		}
	}
	c.words = append(c.words, word)
}

const (
	stops  = ".!?\n" + language.FullStops
	pauses = ",;:()—–…，、；：،"
)

// nextWord returns the word at an offset, which may be empty, and the mark of punctuation
// after it, or else a space.
func nextWord(text string, at int) (word string, mark rune, next int) {
	end, mark, size := at, '\n', 1
	for end < len(text) {
		r, n := utf8.DecodeRuneInString(text[end:])
		if !inWord(r) && (end == at || !joinsWord(r, text[end+n:])) {
			mark, size = r, n
			break
		}
		end += n
	}
	if mark == '-' && end == at {
		mark = '—'
	}
	if mark == ' ' || !strings.ContainsRune(stops+pauses, mark) {
		mark = ' '
	}
	return strings.ToLower(strings.ReplaceAll(text[at:end], "’", "'")), mark, end + size
}

func inWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r > unicode.MaxASCII && unicode.IsMark(r)
}

// joinsWord says whether r is within a word, as in "don't", "nut-free" and "main.go".
func joinsWord(r rune, rest string) bool {
	next, _ := utf8.DecodeRuneInString(rest)
	if r == '.' {
		return inWord(next) && !unicode.IsUpper(next)
	}
	return (r == '\'' || r == '’' || r == '-') && inWord(next)
}
