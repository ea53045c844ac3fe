package search

import (
	"cmp"
	"slices"

	"github.com/echo/echo/internal/core"
)

const (
	// These multiply the score of a message whose author the query names, whose role
	// it asks for, and whose time it names.
	authorBoost, speakerBoost, periodBoost = 1.5, 2, 2
	// openingBoost is for the user's message that opens a record, and so says what it is about.
	openingBoost = 1.25
	// minCover is the share of the query's weight that a hit must match. However
	// long the query, one word that at most rareMessages have is enough.
	minCover, rareMessages = 1.0 / 3, 3
)

// A candidate is a doc and its score.
type candidate struct {
	doc   int32
	score float32
}

// search ranks the messages that are shown.
func (x *index) search(r request) []core.Hit {
	if place, known := x.places[r.except]; known && r.except != "" {
		x.records[place].shown = 0
	}
	t := newTally(x, x.read(r))
	defer t.release()
	if r.k <= 0 || t.live == 0 {
		return nil
	}
	t.weighWords()
	t.addSubject()
	for place := range t.q.words {
		t.addWord(place)
	}
	named := t.window()
	if named != (window{}) && t.q.asksOnlyWhen() {
		t.addWindow(named)
	}
	var hits []core.Hit
	for _, c := range t.withCorrections(t.withClosestTrait(t.best(named))) {
		d := &x.docs[c.doc]
		hits = append(hits, core.Hit{Record: x.records[d.record].name, N: int(d.n), Score: float64(c.score)})
	}
	return hits
}

// best returns the highest scores among the messages that match enough.
func (t *tally) best(named window) (hits []candidate) {
	k, cover := t.q.k, t.coverBar()
	for _, at := range t.touched {
		d, c := &t.x.docs[at], &t.cells[at]
		m := c.sum()
		score := m.score * t.boost(d, c) * named.boost(d)
		if len(hits) == k && score < hits[k-1].score {
			continue
		}
		isEnough := m.cover >= cover || c.byAuthor || c.byTrait
		if t.q.unasked {
			isEnough = t.bearsOn(at)
		}
		if isEnough {
			hits = t.insert(hits, candidate{at, score})
		}
	}
	return hits
}

// coverBar is what a hit must match. A question in the first person has many words that its
// answer lacks. Gists make up for that, and without them the bar is half as high.
func (t *tally) coverBar() float32 {
	bar := min(minCover*t.cover, t.rarity(rareMessages))
	if t.q.gist == nil && t.q.isPersonalQuestion {
		return bar / 2
	}
	return bar
}

func (t *tally) boost(d *doc, c *cell) float32 {
	boost := float32(1)
	if c.byAuthor {
		boost *= authorBoost
	}
	isAskedFor := d.role == t.q.speaker && d.role != otherRole
	if isAskedFor {
		boost *= speakerBoost
	}
	if isAskedFor && d.role == userRole && d.n == 1 {
		boost *= openingBoost
	}
	return boost
}

// insert keeps hits in order, and no more than the query asks for.
func (t *tally) insert(hits []candidate, c candidate) []candidate {
	place, _ := slices.BinarySearchFunc(hits, c, t.bestFirst)
	hits = slices.Insert(hits, place, c)
	return hits[:min(len(hits), t.q.k)]
}

func (t *tally) bestFirst(a, b candidate) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return t.x.newestFirst(a.doc, b.doc)
}

// newestFirst orders docs in the same way in every index that has them.
func (x *index) newestFirst(a, b int32) int {
	first, second := &x.docs[a], &x.docs[b]
	return cmp.Or(cmp.Compare(second.time, first.time),
		cmp.Compare(x.records[first.record].name, x.records[second.record].name), cmp.Compare(second.n, first.n))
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
