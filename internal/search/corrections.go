package search

import (
	"cmp"
	"math"
	"slices"
)

const (
	// A correction must repeat this share of the weight of a fact or another correction, or of an event.
	factShare, eventShare = 0.25, 0.5
	// Or it must have this cosine with a fact. nearestCorrections are compared exactly.
	minCorrectionCosine, nearestCorrections = 0.6, 8
	// maxCorrected is how many of the best hits are checked. maxCorrections is how many
	// a statement gets, and maxDirect how many of those may be its own and not theirs.
	maxCorrected, maxCorrections, maxDirect = 10, 4, 2
)

// withCorrections puts before each of the best hits the later messages that correct it.
func (t *tally) withCorrections(hits []candidate) []candidate {
	for _, hit := range slices.Clone(hits[:min(len(hits), maxCorrected)]) {
		statements := t.x.statementsOf(hit.doc)
		for i := range statements {
			if !t.answers(&statements[i]) {
				continue
			}
			score := hit.score
			for _, number := range slices.Backward(t.successorsOf(&statements[i])) {
				score = math.Nextafter32(score, math.MaxFloat32)
				hits = t.raise(hits, candidate{t.x.statements[number].doc, score})
			}
		}
	}
	return hits
}

// successorsOf returns the numbers of a statement's corrections, and of theirs, the newest first.
func (t *tally) successorsOf(s *statement) []int32 {
	found := t.correctionsOf(s)
	for i := 0; i < len(found) && len(found) < maxCorrections; i++ {
		for _, number := range t.correctionsOf(&t.x.statements[found[i]]) {
			if len(found) < maxCorrections && !slices.Contains(found, number) {
				found = append(found, number)
			}
		}
	}
	slices.SortFunc(found, t.x.newestStatementFirst)
	return found
}

func (x *index) newestStatementFirst(a, b int32) int {
	return cmp.Or(x.newestFirst(x.statements[a].doc, x.statements[b].doc), cmp.Compare(b, a))
}

// answers says whether a statement would make its message a hit by itself.
func (t *tally) answers(s *statement) bool {
	var cover float32
	for _, w := range t.q.words {
		if !w.isDate && s.has(w.term) {
			cover += w.rarity
		}
	}
	return cover > 0 && cover >= t.coverBar() || t.isCloseTrait(s)
}

// correctionsOf returns the numbers of the latest statements that correct s.
func (t *tally) correctionsOf(s *statement) (found []int32) {
	x := t.x
	isLater := func(number int32) bool {
		at := x.statements[number].doc
		return x.isLater(at, s.doc) && t.admits(at)
	}
	for _, st := range s.heaviest() {
		for _, number := range x.correcting[st.term] {
			if x.statements[number].repeats(s) && isLater(number) {
				found = append(found, number)
			}
		}
	}
	if g := x.gistOf(s); g != nil && s.isFact {
		t.near = x.corrections.nearest(g, nearestCorrections, isLater, t.near[:0])
		for _, near := range t.near {
			if g.cosine(x.corrections.at(near.place)) >= minCorrectionCosine {
				found = append(found, x.corrections.owners[near.place])
			}
		}
	}
	slices.SortFunc(found, x.newestStatementFirst)
	found = slices.Compact(found)
	return found[:min(len(found), maxDirect)]
}

// minRepeated is the weight of its words that a correction must have.
func (s *statement) minRepeated() float32 {
	if s.isFact || s.corrects {
		return factShare * s.weight
	}
	return eventShare * s.weight
}

// heaviest returns so many of its terms that whatever repeats it has one of them.
func (s *statement) heaviest() []statedTerm {
	rest := s.weight
	for i, st := range s.terms {
		if rest < s.minRepeated() {
			return s.terms[:i]
		}
		rest -= st.specificity
	}
	return s.terms
}

// repeats says whether it has enough of an earlier statement's words to be about the same thing.
func (s *statement) repeats(earlier *statement) bool {
	var repeated float32
	for _, st := range earlier.terms {
		if s.has(st.term) {
			repeated += st.specificity
		}
	}
	return repeated > 0 && repeated >= earlier.minRepeated()
}

// isLater is false for messages of different records at the same time.
func (x *index) isLater(a, b int32) bool {
	first, second := &x.docs[a], &x.docs[b]
	if first.record == second.record {
		return first.n > second.n
	}
	return first.time > second.time
}
