package search

import (
	"container/list"
	"context"
	"slices"
	"sync"

	"github.com/echo/echo/internal/embedding"
)

// A key names the index of a record, or else that of a user.
type key struct {
	record, owner string
}

// A cache keeps indexes within a budget of bytes. The least recently used leave first.
type cache struct {
	maxBytes int

	mu      sync.Mutex
	entries map[key]*entry
	// holders are, for each record, those of entries that may have its words.
	holders map[string][]*entry
	recent  list.List // of *entry, the last used first
	bytes   int
}

type entry struct {
	key key
	// table is the one that index was built with.
	table *embedding.Table
	// busy is held by the one search that uses index. Unlike a mutex, it lets
	// the others give up with their context.
	busy  chan struct{}
	index *index
	// place, bytes and held belong to the cache's mutex.
	place *list.Element
	bytes int
	held  []string
}

func newCache(maxBytes int) *cache {
	return &cache{maxBytes: maxBytes, entries: map[key]*entry{}, holders: map[string][]*entry{}}
}

// acquire returns an entry whose index is the caller's alone until release.
func (c *cache) acquire(ctx context.Context, k key, table *embedding.Table) (*entry, error) {
	e := c.entry(k, table)
	select {
	case e.busy <- struct{}{}:
		return e, nil
	case <-ctx.Done():
		c.charge(e, 0)
		return nil, ctx.Err()
	}
}

func (c *cache) release(e *entry) {
	c.charge(e, e.index.allBytes())
	<-e.busy
}

func (c *cache) entry(k key, table *embedding.Table) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[k]; e != nil {
		if e.table == table {
			c.recent.MoveToFront(e.place)
			return e
		}
		c.drop(e)
	}
	e := &entry{key: k, table: table, busy: make(chan struct{}, 1), index: newIndex(table)}
	e.place, c.entries[k] = c.recent.PushFront(e), e
	return e
}

// reset gives an acquired entry an empty index.
func (c *cache) reset(e *entry) {
	e.index = newIndex(e.table)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.keeps(e) {
		c.discharge(e)
	}
}

// hold notes that an entry is about to get the words of these records.
func (c *cache) hold(e *entry, records []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.keeps(e) {
		return
	}
	e.held = append(e.held, records...)
	for _, record := range records {
		c.holders[record] = append(c.holders[record], e)
	}
}

// charge notes that an index has at least so many bytes, and evicts what no
// longer fits.
func (c *cache) charge(e *entry, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.keeps(e) {
		return
	}
	bytes = max(bytes, e.bytes, indexBytes)
	c.bytes, e.bytes = c.bytes+bytes-e.bytes, bytes
	if e.bytes > c.maxBytes {
		c.drop(e) // and spare the others
	}
	for c.bytes > c.maxBytes && c.recent.Len() > 0 {
		c.drop(c.recent.Back().Value.(*entry))
	}
}

func (c *cache) dropKey(k key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[k]; e != nil {
		c.drop(e)
	}
}

func (c *cache) dropHolders(record string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range slices.Clone(c.holders[record]) {
		c.drop(e)
	}
}

// keeps is false once an entry has been dropped. A search in flight may go on
// with it, but must not bring it back.
func (c *cache) keeps(e *entry) bool { return c.entries[e.key] == e }

func (c *cache) drop(e *entry) {
	c.recent.Remove(e.place)
	delete(c.entries, e.key)
	c.discharge(e)
}

// discharge takes an entry's bytes and records off the books.
func (c *cache) discharge(e *entry) {
	for _, record := range e.held {
		others := slices.DeleteFunc(c.holders[record], func(holder *entry) bool { return holder == e })
		if len(others) == 0 {
			delete(c.holders, record)
		} else {
			c.holders[record] = others
		}
	}
	c.bytes -= e.bytes
	e.bytes, e.held = 0, nil
}
