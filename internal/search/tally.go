package search

import (
	"cmp"
	"slices"
	"sync"
)

var (
	// BM25's k1 and b.
	saturation, lengthWeight float32 = 1.2, 0.5
	// commonWeight is what a word of no specificity is worth, against one of the most.
	commonWeight float32 = 0.5
	// alikeWeight times the cosine is what a word of like meaning is worth.
	alikeWeight float32 = 0.8
	// A word that over a twentieth of the messages have, and over 25, needs none of like meaning.
	alikeMax float32 = 0.05
	// neighbourWeight is what a word in the next message is worth, and its
	// square what one in the message after that is. Less than minShare is nothing.
	neighbourWeight, minShare float32 = 0.7, 0.1
	// A gist is worth the query's weight, times gistWeight, times its cosine beyond chanceCosine.
	gistWeight, chanceCosine           float32 = 1.25, 0.2
	nearest, nearestTraits, maxTouched float32 = 96, 128, 512
	// impersonalWeight scales that, if the query does not ask for the user's own words.
	impersonalWeight float32 = 0.2
)

// shortWords is the length up to which a message shares in full.
const shortWords = 20

// A match is what a message has of a query.
type match struct {
	score float32
	// cover is the weight of the words that match, however long the message is.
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
	// Between searches every cell is zero. touched are the docs whose cells are not.
	cells     []cell
	touched   []int32
	isTouched []bool
	near      []nearGist
	// terms are those that matched, and word is the number of the word being counted.
	terms       []int32
	word, place int16
	// weight and evidence are those of a message that has every word.
	weight, evidence float32
	traitBar         float32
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
	return t
}

func (t *tally) release() {
	for _, at := range t.touched {
		t.cells[at], t.isTouched[at] = cell{}, false
	}
	*t = tally{cells: t.cells[:0], isTouched: t.isTouched[:0], touched: t.touched[:0], terms: t.terms[:0], near: t.near}
	tallies.Put(t)
}

// admits says whether a message may be a hit, or lend to one.
func (t *tally) admits(at int32) bool {
	d := &t.x.docs[at]
	return int(d.n) <= t.x.records[d.record].shown && (d.role != otherRole || !t.q.dialogue)
}

// messages counts those that have a term. In a search of the dialogue the
// others must not count, or scores would tell what they say.
func (t *tally) messages(term int32) int {
	if t.q.dialogue {
		return int(t.x.postings[term].inDialogue)
	}
	return len(t.x.postings[term].list)
}

// weighWords gives the query's words their worth, and puts the heaviest first.
func (t *tally) weighWords() {
	for i := range t.q.words {
		w := &t.q.words[i]
		if w.term != none {
			w.messages = t.messages(w.term)
		}
		w.scale = commonWeight + float32((1-commonWeight)*w.specificity)
		w.rarity, w.evidence = t.rarity(w.messages), t.evidenceOf(w.specificity, w.messages)
		t.weight += float32(w.scale * w.rarity)
		t.evidence += w.evidence
	}
	slices.SortStableFunc(t.q.words, func(a, b queryWord) int { return cmp.Compare(b.scale*b.rarity, a.scale*a.rarity) })
}

// addWord counts the word at a place in the query.
func (t *tally) addWord(place int) {
	t.word++
	t.place = int16(place)
	w, first := &t.q.words[place], len(t.terms)
	if w.term != none {
		t.addTerm(w.term, match{w.scale * w.rarity, w.scale * w.rarity, w.evidence}, true)
	}
	if place >= maxAlikeWords || float32(w.messages) > alikeMax*float32(max(t.live, 500)) {
		return
	}
	for token, cosine := range w.alike() {
		other, isUsed := t.x.tokens[token]
		if !isUsed || slices.Contains(t.terms[first:], other) {
			continue
		}
		messages := t.messages(other)
		weight := w.scale * cosine * min(w.rarity, t.rarity(messages))
		t.addTerm(other, match{alikeWeight * weight, weight, cosine * min(w.evidence, t.evidenceOf(1, messages))}, false)
	}
}

// addTerm offers a term's worth to the messages that have it, and to their neighbours.
func (t *tally) addTerm(term int32, worth match, exact bool) {
	t.terms = append(t.terms, term)
	base := saturation * (1 - lengthWeight)
	perLength := saturation * lengthWeight / max(float32(t.words)/float32(t.live), 1)
	maxLending := uint16(shortWords * neighbourWeight / minShare)
	isFull := len(t.touched) >= max(int(maxTouched), t.q.k)
	for _, p := range t.x.postings[term].list {
		if isFull && !t.isTouched[p.doc] {
			continue
		}
		count, m := float32(p.count), worth
		m.score *= count * (saturation + 1) / (count + base + float32(perLength*float32(p.length)))
		c := t.touch(p.doc)
		c.offer(t.word, m)
		if exact {
			c.shared, c.lastShared = c.shared+1, t.place
		}
		if p.author {
			c.byAuthor = c.byAuthor || exact
			continue
		}
		if !isFull && p.length <= maxLending && t.admits(p.doc) {
			t.lend(&t.x.docs[p.doc], m)
		}
	}
}

// lend offers a share of a message's match to two neighbours on either side.
func (t *tally) lend(d *doc, m match) {
	docs := t.x.docs
	before, after, share := d.before, d.after, d.sharing
	for range 2 {
		share *= neighbourWeight
		if share < minShare {
			return
		}
		if before != none {
			t.borrow(before, share*docs[before].sharing, m)
			before = docs[before].before
		}
		if after != none {
			t.borrow(after, share*docs[after].sharing, m)
			after = docs[after].after
		}
	}
}

func (t *tally) borrow(at int32, share float32, m match) {
	if share >= minShare {
		t.touch(at).offer(t.word, match{score: share * m.score, cover: share * m.cover})
	}
}

// addGists counts the query's subject as two more words: one that a message has by
// its own gist, and one by that of its closest statement.
func (t *tally) addGists() {
	x, q := t.x, t.q
	if q.gist == nil {
		return
	}
	weight := gistWeight * t.weight
	if q.speaker != userRole {
		weight *= impersonalWeight
	}
	t.word++
	t.addNearest(&x.messages, q.gist, int(nearest), weight)
	t.word++
	t.addNearest(&x.others, q.gist, int(nearest), weight)
	for _, g := range q.gists {
		t.addNearest(&x.traits, g, int(nearestTraits), weight)
	}
}

func (t *tally) addNearest(among *gists, g *gist, n int, weight float32) {
	t.visitNearest(among, g, n, func(at int32, cosine float32) {
		if cosine <= chanceCosine || !t.admits(at) {
			return
		}
		worth := weight * (cosine - chanceCosine)
		c := t.touch(at)
		c.offer(t.word, match{score: worth, cover: worth})
		if cosine >= t.traitBar {
			c.isNear, c.byTrait = true, c.byTrait || among == &t.x.traits
		}
	})
}

func (t *tally) visitNearest(among *gists, g *gist, n int, visit func(owner int32, cosine float32)) {
	t.near = among.nearest(g, n, t.near[:0])
	for _, near := range t.near {
		visit(among.owners[near.place], g.cosine(among.at(near.place)))
	}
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
