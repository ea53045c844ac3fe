package search

import (
	"cmp"
	"slices"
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
	x           *index
	total, word []match
	touched     []int32
	byAuthor    []bool
}

// search ranks the first count messages.
func (x *index) search(query string, count, k int) []Hit {
	count = min(count, len(x.docs))
	if k <= 0 || count <= 0 || x.live == 0 {
		return nil
	}
	t := tally{x: x, total: make([]match, count), word: make([]match, count), byAuthor: make([]bool, count)}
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
		if at >= len(docs) {
			break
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
		for _, n := range neighbours {
			if near := at + n.offset; near >= 0 && near < len(docs) {
				share := n.weight * docs[at].sharing * docs[near].sharing
				t.offer(near, share*score, share*weight)
			}
		}
	}
}

var neighbours = [...]struct {
	offset int
	weight float32
}{
	{-2, neighbourWeight * neighbourWeight}, {-1, neighbourWeight},
	{1, neighbourWeight}, {2, neighbourWeight * neighbourWeight},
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
	better := func(a, b Hit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(t.x.docs[b.N-1].time, t.x.docs[a.N-1].time), b.N-a.N)
	}
	var hits []Hit
	for at, m := range slices.Backward(t.total) {
		if m.score == 0 || m.cover < cover && !t.byAuthor[at] {
			continue
		}
		hit := Hit{N: at + 1, Score: float64(m.score)}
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
	return hits
}
