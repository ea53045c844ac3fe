package search

import (
	"math"
	"strings"

	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/pkg/events"
)

// What each thing in an index takes, with the slack of the maps and slices that
// hold it. A test holds the sum against the heap.
const (
	indexBytes      = 1536
	docBytes        = 48
	statementBytes  = 48
	statedTermBytes = 12
	recordBytes     = 200
	wordBytes       = 64
	termBytes       = 104
	tokenBytes      = 16
	correctingBytes = 40
	stemBytes       = 64
	relativeBytes   = 12
	postingBytes    = 8
)

// An index holds the terms of the first messages of some records. It keeps no
// text but single words.
//
// Messages of different records arrive in any order, so no result may depend on
// the order of docs, records, terms or postings.
type index struct {
	docs []doc
	// isOutsideDialogue says of each doc that it is neither the user's nor the assistant's.
	isOutsideDialogue []bool
	// places finds a record's name in records.
	records []record
	places  map[string]int32
	// terms finds a stem in postings, and forms a word as it was written.
	terms    map[string]int32
	forms    map[string]int32
	postings []postings
	// tokens finds those forms that are one token of the table's.
	tokens map[int32]int32
	// relatives finds terms by a stem in one of languages, which are the others that messages seem to be in.
	relatives                 map[string][]relative
	languages, clearLanguages languageSet

	lexicon lexicon
	// The user's messages have gists, and so have their statements: the traits and the others.
	messages, traits, others gists
	statements               []statement
	// correcting has, for a term, the numbers of the statements that correct and have it.
	// corrections are their gists, with those numbers for owners.
	correcting  map[int32][]int32
	corrections gists

	// dialogue counts only the messages of the user and the assistant.
	all, dialogue size
	// bytes are those that allBytes cannot tell from the size of a slice.
	bytes int
}

// A size counts the messages that have text, and their words.
type size struct{ live, words int }

// postings are the messages that have a term.
type postings struct {
	list       []posting
	inDialogue int32
	// author says that it is in the name of an author.
	author bool
}

type doc struct {
	time   int64
	length int32
	// record is a place in the index's records, and n a position in that record.
	record, n int32
	// before and after are its neighbours in the record, or none.
	before, after int32
	role          role
	// statements counts its own, which start at the number statement.
	statements uint8
	statement  int32
	// gist is its place in the index's messages, or none.
	gist int32
	// sharing scales what the message lends to its neighbours and borrows from
	// them. A short one needs them to be understood; a long one stands alone.
	sharing float32
}

// none is the number of a doc, a term or a gist that does not exist.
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
	doc int32
	// length repeats the doc's, which saves a search from reading that.
	length uint16
	count  uint8
	// author says that the term is in the author's name.
	author bool
}

func newIndex(table *embedding.Table) *index {
	return &index{
		places: map[string]int32{}, terms: map[string]int32{}, forms: map[string]int32{}, tokens: map[int32]int32{},
		relatives: map[string][]relative{}, correcting: map[int32][]int32{}, lexicon: newLexicon(table), bytes: indexBytes,
	}
}

// add appends a message to a record. Positions that it skips stay empty.
func (x *index) add(place int32, d reading) {
	for x.records[place].loaded < d.N {
		x.extend(place)
	}
	if strings.TrimSpace(d.Text) == "" {
		return
	}
	at := x.records[place].last
	length := len(d.words)
	x.docs[at].time, x.docs[at].length, x.docs[at].role = d.Time.UnixMilli(), int32(length), roleOf(d.Role)
	for _, word := range d.words {
		x.post(word, at, false)
	}
	for _, in := range d.inflections {
		x.addInflection(in)
	}
	for word := range wordsOf(d.Author) {
		x.post(word, at, true)
	}
	if d.Role != events.RoleSystem {
		x.docs[at].sharing = shortWords / float32(max(length, shortWords))
	}
	x.all = size{x.all.live + 1, x.all.words + length}
	if x.docs[at].role != otherRole {
		x.isOutsideDialogue[at] = false
		x.dialogue = size{x.dialogue.live + 1, x.dialogue.words + length}
	}
	x.docs[at].gist, x.docs[at].statement = x.messages.add(at, d.gist), int32(len(x.statements))
	for _, c := range d.clauses {
		x.addStatement(at, c)
	}
}

// allBytes returns what the index takes of the heap.
func (x *index) allBytes() int {
	inSlices := docBytes*cap(x.docs) + cap(x.isOutsideDialogue) + statementBytes*cap(x.statements)
	return x.bytes + inSlices + x.corrections.bytes() + x.messages.bytes() + x.traits.bytes() + x.others.bytes()
}

// extend appends an empty message to a record.
func (x *index) extend(place int32) {
	r, at := &x.records[place], int32(len(x.docs))
	r.loaded++
	x.docs = append(x.docs, doc{record: place, n: int32(r.loaded), before: r.last, after: none, gist: none})
	if r.last != none {
		x.docs[r.last].after = at
	}
	r.last = at
	x.isOutsideDialogue = append(x.isOutsideDialogue, true)
}

// post notes that the last doc has a word.
func (x *index) post(word string, at int32, isAuthor bool) {
	term := x.termOf(word)
	d, p := &x.docs[at], &x.postings[term]
	if len(p.list) == 0 || p.list[len(p.list)-1].doc != at {
		before := cap(p.list)
		p.list = append(p.list, posting{doc: at, length: uint16(min(d.length, math.MaxUint16))})
		x.bytes += postingBytes * (cap(p.list) - before)
		if d.role != otherRole {
			p.inDialogue++
		}
	}
	last := &p.list[len(p.list)-1]
	if last.count < math.MaxUint8 {
		last.count++
	}
	if isAuthor {
		last.author, p.author = true, true
	}
}

func (x *index) termOf(text string) int32 {
	if term, ok := x.forms[text]; ok {
		return term
	}
	text = strings.Clone(text) // or the key would keep the whole message alive
	root := stem(text)
	term, ok := x.terms[root]
	if !ok {
		term = int32(len(x.postings))
		x.terms[root], x.postings = term, append(x.postings, postings{})
		x.bytes += termBytes + len(root)
	}
	x.forms[text] = term
	x.bytes += wordBytes + len(text)
	if w := x.lexicon.weigh(text); len(w.tokens) == 1 {
		x.tokens[w.tokens[0]] = term
		x.bytes += tokenBytes
	}
	return term
}

// minMessages is what a shorter history counts as: a word in two of three messages may well be rare.
const minMessages = 200

// rarity is BM25's weight of a term that so many messages have.
func (s size) rarity(messages int) float32 {
	n := float64(max(messages, 1))
	return float32(math.Log(1 + (float64(max(s.live, minMessages))-n+0.5)/(n+0.5)))
}
