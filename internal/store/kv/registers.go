package kv

import (
	"bytes"
	"context"
	"crypto/rand"
	"maps"

	"github.com/echo/echo/internal/store"
)

// Register implements store.Store.
func (s *Store) Register(_ context.Context, name, known string) (r store.Register, err error) {
	err = s.db.View(func(tx Tx) error {
		r.Version = string(tx.Get(about, registerOf+name))
		if r.Version == known {
			return nil
		}
		r.Entries = map[string][]byte{}
		tx.Scan(registerOf+name, "", func(key string, value []byte) bool {
			r.Entries[key] = bytes.Clone(value)
			return true
		})
		return nil
	})
	return r, err
}

// Entry implements store.Store.
func (s *Store) Entry(_ context.Context, register, key string) (value []byte, err error) {
	err = s.db.View(func(tx Tx) error {
		value = tx.Get(registerOf+register, key)
		return nil
	})
	return value, err
}

// SwapEntry implements store.Store.
func (s *Store) SwapEntry(_ context.Context, register, key string, old, next []byte) (done bool, err error) {
	err = s.db.Update(func(tx Tx) error {
		now := tx.Get(registerOf+register, key)
		done = bytes.Equal(now, next)
		if !done && bytes.Equal(now, old) {
			tx.Put(registerOf+register, key, next)
			tx.Put(about, registerOf+register, []byte(rand.Text()))
			done = true
		}
		return nil
	})
	return done, err
}

// Usage implements store.Store.
func (s *Store) Usage(_ context.Context, tenant string) (counts map[string]int, err error) {
	err = s.db.View(func(tx Tx) error {
		counts = get[map[string]int](tx, usage, tenant)
		return nil
	})
	return counts, err
}

// AddUsage implements store.Store.
func (s *Store) AddUsage(_ context.Context, tenant string, counts map[string]int) error {
	return s.db.Update(func(tx Tx) error {
		addUsage(tx, tenant, counts)
		return nil
	})
}

func addUsage(tx Tx, tenant string, counts map[string]int) {
	if len(counts) == 0 {
		return
	}
	sums := maps.Clone(counts)
	for name, count := range get[map[string]int](tx, usage, tenant) {
		sums[name] += count
	}
	put(tx, usage, tenant, sums)
}

// DropUsage implements store.Store.
func (s *Store) DropUsage(_ context.Context, tenant string) error {
	return s.db.Update(func(tx Tx) error {
		tx.Put(usage, tenant, nil)
		return nil
	})
}
