package judge

import (
	"slices"
	"sync"
)

// rememberedPairs covers the lines of one case.
const rememberedPairs = 36

// A pair says how a text resembles an earlier one.
type pair struct {
	// earlier is that reading's id, and 0 in a pair that is yet to be made.
	earlier uint64
	cosine  float32
	// match has, for each asked term, the cosine of the closest earlier term, in
	// parts of sameTerm.
	match [askedTerms]uint8
}

const sameTerm = 255

// A memory holds a reading's latest pairs. It saves work only: a line is compared
// with the same earlier ones in several cases.
type memory struct {
	mu    sync.Mutex
	pairs []pair
}

func (r *reading) pairWith(earlier *reading) pair {
	r.memory.mu.Lock()
	defer r.memory.mu.Unlock()
	for _, p := range r.memory.pairs {
		if p.earlier == earlier.id {
			return p
		}
	}
	if len(r.memory.pairs) == rememberedPairs {
		r.memory.pairs = slices.Delete(r.memory.pairs, 0, rememberedPairs/4)
	}
	p := r.compare(earlier)
	r.memory.pairs = append(r.memory.pairs, p)
	return p
}

func (r *reading) compare(earlier *reading) pair {
	p := pair{earlier: earlier.id, cosine: r.vector.cosine(earlier.vector)}
	for k, t := range r.asked() {
		if _, same := slices.BinarySearch(earlier.stems, t.stem); same {
			p.match[k] = sameTerm
			continue
		}
		var closest float32
		for j := 0; j < len(earlier.terms) && t.norm > 0; j++ {
			// Likeness to a weak word says little of a word that is not weak.
			if u := &earlier.terms[j]; u.weight > weakWeight || t.weight <= weakWeight {
				if cosine := t.sketch.cosine(&u.sketch); cosine > closest {
					closest = cosine
				}
			}
		}
		p.match[k] = uint8(closest * (sameTerm - 1))
	}
	return p
}

// A packed vector is a unit vector in a byte a dimension, or none.
type packed struct {
	cells []int8
	scale float32
}

func pack(unit []float32) packed {
	var largest float32
	for _, x := range unit {
		if x > largest {
			largest = x
		} else if -x > largest {
			largest = -x
		}
	}
	p := packed{make([]int8, len(unit)), largest / 127}
	for i, x := range unit {
		p.cells[i] = int8(int(x/p.scale+128.5) - 128)
	}
	return p
}

func (p packed) cosine(q packed) float32 {
	a, b := p.cells, q.cells
	var even, odd int
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		even += int(a[0])*int(b[0]) + int(a[2])*int(b[2])
		odd += int(a[1])*int(b[1]) + int(a[3])*int(b[3])
	}
	return float32(even+odd) * p.scale * q.scale
}
