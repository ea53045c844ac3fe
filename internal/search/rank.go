package search

import (
	"cmp"
	"slices"
	"time"
)

const (
	// BM25's k1 and b.
	saturation, lengthWeight = 1.2, 0.5
	// alikeWeight times the cosine is what a word of like meaning is worth.
	alikeWeight = 0.8
	// neighbourWeight is what a word in the next message is worth, and its
	// square what one in the message after that is.
	neighbourWeight = 0.6
	// shortWords is the length up to which a message shares in full.
	shortWords = 20
	// authorBoost multiplies the score of a message whose author the query names.
	authorBoost = 1.5
	// minCover is the share of the query's weight that a hit must match. However
	// long the query, one word that at most rareMessages have is enough.
	minCover, rareMessages = 0.25, 3
)

// A long query costs no more than its first distinct words do.
const maxQueryWords, maxAlikeWords = 1024, 64

// A match is what a message has of a query.
type match struct {
	score float32
	// cover is the weight of the words that match, however long the message is.
	cover float32
}

// A tally adds up a query's words. Each counts once for a message, by its best
// match: the word itself or one like it, in the message or in a neighbour.
type tally struct {
	r           request
	x           *index
	total, word []match
	touched     []int32
	byAuthor    []bool
}

type request struct {
	text              string
	k                 int
	now               time.Time
	except            string
	dialogue, unasked bool
}

func (t *tally) admits(at int32) bool {
	d := &t.x.docs[at]
	r := &t.x.records[d.record]
	return int(d.n) <= r.shown && (t.r.except == "" || r.name != t.r.except) && (!t.r.dialogue || d.role != otherRole)
}

// search ranks the messages that are shown.
func (x *index) search(r request) []Hit {
	query, count, k := r.text, len(x.docs), r.k
	if k <= 0 || count <= 0 || x.live == 0 {
		return nil
	}
	t := tally{x: x, r: r, total: make([]match, count), word: make([]match, count), byAuthor: make([]bool, count)}
	var weight float32
	seen := map[string]bool{}
	for word := range wordsOf(query) {
		if root := stem(word); !seen[root] {
			seen[root] = true
			weight += t.add(word, root, len(seen) <= maxAlikeWords)
		}
		if len(seen) == maxQueryWords {
			break
		}
	}
	return t.best(min(minCover*weight, x.rarity(rareMessages)), k)
}

// add counts one word of the query, and returns its weight.
func (t *tally) add(word, root string, withAlike bool) float32 {
	var own []posting
	term, known := t.x.terms[root]
	if known {
		own = t.x.postings[term]
	}
	weight := t.x.rarity(len(own))
	t.match(own, weight, true)
	if withAlike {
		for _, alike := range t.x.meanings.like(word) {
			if other := t.x.forms[alike.word]; !known || other != term {
				postings := t.x.postings[other]
				t.match(postings, alike.cosine*min(weight, t.x.rarity(len(postings))), false)
			}
		}
	}
	for _, at := range t.touched {
		t.total[at].score += t.word[at].score
		t.total[at].cover += t.word[at].cover
		t.word[at] = match{}
	}
	t.touched = t.touched[:0]
	return weight
}

func (t *tally) match(postings []posting, weight float32, exact bool) {
	docs := t.x.docs[:len(t.total)]
	average := max(float32(t.x.words)/float32(t.x.live), 1)
	for _, p := range postings {
		at := int(p.doc)
		if !t.admits(p.doc) {
			continue
		}
		count, length := float32(p.count), float32(docs[at].length)/average
		score := weight * count * (saturation + 1) / (count + saturation*(1-lengthWeight+lengthWeight*length))
		if !exact {
			score *= alikeWeight
		}
		t.offer(at, score, weight)
		if p.author {
			t.byAuthor[at] = t.byAuthor[at] || exact
			continue
		}
		before, after, share := docs[at].before, docs[at].after, docs[at].sharing
		for range 2 {
			share *= neighbourWeight
			if before != none {
				t.offer(int(before), share*docs[before].sharing*score, share*docs[before].sharing*weight)
				before = docs[before].before
			}
			if after != none {
				t.offer(int(after), share*docs[after].sharing*score, share*docs[after].sharing*weight)
				after = docs[after].after
			}
		}
	}
}

func (t *tally) offer(at int, score, cover float32) {
	m := &t.word[at]
	if m.score == 0 && score > 0 {
		t.touched = append(t.touched, int32(at))
	}
	if score > m.score {
		m.score = score
	}
	if cover > m.cover {
		m.cover = cover
	}
}

// best returns the k highest scores among the messages that reach a cover, or
// whose author the query names.
func (t *tally) best(cover float32, k int) []Hit {
	type timed struct {
		Hit
		time int64
	}
	better := func(a, b timed) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.time, a.time), cmp.Compare(a.Record, b.Record), b.N-a.N)
	}
	var hits []timed
	for at, m := range slices.Backward(t.total) {
		if m.score == 0 || !t.admits(int32(at)) || m.cover < cover && !t.byAuthor[at] {
			continue
		}
		d := t.x.docs[at]
		hit := timed{Hit{Record: t.x.records[d.record].name, N: int(d.n), Score: float64(m.score)}, d.time}
		if t.byAuthor[at] {
			hit.Score *= authorBoost
		}
		if len(hits) == k && hit.Score < hits[k-1].Score {
			continue
		}
		place, _ := slices.BinarySearchFunc(hits, hit, better)
		hits = slices.Insert(hits, place, hit)
		hits = hits[:min(len(hits), k)]
	}
	var out []Hit
	for _, h := range hits {
		out = append(out, h.Hit)
	}
	return out
}
