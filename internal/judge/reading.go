package judge

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"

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
	*sense
	// weight, up to 1, is how much it tells.
	weight float32
	// name says that it has a capital, and inQuestion that it stands in a question.
	name, inQuestion bool
}

// A reading is all that the judge takes from one text. Only its memory changes.
type reading struct {
	id     uint64
	memory memory
	words  int
	// classes holds those of all words, and opening that of the first, and openings
	// those of each sentence's first.
	classes, opening, openings class
	// asks says that the text has a question, and endsAsking that it ends in one.
	asks, endsAsking bool
	// introduces says that it starts with "I am", and asks for nothing.
	introduces bool
	// orders says that it starts or ends with a verb such as "show".
	orders bool
	// lead is the hash of the first word.
	lead uint64
	// sentences counts those that start, and strong the terms that are not weak.
	sentences, strong int
	// terms are the heaviest first, and stems are sorted.
	terms []term
	stems []uint64
	// vector is the unit sum of the terms, and mass how much it counts in a group.
	vector packed
	mass   float32
	sketch sketch
	spelling
}

// readingIDs counts the readings that were ever made.
var readingIDs atomic.Uint64

func (rd *reader) read(text string) *reading {
	words := rd.split(text)
	r := &reading{id: readingIDs.Add(1), words: len(words)}
	for i, w := range words {
		r.noteForm(w)
		if w.class.has(functional) {
			r.count(w, true)
			continue
		}
		t := rd.term(w)
		r.count(w, t.whole())
		at, seen := slices.BinarySearch(r.stems, t.stem)
		if seen {
			continue
		}
		r.stems = slices.Insert(r.stems, at, t.stem)
		if !w.class.has(weak) {
			r.strong++
		}
		t.inQuestion = inQuestion(words[i:])
		r.terms = append(r.terms, t)
	}
	if len(words) > 1 && !r.classes.has(wish) {
		r.introduces = words[0].key == "im" || words[0].key == "i" && words[1].key == "am"
	}
	if len(words) > 0 {
		r.lead = hashStem(words[0].key)
		r.orders = (words[0].class | words[len(words)-1].class).has(order)
	}
	sum := rd.sum(r.terms)
	r.mass = float32(math.Sqrt(float64(length(sum))))
	sum = embedding.Unit(sum)
	r.vector, r.sketch = pack(sum), newSketch(sum)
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
		r.openings |= w.class
	}
	r.classes |= w.class
	r.asks = r.asks || w.asks
	r.endsAsking = w.asks
}

func (rd *reader) term(w word) term {
	if w.sense == nil {
		w.sense = rd.sense(w.key)
	}
	if w.class.has(weak) {
		return term{sense: w.sense, weight: weakWeight}
	}
	// A capital marks no name in German, and most scripts have none.
	return term{sense: w.sense, weight: w.sense.weight, name: w.isName() && !rd.multilingual}
}

func (r *reading) asked() []term { return r.terms[:min(len(r.terms), askedTerms)] }

func length(v []float32) float32 { return float32(math.Sqrt(float64(embedding.Dot(v, v)))) }

// ramp rises from 0 at low to 1 at high.
func ramp(x, low, high float32) float32 { return min(1, max(0, (x-low)/(high-low))) }
