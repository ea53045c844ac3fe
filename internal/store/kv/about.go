package kv

import (
	"context"
	"slices"

	"github.com/echo/echo/internal/store"
)

// SwapFormat implements store.Store.
func (s *Store) SwapFormat(_ context.Context, from, to string) (format string, err error) {
	err = s.db.View(func(tx Tx) error {
		format = string(tx.Get(about, "format"))
		return nil
	})
	if err != nil || format != from {
		return format, err
	}
	err = s.db.Update(func(tx Tx) error {
		format = string(tx.Get(about, "format"))
		if format == from {
			format = to
			tx.Put(about, "format", []byte(to))
		}
		return nil
	})
	return format, err
}

type checkpoint struct {
	Offset uint64 `json:"offset"`
	Life   string `json:"life"`
}

// Checkpoint implements store.Store.
func (s *Store) Checkpoint(_ context.Context, offset uint64, settled *store.Doubt) (*store.Doubt, error) {
	var last checkpoint
	err := s.db.View(func(tx Tx) error {
		last = get[checkpoint](tx, about, "checkpoint")
		return nil
	})
	next := checkpoint{offset, s.life}
	isSettled := settled != nil && slices.Contains(settled.Lives, s.life)
	switch {
	case err != nil || last == next:
		return nil, err
	case last.Life != s.life && !isSettled:
		return &store.Doubt{After: last.Offset, Lives: []string{s.life}}, nil
	}
	return nil, s.db.Update(func(tx Tx) error {
		put(tx, about, "checkpoint", next)
		return nil
	})
}

// Check implements store.Store. A full disk shows only in the commits that fail.
func (s *Store) Check(context.Context) (warnings []string, err error) {
	return nil, s.db.View(func(Tx) error { return nil })
}
