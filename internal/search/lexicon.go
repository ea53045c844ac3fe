package search

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/language"
)

const (
	// maxGistWords is how many of a text's words make its gist.
	maxGistWords = 128
	// minGistSpecificity leaves out the thousand most common words.
	minGistSpecificity = 0.5
)

// A lexicon knows what words mean and how rare they are, whatever the history.
type lexicon struct {
	// table is nil unless it is the one that ./fit was given.
	table *embedding.Table
}

// A word is one of wordsOf, and what the lexicon knows of it.
type word struct {
	text string
	// specificity says how rare it is in the language, from 0 to 1.
	specificity float32
	// tokens are nil unless it may be English.
	tokens []int32
}

func newLexicon(table *embedding.Table) lexicon {
	if table == nil {
		return lexicon{}
	}
	last := embedding.Unit(table.Sum([]int32{int32(table.Len() - 1)}))
	if table.Len() != len(alikeStarts()) || embedding.Dot(last, fittedSpace().last) < 0.999 {
		return lexicon{}
	}
	return lexicon{table: table}
}

func (l lexicon) weighAll(texts []string) []word {
	words := make([]word, len(texts))
	for i, text := range texts {
		words[i] = l.weigh(text)
	}
	return words
}

func (l lexicon) weigh(text string) word {
	first, size := utf8.DecodeRuneInString(text)
	isPlain := !strings.ContainsFunc(text, func(r rune) bool { return r < 'a' || r > 'z' })
	switch {
	case unicode.Is(unicode.So, first), smallTalk[text] && (l.table == nil || len(text) < 3):
		return word{text: text}
	case size == len(text):
		return word{text: text, specificity: 0.15}
	case language.Unsplit(first):
		return word{text: text, specificity: 0.4}
	case l.table == nil || !isPlain || len(text) < 3:
		// Common words are short.
		return word{text: text, specificity: min(float32(utf8.RuneCountInString(text))/10, 1)}
	}
	tokens := l.table.Tokens(text)
	if smallTalk[text] {
		return word{text: text, tokens: tokens}
	}
	return word{text: text, specificity: specificityOf(tokens), tokens: tokens}
}

// gistOf returns nil unless one of the words is specific enough to have a subject.
func (l lexicon) gistOf(words []word) *gist {
	if !slices.ContainsFunc(words, func(w word) bool { return w.tokens != nil && w.specificity >= minGistSpecificity }) {
		return nil
	}
	// It is the sum of their unit vectors, each less the mean and times its weight.
	sum, v := make([]float32, l.table.Dim()), make([]float32, l.table.Dim())
	var weights float32
	for _, w := range words {
		if w.tokens == nil || w.specificity == 0 {
			continue
		}
		clear(v)
		l.table.Add(v, w.tokens, 1)
		if length := sqrt(embedding.Dot(v, v)); length > 0 {
			weight := float32(w.specificity * sqrt(w.specificity))
			addTo(sum, v, weight/length)
			weights += weight
		}
	}
	addTo(sum, fittedSpace().mean, -weights)
	return fittedSpace().project(sum)
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

func addTo(sum, v []float32, by float32) {
	sum = sum[:len(v)]
	for i, x := range v {
		sum[i] += float32(by * x)
	}
}

// specificityOf relies on a WordPiece vocabulary's order: single characters, and then
// words by falling frequency. A word that needs several tokens is rarer than all.
func specificityOf(tokens []int32) float32 {
	const firstWord, words, step = 1900, 28600, 30
	if len(tokens) != 1 {
		return 1
	}
	rank := float64(max(tokens[0]-firstWord, step))
	return float32(min(math.Log1p(rank/step)/math.Log1p(words/step), 1))
}
