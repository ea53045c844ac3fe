// Package embedding turns text into vectors with a static token table: each
// token is looked up, and the rows are averaged. No network is evaluated, so a
// sentence takes microseconds.
package embedding

import (
	"fmt"
	"math"
	"path/filepath"
)

const (
	tokenizerFile = "tokenizer.json"
	weightsFile   = "model.safetensors"
)

// A Table holds a vector for each token of a vocabulary. It never
// changes, and is safe for concurrent use.
type Table struct {
	vocabulary vocabulary
	matrix
}

// Load reads tokenizer.json and model.safetensors from a folder, in the layout
// of model2vec or of a sentence-transformers BERT model. Of the latter it reads
// the token table alone.
func Load(dir string) (*Table, error) {
	v, err := readVocabulary(filepath.Join(dir, tokenizerFile))
	if err != nil {
		return nil, loadError(dir, tokenizerFile, err)
	}
	m, err := readMatrix(filepath.Join(dir, weightsFile))
	if err != nil {
		return nil, loadError(dir, weightsFile, err)
	}
	if v.size() > len(m.scales) {
		return nil, fmt.Errorf("load the embedding table in %s: %s has %d tokens, but %s has only %d rows",
			dir, tokenizerFile, v.size(), weightsFile, len(m.scales))
	}
	return &Table{v, m}, nil
}

// Check finds what is plainly wrong with a folder for Load, such as a file that is
// missing, cut short or of another kind. It does not read the vectors.
func Check(dir string) error {
	if _, err := readVocabulary(filepath.Join(dir, tokenizerFile)); err != nil {
		return loadError(dir, tokenizerFile, err)
	}
	if err := checkMatrix(filepath.Join(dir, weightsFile)); err != nil {
		return loadError(dir, weightsFile, err)
	}
	return nil
}

func loadError(dir, file string, err error) error {
	return fmt.Errorf("load the embedding table in %s: %s: %w", dir, file, err)
}

// Tokens splits text as the publisher's tokenizer does. What the vocabulary cannot
// spell gives no token, and "[SEP]" and its like are plain text.
func (t *Table) Tokens(text string) []int32 { return t.vocabulary.tokens(text) }

// Kind is None for a nil table, Multilingual for one with a SentencePiece vocabulary,
// and else English.
func (t *Table) Kind() string {
	if t == nil {
		return None
	}
	if _, is := t.vocabulary.(*unigram); is {
		return Multilingual
	}
	return English
}

// Piece returns a token's text, and the log of its share of all text. The table must be multilingual.
func (t *Table) Piece(token int32) (text string, frequency float32) {
	u := t.vocabulary.(*unigram)
	return u.pieces[token], u.scores[token]
}

// Dim is the length of every vector.
func (t *Table) Dim() int { return t.dim }

// Len is the number of tokens, which count from 0.
func (t *Table) Len() int { return len(t.scales) }

// Embed returns the mean of the text's token vectors, scaled to unit length. It
// returns nil if the table knows none of the tokens.
func (t *Table) Embed(text string) []float32 {
	return Unit(t.Sum(t.Tokens(text)))
}

// Sum adds up the vectors of tokens that came from Tokens.
func (t *Table) Sum(tokens []int32) []float32 {
	sum := make([]float32, t.dim)
	t.Add(sum, tokens, 1)
	return sum
}

// Add adds the vectors of tokens, each times by, to a sum that has Dim items.
func (t *Table) Add(sum []float32, tokens []int32, by float32) {
	for _, id := range tokens {
		scale := by * t.scales[id]
		row := t.cells[int(id)*t.dim:][:len(sum)]
		for i, c := range row {
			sum[i] += float32(scale * float32(int8(c)))
		}
	}
}

// Unit scales v to unit length in place and returns it, or nil if v is zero.
func Unit(v []float32) []float32 {
	norm := float32(math.Sqrt(float64(Dot(v, v))))
	if norm == 0 {
		return nil
	}
	for i := range v {
		v[i] /= norm
	}
	return v
}

// Dot is the inner product: the cosine, for unit vectors. It is 0 if the
// lengths differ, as they do when one vector is nil.
func Dot(a, b []float32) float32 {
	if len(a) != len(b) {
		return 0
	}
	// The conversions forbid fused multiply-adds, which would make results
	// differ between processors.
	var s0, s1, s2, s3 float32
	for len(a) >= 4 && len(b) >= 4 {
		s0 += float32(a[0] * b[0])
		s1 += float32(a[1] * b[1])
		s2 += float32(a[2] * b[2])
		s3 += float32(a[3] * b[3])
		a, b = a[4:], b[4:]
	}
	for i := range a {
		s0 += float32(a[i] * b[i])
	}
	return s0 + s1 + s2 + s3
}
