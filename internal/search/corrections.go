package search

import (
	"cmp"
	"math"
	"slices"
)

var (
	// A correction must repeat this share of a statement's weight, or have this cosine with its subject.
	minRepeated, minCorrectionCosine float32 = 0.5, 0.6
)

const nearestCorrections = 8

// maxCorrected bounds the work: it is how many of the best hits are checked for corrections.
const maxCorrected = 10

// withCorrections puts before each of the best hits the later message that corrects
// it, and before that one its own correction.
func (t *tally) withCorrections(hits []candidate) []candidate {
	for _, hit := range slices.Clone(hits[:min(len(hits), maxCorrected)]) {
		for i := range t.x.statementsOf(hit.doc) {
			s := &t.x.statementsOf(hit.doc)[i]
			if !t.answers(s) {
				continue
			}
			score := hit.score
			for range maxCorrected {
				if s = t.correctionOf(s); s == nil {
					break
				}
				score = math.Nextafter32(score, math.MaxFloat32)
				hits = t.raise(hits, candidate{s.doc, score})
			}
		}
	}
	return hits
}

// answers says whether a statement is part of why its message was found.
func (t *tally) answers(s *statement) bool {
	matches := slices.ContainsFunc(s.terms, func(st statedTerm) bool { return slices.Contains(t.terms, st.term) })
	return matches || closest(t.q.gists, t.x.gistOf(s)) >= t.traitBar
}

// correctionOf returns the latest statement that corrects s, or nil.
func (t *tally) correctionOf(s *statement) *statement {
	x, latest := t.x, int32(none)
	consider := func(number int32) {
		at := x.statements[number].doc
		if !x.isLater(at, s.doc) || !t.admits(at) {
			return
		}
		// Of two in one message, the last.
		if latest == none || cmp.Or(x.newestFirst(at, x.statements[latest].doc), int(latest-number)) < 0 {
			latest = number
		}
	}
	for _, st := range s.heaviest() {
		for _, number := range x.correcting[st.term] {
			if x.statements[number].repeats(s) {
				consider(number)
			}
		}
	}
	if g := x.gistOf(s); g != nil && s.isFact {
		t.visitNearest(&x.corrections, g, nearestCorrections, func(number int32, cosine float32) {
			if cosine >= minCorrectionCosine {
				consider(number)
			}
		})
	}
	if latest == none {
		return nil
	}
	return &x.statements[latest]
}

// heaviest returns so many of its terms that whatever repeats it has one of them.
func (s *statement) heaviest() []statedTerm {
	rest := s.weight
	for i, st := range s.terms {
		if rest < minRepeated*s.weight {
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
	return repeated > 0 && repeated >= minRepeated*earlier.weight
}

// isLater is false for messages of different records at the same time.
func (x *index) isLater(a, b int32) bool {
	first, second := &x.docs[a], &x.docs[b]
	if first.record == second.record {
		return first.n > second.n
	}
	return first.time > second.time
}

// raise gives a message at least a candidate's score.
func (t *tally) raise(hits []candidate, c candidate) []candidate {
	at := slices.IndexFunc(hits, func(hit candidate) bool { return hit.doc == c.doc })
	if at < 0 {
		return t.insert(hits, c)
	}
	if hits[at].score >= c.score {
		return hits
	}
	return t.insert(slices.Delete(hits, at, at+1), c)
}
