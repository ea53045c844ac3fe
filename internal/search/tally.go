package search

import (
	"slices"
	"sync"
)

// A match is what a message has of a query.
type match struct {
	score float32
	// cover is the rarity of the words that match, however long the message is.
	cover float32
	// evidence is the specificity of the words that are in the message itself.
	evidence float32
}

// A cell is a message's part of a tally.
type cell struct {
	total match
	// best is the best match so far of the word with this number, counted from 1, and
	// total is the sum of the words before it.
	best match
	word int16
	// shared counts the query's words that it has itself, and lastShared is the place of the last.
	shared, lastShared int16
	// byAuthor says that the query names its author.
	byAuthor bool
	// isNear says that one of its gists has traitBar, and byTrait that a trait's has.
	isNear, byTrait bool
}

// A tally adds up a query's words. Each counts once for a message, by its best
// match: the word itself or one like it, in the message or in a neighbour.
type tally struct {
	x *index
	q *query
	// Between searches every cell is zero. touched are the docs whose cells are
	// not, and all of them are admitted.
	cells               []cell
	touched             []int32
	isTouched, isHidden []bool
	near                []nearGist
	// traits are the messages that have one with traitBar, each with that cosine.
	traits []candidate
	// terms are those that matched. word is the number of the word being counted, and place
	// is where it is in the query.
	terms       []int32
	word, place int16
	// weight, cover and evidence are those of a message that has every word.
	weight, cover, evidence float32
	traitBar                float32
	size
}

var tallies = sync.Pool{New: func() any { return new(tally) }}

func newTally(x *index, q *query) *tally {
	t := tallies.Get().(*tally)
	t.x, t.q, t.size, t.traitBar = x, q, x.all, x.traitBar()
	if q.dialogue {
		t.size = x.dialogue
	}
	t.cells = slices.Grow(t.cells, len(x.docs))[:len(x.docs)]
	t.isTouched = slices.Grow(t.isTouched, len(x.docs))[:len(x.docs)]
	t.isHidden = slices.Grow(t.isHidden, len(x.docs))[:len(x.docs)]
	t.hide()
	return t
}

func (t *tally) release() {
	for _, at := range t.touched {
		t.cells[at], t.isTouched[at] = cell{}, false
	}
	*t = tally{
		cells: t.cells[:0], isTouched: t.isTouched[:0], isHidden: t.isHidden[:0],
		touched: t.touched[:0], terms: t.terms[:0], near: t.near,
	}
	tallies.Put(t)
}

// admits says whether a message may be a hit, or lend to one.
func (t *tally) admits(at int32) bool { return !t.isHidden[at] }

// hide marks the messages that are not admitted.
func (t *tally) hide() {
	x := t.x
	if t.q.dialogue {
		copy(t.isHidden, x.isOutsideDialogue)
	} else {
		clear(t.isHidden)
	}
	for i := range x.records {
		r := &x.records[i]
		at := r.last
		for range r.loaded - r.shown {
			t.isHidden[at], at = true, x.docs[at].before
		}
	}
}

// messages counts those that have a term. In a search of the dialogue the
// others must not count, or scores would tell what they say.
func (t *tally) messages(term int32) int {
	if t.q.dialogue {
		return int(t.x.postings[term].inDialogue)
	}
	return len(t.x.postings[term].list)
}

// touch returns a message's cell.
func (t *tally) touch(at int32) *cell {
	if !t.isTouched[at] {
		t.isTouched[at], t.touched = true, append(t.touched, at)
	}
	return &t.cells[at]
}

// offer notes a match of a word. Words must come in order.
func (c *cell) offer(word int16, m match) {
	if c.word != word {
		c.total, c.best, c.word = c.sum(), m, word
		return
	}
	if m.score > c.best.score {
		c.best.score = m.score
	}
	if m.cover > c.best.cover {
		c.best.cover = m.cover
	}
	if m.evidence > c.best.evidence {
		c.best.evidence = m.evidence
	}
}

func (c *cell) sum() match {
	return match{c.total.score + c.best.score, c.total.cover + c.best.cover, c.total.evidence + c.best.evidence}
}
