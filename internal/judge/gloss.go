package judge

import (
	"bufio"
	"bytes"
	"compress/gzip"
	_ "embed"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/echo/echo/internal/embedding"
)

// glossFile says what each token of the multilingual table means in English, so that
// the English lexicon serves every language. fit/glosses.py writes it.
//
//go:embed glosses.txt.gz
var glossFile []byte

// glosses has each token's classes. A token that means something else has the class subject.
var glosses = sync.OnceValue(func() (classes []class) {
	file, err := gzip.NewReader(bytes.NewReader(glossFile))
	if err != nil {
		panic("judge: the embedded glosses are damaged: " + err.Error())
	}
	classes = make([]class, embedding.MultilingualTokens)
	for token, lines := 0, bufio.NewScanner(file); lines.Scan(); token++ {
		classes[token] = lexicon[lines.Text()] &^ foreign
		if len(lines.Text()) > 0 && !classes[token].has(form) {
			classes[token] |= subject
		}
	}
	return classes
})

const (
	// A token's weight rises from 0 to 1 between two logs of its frequency. One that is
	// known to name a subject has subjectWeight at least, and any other doubtWeight times as much.
	commonToken, rareToken     = -8, -12.5
	subjectWeight, doubtWeight = 0.6, 0.35
	// A token counts for leastShare in its word's vector, and for fragmentWeight in the weight
	// of a word that has several.
	leastShare, fragmentWeight = 0.3, 0.2
	// A word that weighs less than plainWeight is a function word.
	plainWeight = 0.15
	// A word takes the classes of a token that is so much of it, or of one that is half of
	// it if no other names a subject.
	mostOfWord = 0.7
)

// splitGlossed is split with the classes of the words' glosses, and with a word for each
// token where a script has no spaces.
func (rd *reader) splitGlossed(text string) []word {
	var words []word
	for _, w := range split(text) {
		if w.isUnspaced() {
			words = rd.appendPieces(words, w)
		} else {
			words = append(words, rd.glossed(w))
		}
	}
	return words
}

// glossed gives a word the classes of its gloss, unless it is an English one that has its own.
func (rd *reader) glossed(w word) word {
	w.sense = rd.sense(w.key)
	if !w.class.has(form) {
		w.class |= w.sense.class
	}
	return w
}

func (rd *reader) appendPieces(words []word, run word) []word {
	start := len(words)
	for _, token := range rd.table.Tokens(run.key) {
		piece, _ := rd.table.Piece(token)
		text := strings.TrimPrefix(piece, embedding.WordStart)
		if text == "" {
			continue
		}
		// No word has a space, so the two kinds of key cannot meet.
		s := rd.cached(" "+piece, func() *sense { return rd.glossedSense(text, []int32{token}) })
		words = append(words, word{text: text, key: text, class: s.class, sense: s, joined: true})
	}
	if len(words) > start {
		words[start].opens, words[start].joined = run.opens, false
		words[len(words)-1].asks = run.asks
	}
	return words
}

// fewestTokens spells a word in lower case or with a capital: the table has many German
// nouns, and most names, only with one.
func (rd *reader) fewestTokens(key string) []int32 {
	tokens := rd.table.Tokens(key)
	first, size := utf8.DecodeRuneInString(key)
	if capital := unicode.ToTitle(first); len(tokens) > 1 && capital != first {
		if other := rd.table.Tokens(string(capital) + key[size:]); len(other) < len(tokens) {
			return other
		}
	}
	return tokens
}

func (rd *reader) glossedSense(key string, tokens []int32) *sense {
	s := &sense{stem: hashStem(key)}
	var longest, lightness float32 = 0, 1
	var classes class
	hasSubject := false
	for _, token := range tokens {
		piece, frequency := rd.table.Piece(token)
		gloss, weight := glosses()[token], ramp(frequency, commonToken, rareToken)
		if gloss.has(subject) {
			weight = max(weight, subjectWeight)
		} else {
			weight *= doubtWeight
		}
		size := float32(len(strings.TrimPrefix(piece, embedding.WordStart))) / float32(len(key))
		if size > longest {
			longest, classes = size, gloss
		}
		hasSubject = hasSubject || gloss.has(subject)
		lightness *= 1 - max(weight, fragmentWeight*flag(len(tokens) > 1))
		s.parts = append(s.parts, part{token, max(weight, leastShare)})
	}
	if longest >= mostOfWord || longest >= 0.5 && !hasSubject {
		s.class = classes
	}
	if 1-lightness < plainWeight && !s.class.has(form) {
		s.class |= plain
	}
	s.weight = max(1-lightness, leastShare)
	rd.place(s)
	return s
}
