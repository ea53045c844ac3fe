package search

import (
	"math"
	"slices"
)

const (
	// A gist is worth the query's weight, times gistWeight, times its cosine beyond chanceCosine.
	gistWeight, chanceCosine = 1.25, 0.2
	// impersonalWeight scales that, if the query does not ask for the user's own words.
	impersonalWeight = 0.2
	// traitPlace is the place that the closest trait gets at worst, from 1.
	traitPlace = 3
	// nearestGists is how many gists of a kind a query is compared with exactly.
	nearestGists = 64
)

// addSubject counts the query's subject as two more words: one that a message has by
// its own gist, and one by that of its closest statement.
func (t *tally) addSubject() {
	x, q := t.x, t.q
	if q.gist == nil {
		return
	}
	weight := float32(gistWeight)
	if q.speaker != userRole {
		weight *= impersonalWeight
	}
	t.word++
	t.addNearest(&x.messages, q.gist, weight)
	t.word++
	t.addNearest(&x.others, q.gist, weight)
	for _, g := range q.gists {
		t.addNearest(&x.traits, g, weight)
	}
}

func (t *tally) addNearest(among *gists, g *gist, weight float32) {
	t.near = among.nearest(g, nearestGists, t.admits, t.near[:0])
	for _, near := range t.near {
		cosine := g.cosine(among.at(near.place))
		if cosine <= chanceCosine {
			continue
		}
		share := weight * (cosine - chanceCosine)
		c := t.touch(among.owners[near.place])
		c.offer(t.word, match{score: share * t.weight, cover: share * t.cover})
		if cosine >= t.traitBar {
			c.isNear = true
		}
		if cosine >= t.traitBar && among == &t.x.traits {
			c.byTrait = true
			t.traits = append(t.traits, candidate{among.owners[near.place], cosine})
		}
	}
}

// withClosestTrait makes room for the closest trait that shares no word with the query. Or
// much talk of antibiotics would crowd out the one line about an allergy to penicillin.
// A query that names an author is about somebody, and the trait may be another's.
func (t *tally) withClosestTrait(hits []candidate) []candidate {
	place := min(traitPlace, t.q.k)
	if len(hits) < place || place == 1 || t.q.namesAuthor {
		return hits
	}
	slices.SortFunc(t.traits, t.bestFirst)
	for _, trait := range t.traits {
		if t.isByMeaningAlone(trait.doc) && (!t.q.unasked || t.bearsOn(trait.doc)) {
			return t.raise(hits, candidate{trait.doc, math.Nextafter32(hits[place-1].score, math.MaxFloat32)})
		}
	}
	return hits
}

func (t *tally) isByMeaningAlone(at int32) bool {
	return slices.ContainsFunc(t.x.statementsOf(at), func(s statement) bool {
		return t.isCloseTrait(&s) && !t.matches(&s)
	})
}

func (t *tally) isCloseTrait(s *statement) bool {
	return s.isTrait() && closest(t.q.gists, t.x.gistOf(s)) >= t.traitBar
}

// matches says whether a statement has a word of the query, or one of like meaning.
func (t *tally) matches(s *statement) bool {
	return slices.ContainsFunc(s.terms, func(st statedTerm) bool { return slices.Contains(t.terms, st.term) })
}
