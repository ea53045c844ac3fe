package kv

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
)

// restedKey holds a stage's count of wakes as it was when the stage last rested.
func restedKey(p core.Part) string { return "rested:" + string(p) }
func claimKey(p core.Part) string  { return "claim:" + string(p) }

func claimOf(tx Tx, record string, p core.Part) expiring[string] {
	return get[expiring[string]](tx, fieldsOf+record, claimKey(p))
}

// dueNow keeps an earlier time, so that a busy record does not lose its turn.
func dueNow(tx Tx, record string, p core.Part) {
	now := time.Now()
	at := get[time.Time](tx, dueOf+string(p), record)
	if at.IsZero() || at.After(now) {
		put(tx, dueOf+string(p), record, now)
	}
}

// schedule updates the due index for a commit, and says if its rest was refused.
func schedule(tx Tx, record string, c store.Commit) (woken bool) {
	fields := fieldsOf + record
	if len(c.Payloads) > 0 {
		dueNow(tx, record, store.Outbox)
	}
	for _, p := range c.Wake {
		put(tx, fields, store.WakesKey(p), get[uint64](tx, fields, store.WakesKey(p))+1)
		dueNow(tx, record, p)
	}
	if c.Rest == nil {
		return false
	}
	wakes := tx.Get(fields, store.WakesKey(c.Rest.Part))
	if string(wakes) != c.Rest.Wakes {
		return true
	}
	tx.Put(fields, restedKey(c.Rest.Part), wakes)
	tx.Put(dueOf+string(c.Rest.Part), record, nil)
	if !c.Rest.Until.IsZero() {
		put(tx, dueOf+string(c.Rest.Part), record, c.Rest.Until)
	}
	return false
}

// Claim implements store.Store.
func (s *Store) Claim(_ context.Context, record string, c store.Claim, ttl time.Duration) (ours bool, err error) {
	err = s.db.Update(func(tx Tx) error {
		held := claimOf(tx, record, c.Part)
		ours = held.Value == c.Token || !time.Now().Before(held.Expires)
		if ours {
			held = expiring[string]{c.Token, time.Now().Add(ttl)}
			put(tx, fieldsOf+record, claimKey(c.Part), held)
		}
		put(tx, dueOf+string(c.Part), record, held.Expires)
		return nil
	})
	return ours, err
}

// Renew implements store.Store.
func (s *Store) Renew(_ context.Context, record string, c store.Claim, ttl time.Duration) (ours bool, err error) {
	err = s.db.Update(func(tx Tx) error {
		ours = claimOf(tx, record, c.Part).Value == c.Token
		if !ours {
			return nil
		}
		expires := time.Now().Add(ttl)
		put(tx, fieldsOf+record, claimKey(c.Part), expiring[string]{c.Token, expires})
		if at := get[time.Time](tx, dueOf+string(c.Part), record); !at.IsZero() && at.Before(expires) {
			put(tx, dueOf+string(c.Part), record, expires)
		}
		return nil
	})
	return ours, err
}

// Release implements store.Store.
func (s *Store) Release(_ context.Context, record string, c store.Claim) (woken bool, err error) {
	err = s.db.Update(func(tx Tx) error {
		fields := fieldsOf + record
		if claimOf(tx, record, c.Part).Value != c.Token {
			return nil
		}
		tx.Put(fields, claimKey(c.Part), nil)
		woken = !slices.Equal(tx.Get(fields, store.WakesKey(c.Part)), tx.Get(fields, restedKey(c.Part)))
		if woken {
			dueNow(tx, record, c.Part)
		}
		return nil
	})
	return woken, err
}

// dueBy returns the records that are due by a time, the longest due first.
func dueBy(tx Tx, p core.Part, by time.Time) []string {
	times := map[string]time.Time{}
	tx.Scan(dueOf+string(p), "", func(record string, value []byte) bool {
		var at time.Time
		if json.Unmarshal(value, &at) == nil && !at.After(by) {
			times[record] = at
		}
		return true
	})
	return slices.SortedFunc(maps.Keys(times), func(a, b string) int { return times[a].Compare(times[b]) })
}

// expired returns the keys of a table of expiring values that are past.
func expired(tx Tx, table string) (keys []string) {
	tx.Scan(table, "", func(key string, value []byte) bool {
		var held expiring[json.RawMessage]
		if json.Unmarshal(value, &held) == nil && !time.Now().Before(held.Expires) {
			keys = append(keys, key)
		}
		return true
	})
	return keys
}

// Due implements store.Store. Since it is called all the time, it also erases
// what has expired. It writes nothing when there is nothing to do.
func (s *Store) Due(_ context.Context, p core.Part, age, lease time.Duration, limit int) (due []string, err error) {
	if err := s.sweepLeads(); err != nil {
		return nil, err
	}
	var idle bool
	err = s.db.View(func(tx Tx) error {
		noneDue := len(dueBy(tx, p, time.Now().Add(-age))) == 0
		idle = noneDue && len(expired(tx, secrets)) == 0 && len(expired(tx, committed)) == 0
		return nil
	})
	if err != nil || idle {
		return nil, err
	}
	err = s.db.Update(func(tx Tx) error {
		for _, table := range []string{secrets, committed} {
			for _, key := range expired(tx, table) {
				tx.Put(table, key, nil)
			}
		}
		due = dueBy(tx, p, time.Now().Add(-age))
		due = due[:min(limit, len(due))]
		for _, record := range due {
			put(tx, dueOf+string(p), record, time.Now().Add(lease))
		}
		return nil
	})
	return due, err
}

// Backlog implements store.Store.
func (s *Store) Backlog(_ context.Context, p core.Part, within time.Duration) (count int, err error) {
	err = s.db.View(func(tx Tx) error {
		count = len(dueBy(tx, p, time.Now().Add(within)))
		return nil
	})
	return count, err
}
