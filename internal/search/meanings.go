package search

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/echo/echo/internal/embedding"
)

const (
	// minCosine is where two words count as alike: dog and puppy have 0.54,
	// volcano and mountain 0.35.
	minCosine = 0.5
	// At that cosine a third of two vectors' signs differ. maxDiffering leaves
	// a margin of more than two standard deviations.
	maxDiffering = 0.39
	// maxAlike bounds the words that stand in for one.
	maxAlike = 12
)

// meanings finds a record's words that are like a given one. It keeps only the
// signs of each word's vector, a 32nd of its size, and checks the few words
// that come close against the table.
type meanings struct {
	table *embedding.Table
	words []string
	signs []uint64 // those of words[0], then those of words[1], and so on
}

// A likeness is a word and its cosine with another.
type likeness struct {
	word   string
	cosine float32
}

// vector is nil unless the table knows the word whole or in two pieces. Numbers,
// and words spelt from more, come close to whatever has the same pieces.
func (m *meanings) vector(word string) []float32 {
	if m.table == nil || utf8.RuneCountInString(word) < 3 ||
		strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }) {
		return nil
	}
	if len(m.table.Tokens(word)) > 2 {
		return nil
	}
	return m.table.Embed(word)
}

// add notes a new word, and returns the bytes that this took.
func (m *meanings) add(word string) int {
	v := m.vector(word)
	if v == nil {
		return 0
	}
	before := 16*cap(m.words) + 8*cap(m.signs)
	m.words, m.signs = append(m.words, word), append(m.signs, signsOf(v)...)
	return 16*cap(m.words) + 8*cap(m.signs) - before
}

func signsOf(v []float32) []uint64 {
	signs := make([]uint64, (len(v)+63)/64)
	for i, x := range v {
		if x > 0 {
			signs[i/64] |= 1 << (i % 64)
		}
	}
	return signs
}

func (m *meanings) like(word string) []likeness {
	v := m.vector(word)
	if v == nil {
		return nil
	}
	signs, most := signsOf(v), int(maxDiffering*float64(len(v)))
	var alike []likeness
	for i, other := range m.words {
		differing := 0
		for j, s := range m.signs[i*len(signs):][:len(signs)] {
			differing += bits.OnesCount64(s ^ signs[j])
		}
		if differing > most {
			continue
		}
		if cosine := embedding.Dot(v, m.table.Embed(other)); cosine >= minCosine {
			alike = append(alike, likeness{other, cosine})
		}
	}
	slices.SortFunc(alike, func(a, b likeness) int { return cmp.Or(cmp.Compare(b.cosine, a.cosine), cmp.Compare(a.word, b.word)) })
	return alike[:min(len(alike), maxAlike)]
}
