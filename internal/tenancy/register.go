package tenancy

import (
	"context"
	"encoding/json"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

// A register is one of the store's, with the type of its entries.
type register[T any] string

const (
	tenants register[tenant] = "tenants"  // by name
	orders  register[order]  = "erasures" // by order.key
)

// get returns nil for an absent entry.
func (r register[T]) get(ctx context.Context, db store.Store, key string) (*T, error) {
	data, err := db.Entry(ctx, string(r), key)
	if err != nil {
		return nil, unavailable(err)
	}
	return r.decode(key, data)
}

func (r register[T]) decode(key string, data []byte) (entry *T, _ error) {
	if data != nil && json.Unmarshal(data, &entry) != nil {
		return nil, events.Errorf(events.CodeInternal, "the entry %s of the store's %s cannot be read", key, r)
	}
	return entry, nil
}

// all returns the entries and their version, or nil if that is the known one.
func (r register[T]) all(ctx context.Context, db store.Store, known string) (entries map[string]*T, version string, _ error) {
	read, err := db.Register(ctx, string(r), known)
	if err != nil || read.Version == known {
		return nil, known, unavailable(err)
	}
	entries = map[string]*T{}
	for key, data := range read.Entries {
		if entry, _ := r.decode(key, data); entry != nil { // one that is damaged must not lock the others out
			entries[key] = entry
		}
	}
	return entries, read.Version, nil
}

// update replaces an entry with what edit makes of it, and again if another came between. Nil
// stands for an absent entry.
func (r register[T]) update(ctx context.Context, db store.Store, key string, edit func(*T) (*T, error)) (*T, error) {
	for {
		old, err := db.Entry(ctx, string(r), key)
		if err != nil {
			return nil, unavailable(err)
		}
		entry, err := r.decode(key, old)
		if err == nil {
			entry, err = edit(entry)
		}
		if err != nil {
			return nil, err
		}
		var next []byte
		if entry != nil {
			next = core.Encode(entry)
		}
		if done, err := db.SwapEntry(ctx, string(r), key, old, next); done || err != nil {
			return entry, unavailable(err)
		}
	}
}

func unavailable(err error) error {
	if err != nil {
		return events.Errorf(events.CodeUnavailable, "cannot reach the store: %v", err)
	}
	return nil
}
