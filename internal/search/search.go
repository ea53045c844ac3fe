// Package search finds the messages of a record, or of a user, by their words, by
// their meaning, and by what their neighbours say. It calls no model.
package search

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/embedding"
)

// A message is what search sees of one.
type message struct {
	// N is the position in the record, from 1.
	N            int
	Role, Author string
	// Text is empty if the message was removed.
	Text string
	// Time orders hits of equal score, the newest first.
	Time time.Time
}

// A corpus is a record at one moment.
type corpus struct {
	Record string
	// Epoch must change whenever a message does, as by erasure. Appending
	// need not change it.
	Epoch string
	// Count is the position of the last message.
	Count int
	// Now gives "yesterday" its meaning. If it is zero, the latest message does.
	Now time.Time
	// Load returns up to limit messages after the position after, in order.
	Load func(ctx context.Context, after, limit int) ([]message, error)
}

// Searcher keeps the indexes of the records and the users that were searched
// last. It is safe for concurrent use.
type Searcher struct {
	table func(context.Context) *embedding.Table
	// lastTable is the answer that table gave last, for what must not wait for one.
	lastTable atomic.Pointer[embedding.Table]
	*cache
}

// New returns a Searcher that keeps at most maxBytes of indexes between
// searches. A record whose index is larger than that is indexed anew for each.
// With a nil table it goes by words alone, as it does with one that ./fit was not given.
func New(table *embedding.Table, maxBytes int) *Searcher {
	s := NewOnDemand(func(context.Context) *embedding.Table { return table }, maxBytes)
	s.lastTable.Store(table)
	return s
}

// NewOnDemand is like New, but asks for the table at each search. An index that was
// built while the answer was nil is built again once there is a table.
func NewOnDemand(table func(context.Context) *embedding.Table, maxBytes int) *Searcher {
	return &Searcher{table: table, cache: newCache(maxBytes)}
}

// searchRecord returns up to k messages, the best first. It loads only the messages
// that it has not seen, and keeps its progress if loading fails.
func (s *Searcher) searchRecord(ctx context.Context, c corpus, query string, k int) ([]core.Hit, error) {
	load := func(ctx context.Context, _ string, after, limit int) ([]message, error) {
		return c.Load(ctx, after, limit)
	}
	holdings := []core.Holding{{Record: c.Record, Epoch: c.Epoch, Count: c.Count}}
	hits, err := s.search(ctx, key{record: c.Record}, holdings, load, request{text: query, k: k, now: c.Now})
	if err != nil {
		return nil, fmt.Errorf("search %s: %w", c.Record, err)
	}
	for i := range hits {
		hits[i].Record = ""
	}
	return hits, nil
}

// search brings an index up to date with the holdings, and ranks their messages.
func (s *Searcher) search(ctx context.Context, k key, holdings []core.Holding, load loader, r request) ([]core.Hit, error) {
	table := s.table(ctx)
	s.lastTable.Store(table)
	e, err := s.acquire(ctx, k, table)
	if err != nil {
		return nil, err
	}
	defer s.release(e)
	added, fits := e.index.show(holdings)
	if !fits {
		s.reset(e)
		added, _ = e.index.show(holdings)
	}
	// Forget must know of a record before any of its text is loaded.
	s.hold(e, added)
	if err := catchUp(ctx, e.index, load); err != nil {
		return nil, err
	}
	return e.index.search(r), nil
}

// Forget drops a record's index, and that of every user who has the record, so
// that its words leave memory at once.
func (s *Searcher) Forget(record string) { s.dropHolders(record) }
