package judge

import (
	"cmp"
	"hash/fnv"
	"math"
	"slices"

	"github.com/echo/echo/internal/embedding"
)

const (
	// A line is compared by its askedTerms heaviest terms, with the keptTerms
	// heaviest of another line and with all of that line's stems.
	askedTerms = 12
	keptTerms  = 24
	// weakWeight is the weight of a time, an amount or a very common word.
	weakWeight = 0.2
)

// A term is a word that may tell of a subject.
type term struct {
	stem uint64
	// weight, up to 1, is how much it tells.
	weight float32
	// name says that it has a capital, and inQuestion that it stands in a question.
	name, inQuestion bool
	sketch           sketch
}

// A reading is all that the judge takes from one text. It never changes.
type reading struct {
	words int
	// classes holds those of all words, and opening that of the first.
	classes, opening class
	// asks says that the text has a question, and endsAsking that it ends in one.
	asks, endsAsking bool
	// introduces says that it starts with "I am", and asks for nothing.
	introduces bool
	// sentences counts those that start, and strong the terms that are not weak.
	sentences, strong int
	// terms are the heaviest first, and stems are sorted.
	terms []term
	stems []uint64
	// vector is the unit sum of the terms, and mass how much it counts in a group.
	vector []float32
	mass   float32
	sketch sketch
	language
}

// A reader makes readings, by words alone if it has no table.
type reader struct {
	table *embedding.Table
	// baseNorm is the length of the vector of a word that tells nothing.
	baseNorm float32
	// common is what the vectors of everyday words share. Without it, words that
	// have nothing to do with each other come nearer to a cosine of 0.
	common []float32
}

func newReader(table *embedding.Table) reader {
	if table == nil {
		return reader{}
	}
	// A BERT vocabulary lists symbols first, and then words by their frequency.
	var everyday []int32
	for id := table.Len() / 15; id < table.Len()*2/5; id += 3 {
		everyday = append(everyday, int32(id))
	}
	common := table.Sum(everyday)
	for i := range common {
		common[i] /= float32(max(1, len(everyday)))
	}
	return reader{table, length(table.Sum(table.Tokens("the"))), common}
}

func (rd reader) read(text string) *reading {
	words := split(text)
	r := &reading{words: len(words)}
	var sum []float32
	if rd.table != nil {
		sum = make([]float32, rd.table.Dim())
	}
	for i, w := range words {
		r.noteForm(w)
		if w.class.has(functional) {
			r.count(w, true)
			continue
		}
		t, vector, whole := rd.term(w)
		r.count(w, whole)
		at, seen := slices.BinarySearch(r.stems, t.stem)
		if seen {
			continue
		}
		r.stems = slices.Insert(r.stems, at, t.stem)
		if !w.class.has(weak) {
			r.strong++
		}
		if norm := length(vector); norm > 0 {
			t.sketch = newSketch(vector)
			scale := t.weight / norm
			for i, x := range vector {
				sum[i] += float32(scale * x)
			}
		}
		t.inQuestion = inQuestion(words[i:])
		r.terms = append(r.terms, t)
	}
	if len(words) > 1 && !r.classes.has(wish) {
		r.introduces = words[0].key == "im" || words[0].key == "i" && words[1].key == "am"
	}
	r.mass = float32(math.Sqrt(float64(length(sum))))
	r.vector = embedding.Unit(sum)
	r.sketch = newSketch(r.vector)
	slices.SortStableFunc(r.terms, func(a, b term) int { return cmp.Compare(b.weight, a.weight) })
	r.terms = slices.Clone(r.terms[:min(len(r.terms), keptTerms)])
	return r
}

// inQuestion says whether the sentence of the first word ends in a question mark.
func inQuestion(words []word) bool {
	for i, w := range words {
		if i > 0 && w.opens {
			break
		}
		if w.asks {
			return true
		}
	}
	return false
}

func (r *reading) noteForm(w word) {
	if r.sentences == 0 {
		r.opening = w.class
	}
	if w.opens {
		r.sentences++
	}
	r.classes |= w.class
	r.asks = r.asks || w.asks
	r.endsAsking = w.asks
}

// term weighs a word by the length of its vector, which training has made
// greater for words that tell texts apart. whole says that the word is one token.
func (rd reader) term(w word) (t term, vector []float32, whole bool) {
	hash := fnv.New64a()
	hash.Write([]byte(stem(w.key)))
	t = term{stem: hash.Sum64(), weight: 1, name: w.isName() && !w.class.has(weak)}
	if rd.table != nil {
		tokens := rd.table.Tokens(w.key)
		vector, whole = rd.table.Sum(tokens), len(tokens) == 1
		if whole && rd.baseNorm > 0 {
			t.weight = 0.4 + float32(0.6*ramp(length(vector)/rd.baseNorm, 1.1, 1.35))
		}
		for i := 0; i < len(vector) && len(tokens) > 0; i++ {
			vector[i] -= rd.common[i]
		}
	}
	if w.class.has(weak) {
		t.weight = weakWeight
	}
	return t, vector, whole
}

func (r *reading) asked() []term { return r.terms[:min(len(r.terms), askedTerms)] }

func length(v []float32) float32 { return float32(math.Sqrt(float64(embedding.Dot(v, v)))) }

// ramp rises from 0 at low to 1 at high.
func ramp(x, low, high float32) float32 { return min(1, max(0, (x-low)/(high-low))) }
