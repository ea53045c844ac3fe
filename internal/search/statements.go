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
	gist int32
	// isFact says that it tells how things are with the user, and not just an event or a plan.
	isFact bool
	// corrects says that its sentence is put as a change or a retraction.
	corrects bool
	// terms come the most specific first, and weight is the sum of their specificities.
	terms  []statedTerm
	weight float32
}

type statedTerm struct {
	term        int32
	specificity float32
	// isOwned says that a fact names it as the user's.
	isOwned bool
}

func (s *statement) has(term int32) bool {
	return slices.ContainsFunc(s.terms, func(t statedTerm) bool { return t.term == term })
}

// addStatement notes a clause of the last message, whose words must be in the index.
func (x *index) addStatement(at int32, c clause) {
	s := statement{doc: at, isFact: c.isFact, corrects: c.corrects, terms: make([]statedTerm, 0, len(c.words))}
	for _, w := range c.words {
		if term, known := x.forms[w.text]; known && !s.has(term) {
			s.terms = append(s.terms, statedTerm{term, w.specificity, slices.Contains(c.belongings, w.text)})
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
	x.bytes += statedTermBytes * cap(s.terms)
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
