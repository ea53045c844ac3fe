package search

import (
	"math"
	"slices"
	"strings"

	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/pkg/events"
)

// What each thing in an index takes, with the slack of the maps and slices that
// hold it. A test holds the sum against the heap.
const (
	indexBytes   = 1536
	docBytes     = 44
	recordBytes  = 200
	wordBytes    = 64
	termBytes    = 104
	postingBytes = 8
)

// An index holds the terms of the first messages of some records. It keeps no
// text but single words.
//
// Messages of different records arrive in any order, so no result may depend on
// the order of docs, records, terms or postings.
type index struct {
	docs []doc
	// places finds a record's name in records.
	records []record
	places  map[string]int32
	// terms finds a stem, and forms a word as it was written, in postings.
	terms, forms map[string]int32
	postings     [][]posting
	meanings     meanings
	// live counts the messages that have text, and words their words.
	live, words int
	bytes       int
}

type doc struct {
	time   int64
	length int32
	// record is a place in the index's records, and n a position in that record.
	record, n int32
	// before and after are its neighbours in the record, or none.
	before, after int32
	role          role
	// sharing scales what the message lends to its neighbours and borrows from
	// them. A short one needs them to be understood; a long one stands alone.
	sharing float32
}

// none stands for a doc that does not exist.
const none = -1

type role uint8

const (
	otherRole role = iota
	userRole
	assistantRole
)

func roleOf(name string) role {
	switch name {
	case events.RoleUser:
		return userRole
	case events.RoleAssistant:
		return assistantRole
	}
	return otherRole
}

// A posting says how often a message has a term.
type posting struct {
	doc   int32
	count uint16
	// author says that the term is in the author's name.
	author bool
}

func newIndex(table *embedding.Table) *index {
	return &index{places: map[string]int32{}, terms: map[string]int32{}, forms: map[string]int32{}, meanings: meanings{table: table}, bytes: indexBytes}
}

// add appends a message to a record. Positions that it skips stay empty.
func (x *index) add(place int32, d Doc) {
	for x.records[place].loaded < d.N {
		x.extend(place)
	}
	if strings.TrimSpace(d.Text) == "" {
		return
	}
	at := x.records[place].last
	length := 0
	for word := range wordsOf(d.Text) {
		x.post(word, at)
		length++
	}
	for word := range wordsOf(d.Author) {
		x.post(word, at).author = true
	}
	x.docs[at].time, x.docs[at].length, x.docs[at].role = d.Time.UnixMilli(), int32(length), roleOf(d.Role)
	if d.Role != events.RoleSystem {
		x.docs[at].sharing = shortWords / float32(max(length, shortWords))
	}
	x.live, x.words = x.live+1, x.words+length
}

// extend appends an empty message to a record.
func (x *index) extend(place int32) {
	r, at := &x.records[place], int32(len(x.docs))
	r.loaded++
	x.docs = append(x.docs, doc{record: place, n: int32(r.loaded), before: r.last, after: none})
	if r.last != none {
		x.docs[r.last].after = at
	}
	r.last = at
	x.bytes += docBytes
}

func (x *index) post(word string, at int32) *posting {
	term := x.termOf(word)
	list := x.postings[term]
	if len(list) == 0 || list[len(list)-1].doc != at {
		grown := slices.Grow(list, 1)
		x.bytes += postingBytes * (cap(grown) - cap(list))
		list = append(grown, posting{doc: at})
		x.postings[term] = list
	}
	p := &list[len(list)-1]
	if p.count < math.MaxUint16 {
		p.count++
	}
	return p
}

func (x *index) termOf(word string) int32 {
	if term, ok := x.forms[word]; ok {
		return term
	}
	word = strings.Clone(word) // or the key would keep the whole text alive
	root := stem(word)
	term, ok := x.terms[root]
	if !ok {
		term = int32(len(x.postings))
		x.terms[root], x.postings = term, append(x.postings, nil)
		x.bytes += termBytes + len(root)
	}
	x.forms[word] = term
	x.bytes += wordBytes + len(word) + x.meanings.add(word)
	return term
}

// rarity is BM25's weight of a term that so many messages have.
func (x *index) rarity(messages int) float32 {
	n := float64(max(messages, 1))
	return float32(math.Log(1 + (float64(x.live)-n+0.5)/(n+0.5)))
}
