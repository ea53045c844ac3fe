package search

import (
	"slices"
	"strings"

	"github.com/echo/echo/internal/excerpt"
	"github.com/echo/echo/pkg/events"
)

// A reading is a message made ready for an index. Making it takes most of
// the time, and needs no lock.
type reading struct {
	message
	words       []string
	inflections []inflection
	// Only a user's message has these.
	gist    *gist
	clauses []clause
}

// A clause is a statement on its way into an index.
type clause struct {
	words            []word
	gist             *gist
	isFact, corrects bool
	// belongings are those of a fact.
	belongings []string
}

func (l lexicon) read(m message) reading {
	r := reading{message: m, words: slices.Collect(wordsOf(m.Text)), inflections: l.inflectionsOf(m.Text)}
	if m.Role != events.RoleUser {
		return r
	}
	r.gist = l.gistOf(l.weighAll(r.words[:min(len(r.words), maxGistWords)]))
	for sentence := range sentencesOf(m.Text) {
		p := phraseOf(sentence)
		corrects := !strings.HasSuffix(sentence, "?") && p.corrects()
		for text := range clausesOf(sentence) {
			if len(r.clauses) == maxStatements {
				return r
			}
			if c, tells := l.readClause(text, corrects); tells {
				r.clauses = append(r.clauses, c)
			}
		}
	}
	return r
}

func (l lexicon) readClause(text string, corrects bool) (c clause, tells bool) {
	durability := excerpt.DurabilityOf(text)
	if durability < excerpt.Told && !corrects {
		return clause{}, false
	}
	words := slices.Collect(wordsOf(text))
	if len(words) == 0 || len(words) > maxStatementWords {
		return clause{}, false
	}
	c = clause{words: l.weighAll(words), corrects: corrects}
	p := phraseOf(text)
	isOwn := len(words) <= 2 || p.hasAny(firstPerson) // "Vegan here"
	if isOwn {
		c.gist, c.isFact = l.gistOf(c.words), durability >= excerpt.Fact
	}
	if c.isFact {
		c.belongings = p.belongings()
	}
	return c, true
}
