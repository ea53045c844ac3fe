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
	// weight goes by the length of the word's vector, which training has made
	// greater for words that tell texts apart.
	weight float32
	// The word's vector is the sum of its tokens' less the reader's common one, and
	// has the length norm.
	tokens []int32
	norm   float32
	sketch sketch
}

// whole says that the word is one token.
func (s *sense) whole() bool { return len(s.tokens) == 1 }

// A reader makes readings, by words alone if it has no table.
type reader struct {
	table *embedding.Table
	// baseNorm is the length of the vector of a word that tells nothing.
	baseNorm float32
	// common is what the vectors of everyday words share. Without it, words that
	// have nothing to do with each other come nearer to a cosine of 0.
	common []float32

	mu     sync.RWMutex
	senses map[string]*sense
}

func newReader(table *embedding.Table) *reader {
	rd := &reader{table: table, senses: map[string]*sense{}}
	if table == nil {
		return rd
	}
	// A BERT vocabulary lists symbols first, and then words by their frequency.
	var everyday []int32
	for id := table.Len() / 15; id < table.Len()*2/5; id += 3 {
		everyday = append(everyday, int32(id))
	}
	rd.common, rd.baseNorm = table.Sum(everyday), length(table.Sum(table.Tokens("the")))
	for i := range rd.common {
		rd.common[i] /= float32(max(1, len(everyday)))
	}
	return rd
}

func (rd *reader) sense(key string) *sense {
	rd.mu.RLock()
	s := rd.senses[key]
	rd.mu.RUnlock()
	if s != nil {
		return s
	}
	s = rd.newSense(key)
	rd.mu.Lock()
	defer rd.mu.Unlock()
	if len(rd.senses) == cachedSenses {
		clear(rd.senses)
	}
	rd.senses[strings.Clone(key)] = s
	return s
}

func (rd *reader) newSense(key string) *sense {
	hash := fnv.New64a()
	hash.Write([]byte(stem(key)))
	s := &sense{stem: hash.Sum64(), weight: 1}
	if rd.table != nil {
		s.tokens = rd.table.Tokens(key)
	}
	if len(s.tokens) == 0 {
		return s
	}
	vector := rd.table.Sum(s.tokens)
	if s.whole() && rd.baseNorm > 0 {
		s.weight = 0.4 + float32(0.6*ramp(length(vector)/rd.baseNorm, 1.1, 1.35))
	}
	for i := range vector {
		vector[i] -= rd.common[i]
	}
	s.norm, s.sketch = length(vector), newSketch(vector)
	return s
}

// sum adds up the terms' unit vectors, each times its weight.
func (rd *reader) sum(terms []term) []float32 {
	if rd.table == nil {
		return nil
	}
	sum := make([]float32, rd.table.Dim())
	var all float32
	for _, t := range terms {
		if t.norm > 0 {
			rd.table.Add(sum, t.tokens, t.weight/t.norm)
			all += t.weight / t.norm
		}
	}
	for i := range sum {
		sum[i] -= float32(all * rd.common[i])
	}
	return sum
}
