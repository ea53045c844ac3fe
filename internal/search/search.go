// Package search finds a record's messages by their words, by words of like
// meaning, and by what their neighbours say. It calls no model.
package search

import (
	"container/list"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/embedding"
)

// pageSize is how many messages are loaded at once.
const pageSize = 256

// Doc is one message as search sees it.
type Doc struct {
	// N is the position in the record, from 1.
	N            int
	Role, Author string
	// Text is empty if the message was removed.
	Text string
	// Time orders hits of equal score, the newest first.
	Time time.Time
}

// Corpus is a record at one moment.
type Corpus struct {
	Record string
	// Version must change whenever a message does, as by erasure. Appending
	// need not change it.
	Version string
	// Count is the position of the last message.
	Count int
	// Load returns up to limit messages after the position after, in order.
	Load func(ctx context.Context, after, limit int) ([]Doc, error)
}

// Hit is a message that was found.
type Hit = core.Hit

// Searcher keeps the indexes of the records that were searched last. It is safe
// for concurrent use.
type Searcher struct {
	table    func(context.Context) *embedding.Table
	maxBytes int

	mu      sync.Mutex
	entries map[string]*entry
	recent  list.List // of *entry, the last used first
	bytes   int
}

type entry struct {
	record, version string
	// table is the one that index was built with.
	table *embedding.Table
	// busy is held by the one search that uses index. Unlike a mutex, it lets
	// the others give up with their context.
	busy  chan struct{}
	index *index
	// place and bytes belong to the Searcher's mutex.
	place *list.Element
	bytes int
}

// New returns a Searcher that keeps at most maxBytes of indexes between
// searches. A record whose index is larger than that is indexed anew for each.
// With a nil table it matches no words of like meaning.
func New(table *embedding.Table, maxBytes int) *Searcher {
	return NewOnDemand(func(context.Context) *embedding.Table { return table }, maxBytes)
}

// NewOnDemand is like New, but asks for the table at each search. An index that was
// built while the answer was nil is built again once there is a table.
func NewOnDemand(table func(context.Context) *embedding.Table, maxBytes int) *Searcher {
	return &Searcher{table: table, maxBytes: maxBytes, entries: map[string]*entry{}}
}

// Search returns up to k messages, the best first. It loads only the messages
// that it has not seen, and keeps its progress if loading fails.
func (s *Searcher) Search(ctx context.Context, c Corpus, query string, k int) ([]Hit, error) {
	e := s.entry(c, s.table(ctx))
	select {
	case e.busy <- struct{}{}:
	case <-ctx.Done():
		s.charge(e, 0)
		return nil, fmt.Errorf("search %s: %w", c.Record, ctx.Err())
	}
	defer func() {
		s.charge(e, e.index.bytes)
		<-e.busy
	}()
	if err := catchUp(ctx, e.index, c); err != nil {
		return nil, fmt.Errorf("search %s: %w", c.Record, err)
	}
	return e.index.search(query, c.Count, k), nil
}

// Forget drops a record's index, so that its words leave memory at once.
func (s *Searcher) Forget(record string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[record]; e != nil {
		s.drop(e)
	}
}

func catchUp(ctx context.Context, x *index, c Corpus) error {
	for len(x.docs) < c.Count {
		if err := ctx.Err(); err != nil {
			return err
		}
		after := len(x.docs)
		docs, err := c.Load(ctx, after, min(pageSize, c.Count-after))
		if err != nil {
			return fmt.Errorf("load the messages after %d: %w", after, err)
		}
		for _, d := range docs {
			if d.N > len(x.docs) && d.N <= c.Count {
				x.add(d)
			}
		}
		if len(x.docs) == after {
			break // the record was deleted meanwhile
		}
	}
	return nil
}

func (s *Searcher) entry(c Corpus, table *embedding.Table) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[c.Record]; e != nil {
		if e.version == c.Version && e.table == table {
			s.recent.MoveToFront(e.place)
			return e
		}
		s.drop(e)
	}
	e := &entry{record: c.Record, version: c.Version, table: table, busy: make(chan struct{}, 1), index: newIndex(table)}
	e.place, s.entries[c.Record] = s.recent.PushFront(e), e
	return e
}

// charge notes that an index has at least so many bytes, and evicts what no
// longer fits. An entry that was dropped meanwhile stays dropped.
func (s *Searcher) charge(e *entry, bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.entries[e.record] != e {
		return
	}
	bytes = max(bytes, e.bytes, indexBytes)
	s.bytes, e.bytes = s.bytes+bytes-e.bytes, bytes
	if e.bytes > s.maxBytes {
		s.drop(e) // and spare the others
	}
	for s.bytes > s.maxBytes && s.recent.Len() > 0 {
		s.drop(s.recent.Back().Value.(*entry))
	}
}

func (s *Searcher) drop(e *entry) {
	s.recent.Remove(e.place)
	delete(s.entries, e.record)
	s.bytes -= e.bytes
}
