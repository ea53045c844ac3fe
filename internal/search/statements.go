package search

import (
	"cmp"
	"slices"
)

const (
	// A message has at most so many statements, and a statement so many words.
	maxStatements, maxStatementWords = 64, 24
)

// A statement is a clause in which a user tells something: "I live in Berlin".
type statement struct {
	doc int32
	// gist is its place in the index's traits or else in its others, or none.
	gist   int32
	isFact bool
	// terms come the most specific first, and weight is the sum of their specificities.
	terms  []statedTerm
	weight float32
}

type statedTerm struct {
	term        int32
	specificity float32
}

func (s *statement) has(term int32) bool {
	return slices.ContainsFunc(s.terms, func(t statedTerm) bool { return t.term == term })
}

var (
	// correctingOpeners start a sentence that takes something back.
	correctingOpeners = setOf("actually correction update wait sorry oops")
	// changeWords tell of a change, in the first person.
	changeWords = setOf("anymore now nowadays moved relocated changed switched quit stopped sold left cancelled canceled replaced meant")
	changePairs = map[[2]string]bool{
		{"no", "longer"}: true, {"any", "more"}: true, {"after", "all"}: true, {"turns", "out"}: true, {"turned", "out"}: true,
		{"was", "wrong"}: true, {"gave", "up"}: true, {"these", "days"}: true, {"i'm", "not"}: true, {"am", "not"}: true,
	}
)

func (p phrase) corrects() bool {
	if correctingOpeners[p.at(0)] {
		return true
	}
	for i, word := range p {
		changes := changeWords[word] || changePairs[[2]string{word, p.at(i + 1)}]
		isFiller := word == "now" && (p.at(i-1) == "for" || p.at(i+1) == "that") || word == "not" && p.at(i+1) == "sure"
		if changes && !isFiller && p.at(i+2) != "sure" {
			return p.hasAny(firstPerson)
		}
	}
	return false
}

// addStatement notes a clause of the last message, whose words must be in the index.
func (x *index) addStatement(at int32, c clause) {
	s := statement{doc: at, isFact: c.lasts, terms: make([]statedTerm, 0, len(c.words))}
	for _, w := range c.words {
		if term, known := x.forms[w.text]; known && !s.has(term) {
			s.terms = append(s.terms, statedTerm{term, w.specificity})
			s.weight += w.specificity
		}
	}
	slices.SortStableFunc(s.terms, func(a, b statedTerm) int { return cmp.Compare(b.specificity, a.specificity) })
	s.gist = x.gistsOf(&s).add(at, c.gist)
	if c.corrects {
		number := int32(len(x.statements))
		x.corrections.add(number, c.gist)
		for _, t := range s.terms {
			x.correcting[t.term] = append(x.correcting[t.term], number)
		}
		x.bytes += correctingBytes * len(s.terms)
	}
	x.statements = append(x.statements, s)
	x.docs[at].statements++
	x.bytes += 8 * cap(s.terms)
}

func (x *index) gistsOf(s *statement) *gists {
	if s.isTrait() {
		return &x.traits
	}
	return &x.others
}

// gistOf returns nil if the statement has none.
func (x *index) gistOf(s *statement) *gist { return x.gistsOf(s).at(s.gist) }

func (x *index) statementsOf(at int32) []statement {
	d := &x.docs[at]
	return x.statements[d.statement:][:d.statements]
}
