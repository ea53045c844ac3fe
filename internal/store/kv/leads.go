package kv

import (
	"bytes"
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/echo/echo/internal/store"
)

const (
	// writeLeadsAfter is how much of the leads a crash can lose.
	writeLeadsAfter = time.Second
	sweepLeadsEvery = time.Minute
)

// recentLeads are those that the database lacks. They are written behind, so that no
// request waits for the disk or for another writer.
type recentLeads struct {
	// mu is never held during an Update.
	mu sync.Mutex
	// A lead leaves unwritten only after the database has it.
	unwritten map[string]*lead
	planned   bool
	// writing keeps an older batch from being written over a newer one.
	writing sync.Mutex
	// nextSweep is in Unix milliseconds.
	nextSweep atomic.Int64
}

// A lead without a value is absent.
type lead struct {
	// end is in Unix milliseconds.
	end   int64
	value []byte
}

// endBytes is the length of a stored end. It is big-endian, so that ends sort by time.
const endBytes = 8

func encodeEnd(end int64) []byte  { return binary.BigEndian.AppendUint64(nil, uint64(end)) }
func decodeEnd(data []byte) int64 { return int64(binary.BigEndian.Uint64(data)) }

func storedLead(tx Tx, key string) lead {
	data := tx.Get(leads, key)
	if data == nil {
		return lead{}
	}
	return lead{decodeEnd(data), data[endBytes:]}
}

func putLead(tx Tx, key string, l lead) {
	if old := storedLead(tx, key); old.value != nil {
		tx.Put(leadEnds, string(encodeEnd(old.end))+key, nil)
		tx.Put(leads, key, nil)
	}
	if len(l.value) > 0 {
		tx.Put(leadEnds, string(encodeEnd(l.end))+key, []byte{1})
		tx.Put(leads, key, append(encodeEnd(l.end), l.value...))
	}
}

// value needs r.mu.
func (r *recentLeads) value(tx Tx, key string, now time.Time) []byte {
	l := r.unwritten[key]
	if l == nil {
		l = new(storedLead(tx, key))
	}
	if len(l.value) == 0 || l.end <= now.UnixMilli() {
		return nil
	}
	return bytes.Clone(l.value)
}

// Leads implements store.Store.
func (s *Store) Leads(_ context.Context, keys []string) ([][]byte, error) {
	s.recent.mu.Lock()
	defer s.recent.mu.Unlock()
	values, now := make([][]byte, len(keys)), time.Now()
	return values, s.db.View(func(tx Tx) error {
		for i, key := range keys {
			values[i] = s.recent.value(tx, key, now)
		}
		return nil
	})
}

// SwapLeads implements store.Store.
func (s *Store) SwapLeads(_ context.Context, swaps []store.LeadSwap, ttl time.Duration) ([]store.LeadResult, error) {
	r := &s.recent
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unwritten == nil {
		r.unwritten = map[string]*lead{}
	}
	results, now := make([]store.LeadResult, len(swaps)), time.Now()
	err := s.db.View(func(tx Tx) error {
		for i, swap := range swaps {
			present := r.value(tx, swap.Key, now)
			if !bytes.Equal(present, swap.Old) {
				results[i].Now = present
				continue
			}
			r.unwritten[swap.Key] = &lead{now.Add(ttl).UnixMilli(), bytes.Clone(swap.New)}
			results[i].Done = true
		}
		return nil
	})
	if len(r.unwritten) > 0 && !r.planned {
		r.planned = true
		time.AfterFunc(writeLeadsAfter, func() { _ = s.writeLeads() }) // a full disk shows in the commits
	}
	return results, err
}

// writeLeads moves the recent leads to the database. If that fails they are lost, since
// they would otherwise fill the memory while the disk is full.
func (s *Store) writeLeads() error {
	r := &s.recent
	r.writing.Lock()
	defer r.writing.Unlock()

	r.mu.Lock()
	batch := maps.Clone(r.unwritten)
	r.planned = false
	r.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}

	err := s.db.Update(func(tx Tx) error {
		for _, key := range slices.Sorted(maps.Keys(batch)) { // bbolt is slow at many keys out of order
			putLead(tx, key, *batch[key])
		}
		return nil
	})

	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.unwritten, func(key string, l *lead) bool { return batch[key] == l })
	return err
}

// sweepLeads takes expired leads out of the database, unless it did so a short time ago.
func (s *Store) sweepLeads() error {
	now := time.Now()
	if now.UnixMilli() < s.recent.nextSweep.Load() {
		return nil
	}
	s.recent.nextSweep.Store(now.Add(sweepLeadsEvery).UnixMilli())
	var idle bool
	err := s.db.View(func(tx Tx) error {
		idle = len(expiredLeads(tx, now)) == 0
		return nil
	})
	if err != nil || idle {
		return err
	}
	return s.db.Update(func(tx Tx) error {
		for _, key := range expiredLeads(tx, now) {
			putLead(tx, key, lead{})
		}
		return nil
	})
}

func expiredLeads(tx Tx, now time.Time) (keys []string) {
	tx.Scan(leadEnds, "", func(entry string, _ []byte) bool {
		past := decodeEnd([]byte(entry[:endBytes])) <= now.UnixMilli()
		if past {
			keys = append(keys, entry[endBytes:])
		}
		return past
	})
	return keys
}
