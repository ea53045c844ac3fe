package search

import (
	"cmp"
	"slices"
)

const (
	// BM25's k1 and b.
	saturation, lengthWeight = 1.2, 0.5
	// commonWeight is what a word of no specificity is worth, against one of the most.
	commonWeight = 0.5
	// alikeWeight times the cosine is what a word of like meaning is worth.
	alikeWeight = 0.8
	// A word is frequent, and needs none of like meaning, if it is in more than
	// both frequentShare of the messages and frequentMessages.
	frequentShare, frequentMessages = 0.05, 25
	// neighbourWeight is what a word in the next message is worth, and its
	// square what one in the message after that is. Less than minShare is nothing.
	neighbourWeight, minShare = 0.7, 0.1
	// Once so many messages match, the query's lighter words only add to those.
	maxTouched = 512
)

// shortWords is the length up to which a message shares in full.
const shortWords = 20

// weighWords gives the query's words their worth, and puts the heaviest first.
func (t *tally) weighWords() {
	for i := range t.q.words {
		w := &t.q.words[i]
		for _, term := range w.terms {
			w.messages = min(w.messages+t.messages(term), t.live)
		}
		w.scale = commonWeight + float32((1-commonWeight)*w.specificity)
		w.rarity, w.evidence = t.rarity(w.messages), t.evidenceOf(w.specificity, w.messages)
		t.weight += float32(w.scale * w.rarity)
		if !w.isDate {
			t.cover += w.rarity
			t.evidence += w.evidence
		}
	}
	slices.SortStableFunc(t.q.words, func(a, b queryWord) int { return cmp.Compare(b.scale*b.rarity, a.scale*a.rarity) })
}

// addWord counts the word at a place in the query.
func (t *tally) addWord(place int) {
	t.word++
	t.place = int16(place)
	w, first := &t.q.words[place], len(t.terms)
	for _, term := range w.terms {
		t.addTerm(term, w.worth(), true)
	}
	isFrequent := float32(w.messages) > max(frequentShare*float32(t.live), frequentMessages)
	if w.isDate || isFrequent || place >= maxAlikeWords {
		return
	}
	for token, cosine := range w.alike() {
		other, isUsed := t.x.tokens[token]
		if !isUsed || slices.Contains(t.terms[first:], other) {
			continue
		}
		messages := t.messages(other)
		weight := cosine * min(w.rarity, t.rarity(messages))
		t.addTerm(other, match{alikeWeight * w.scale * weight, weight, cosine * min(w.evidence, t.evidenceOf(1, messages))}, false)
	}
}

// worth is that of the word itself. A date alone makes no hit.
func (w *queryWord) worth() match {
	if w.isDate {
		return match{score: w.scale * w.rarity}
	}
	return match{w.scale * w.rarity, w.rarity, w.evidence}
}

// addTerm offers a term's worth to the messages that have it, and to their neighbours.
func (t *tally) addTerm(term int32, worth match, exact bool) {
	t.terms = append(t.terms, term)
	const base = saturation * (1 - lengthWeight)
	perLength := saturation * lengthWeight / max(float32(t.words)/float32(t.live), 1)
	isFull := len(t.touched) >= max(maxTouched, t.q.k)
	for _, p := range t.x.postings[term].list {
		if !t.isTouched[p.doc] && (isFull || !t.admits(p.doc)) {
			continue
		}
		count, m := float32(p.count), worth
		m.score *= count * (saturation + 1) / (count + base + float32(perLength*float32(p.length)))
		c := t.touch(p.doc)
		c.offer(t.word, m)
		if exact && (c.shared == 0 || c.lastShared != t.place) {
			c.shared, c.lastShared = c.shared+1, t.place
		}
		if p.author {
			c.byAuthor = c.byAuthor || exact
			continue
		}
		if !isFull {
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
	if share >= minShare && t.admits(at) {
		t.touch(at).offer(t.word, match{score: share * m.score, cover: share * m.cover})
	}
}
