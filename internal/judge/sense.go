package judge

import (
	"hash/fnv"
	"strings"
	"sync"

	"github.com/echo/echo/internal/embedding"
)

// cachedSenses bounds a reader's vocabulary to about 4 MB.
const cachedSenses = 16384

// A sense is what a word means wherever it stands. It never changes.
type sense struct {
	stem uint64
	// weight, up to 1, is how much it tells texts apart.
	weight float32
	// class is that of its gloss, if the table is multilingual.
	class class
	// The word's vector is the sum of its parts, each less the reader's common vector,
	// and has the length norm.
	parts  []part
	norm   float32
	sketch sketch
}

// A part is a token, and how much it counts in its word.
type part struct {
	token int32
	share float32
}

// whole says that the word is one token.
func (s *sense) whole() bool { return len(s.parts) == 1 }

// A reader makes readings, by words alone if it has no table.
type reader struct {
	table        *embedding.Table
	multilingual bool
	// baseNorm is the length of the vector of an English word that tells nothing.
	baseNorm float32
	// common is what the vectors of everyday words share. Without it, words that
	// have nothing to do with each other come nearer to a cosine of 0.
	common []float32

	mu     sync.RWMutex
	senses map[string]*sense
}

func newReader(table *embedding.Table) *reader {
	rd := &reader{table: table, multilingual: table.Kind() == embedding.Multilingual, senses: map[string]*sense{}}
	switch table.Kind() {
	case embedding.English:
		// A BERT vocabulary lists symbols first, and then words by their frequency.
		rd.common, rd.baseNorm = meanOf(table, table.Len()/15, table.Len()*2/5, 3), length(table.Sum(table.Tokens("the")))
	case embedding.Multilingual:
		rd.common = meanOf(table, 0, table.Len(), 61)
	}
	return rd
}

func meanOf(table *embedding.Table, from, end, step int) []float32 {
	var tokens []int32
	for token := from; token < end; token += step {
		tokens = append(tokens, int32(token))
	}
	mean := make([]float32, table.Dim())
	table.Add(mean, tokens, 1/float32(max(1, len(tokens))))
	return mean
}

func (rd *reader) split(text string) []word {
	if rd.multilingual {
		return rd.splitGlossed(text)
	}
	return split(text)
}

func (rd *reader) sense(key string) *sense {
	return rd.cached(key, func() *sense {
		if rd.multilingual {
			return rd.glossedSense(key, rd.fewestTokens(key))
		}
		return rd.englishSense(key)
	})
}

func (rd *reader) cached(key string, create func() *sense) *sense {
	rd.mu.RLock()
	s := rd.senses[key]
	rd.mu.RUnlock()
	if s != nil {
		return s
	}
	s = create()
	rd.mu.Lock()
	defer rd.mu.Unlock()
	if len(rd.senses) == cachedSenses {
		clear(rd.senses)
	}
	rd.senses[strings.Clone(key)] = s
	return s
}

func (rd *reader) englishSense(key string) *sense {
	s := &sense{stem: hashStem(key), weight: 1}
	if rd.table == nil {
		return s
	}
	tokens := rd.table.Tokens(key)
	for _, token := range tokens {
		s.parts = append(s.parts, part{token, 1})
	}
	if s.whole() && rd.baseNorm > 0 {
		// Training has made the vectors of telling words longer.
		s.weight = 0.4 + float32(0.6*ramp(length(rd.table.Sum(tokens))/rd.baseNorm, 1.1, 1.35))
	}
	rd.place(s)
	return s
}

func hashStem(key string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(stem(key)))
	return hash.Sum64()
}

// place works out a sense's norm and sketch from its parts.
func (rd *reader) place(s *sense) {
	s.norm = 1
	vector := rd.sum([]term{{sense: s, weight: 1}})
	s.norm, s.sketch = length(vector), newSketch(vector)
}

// sum adds up the terms' unit vectors, each times its weight.
func (rd *reader) sum(terms []term) []float32 {
	if rd.table == nil {
		return nil
	}
	sum := make([]float32, rd.table.Dim())
	var all float32
	for _, t := range terms {
		for i := 0; i < len(t.parts) && t.norm > 0; i++ {
			by := t.parts[i].share * t.weight / t.norm
			rd.table.Add(sum, []int32{t.parts[i].token}, by)
			all += by
		}
	}
	for i := range sum {
		sum[i] -= float32(all * rd.common[i])
	}
	return sum
}
