package search

import (
	"math"
	"slices"
)

// The evidence of a message is the sum of evidenceOf the query's words in it.
const (
	// It takes two common words, or a very rare one, to have minEvidence. Less is never enough.
	minEvidence = 0.9
	// It must also be evidenceShare of the query's, or nearShare in a message that has nearCosine.
	evidenceShare, nearShare, nearCosine = 0.5, 0.2, 0.4
	// ampleEvidence needs no share. A very long query shares words by chance, and needs
	// ampleGrowth times the root of its own.
	ampleEvidence, ampleGrowth = 2, 0.7
	// blindShare replaces evidenceShare for a query without a gist.
	blindShare = 0.3
	// closeCosine is enough without any evidence.
	closeCosine = 0.55
	// A trait needs only traitCosine. Of many traits some come close by chance, so
	// the bar rises by traitStep each time that their number doubles, up to maxTraitCosine.
	traitCosine, traitStep, maxTraitCosine = 0.28, 0.015, 0.36
	// A query or a trait has a subject if a word in it has subjectSpecificity, and a word of less than
	// rareSpecificity is common.
	subjectSpecificity, rareSpecificity = 0.6, 0.75
	// Beyond longWords a message has words by chance, and they count for less.
	longWords = 60
	// A trait has at most maxTraitTerms.
	maxTraitTerms = 4
)

// evidenceOf returns what a word says for a message that has it, from 0 to 1. It says little if it is
// common in the language, and up to half less if many messages have it.
func (t *tally) evidenceOf(specificity float32, messages int) float32 {
	return specificity * (1 + t.rarity(messages)/t.rarity(1)) / 2
}

// bearsOn says whether a message clearly bears on the query, and so may be a hit unasked.
func (t *tally) bearsOn(at int32) bool {
	d, c := &t.x.docs[at], &t.cells[at]
	evidence := c.sum().evidence
	if float32(d.length) > longWords && t.q.speaker != assistantRole {
		evidence *= longWords / float32(d.length)
	}
	share := float32(evidenceShare)
	if t.q.gist == nil {
		share = blindShare
	}
	ample := max(ampleEvidence, ampleGrowth*sqrt(t.evidence))
	hasShare := func(share float32) bool { return evidence >= max(minEvidence, share*t.evidence) }
	if hasShare(share) || evidence >= ample || t.isAskedFor(at) || t.namesTheSameBelonging(at) {
		return true
	}
	if !c.isNear || t.q.specificity < subjectSpecificity {
		return false
	}
	closest, trait := t.closeness(at)
	return trait >= t.traitBar || closest >= closeCosine || closest >= nearCosine && hasShare(nearShare)
}

func (x *index) traitBar() float32 {
	doublings := float32(math.Log2(float64(max(len(x.traits.owners), 1))))
	return min(traitCosine+float32(traitStep*doublings), maxTraitCosine)
}

// isTrait says that it is a short fact with a subject: "I am allergic to penicillin".
func (s *statement) isTrait() bool {
	return s.isFact && len(s.terms) > 0 && len(s.terms) <= maxTraitTerms && s.terms[0].specificity >= subjectSpecificity
}

// isAskedFor says whether the query is a question in the first person, and a fact has all
// of its words, however common they are: "Where do I live?" It may lack the kind of the answer,
// as in "Which city do I live in?"
func (t *tally) isAskedFor(at int32) bool {
	if !t.q.isPersonalQuestion || t.cells[at].shared == 0 {
		return false
	}
	kind := ""
	if first := t.q.phrase.at(0); (first == "which" || first == "what") && len(t.q.words) > 1 {
		kind = t.q.phrase.at(1)
	}
	return slices.ContainsFunc(t.x.statementsOf(at), func(s statement) bool {
		lacks := func(w queryWord) bool { return w.text != kind && !s.has(w.term) }
		return s.isFact && !slices.ContainsFunc(t.q.words, lacks)
	})
}

// namesTheSameBelonging says that the query and a fact speak of one thing of the user's: "my dog".
func (t *tally) namesTheSameBelonging(at int32) bool {
	for _, s := range t.x.statementsOf(at) {
		for _, stated := range s.terms {
			if stated.isOwned && slices.ContainsFunc(t.q.words, func(w queryWord) bool { return w.isOwned && w.term == stated.term }) {
				return true
			}
		}
	}
	return false
}

// closeness returns the query's highest cosine with any gist of a message, and with a trait in it.
// If they share just one word, and a common one, it is left out: it would bring any two texts close.
func (t *tally) closeness(at int32) (highest, trait float32) {
	x, c, gists := t.x, &t.cells[at], t.q.gists
	if c.shared == 1 && t.q.words[c.lastShared].specificity < rareSpecificity {
		gists = t.gistsWithout(int(c.lastShared))
	}
	highest = closest(gists, x.messages.at(x.docs[at].gist))
	for _, s := range x.statementsOf(at) {
		cosine := closest(gists, x.gistOf(&s))
		highest = max(highest, cosine)
		if s.isTrait() {
			trait = max(trait, cosine)
		}
	}
	return highest, trait
}

// gistsWithout returns the gist of the query less one word, which may be nil.
func (t *tally) gistsWithout(place int) []*gist {
	words := t.q.words[:min(len(t.q.words), maxGistWords)]
	if place >= len(words) {
		return t.q.gists
	}
	if words[place].without == nil {
		var others []word
		for i, w := range words {
			if i != place {
				others = append(others, w.word)
			}
		}
		words[place].without = []*gist{t.x.lexicon.gistOf(others)}
	}
	return words[place].without
}
