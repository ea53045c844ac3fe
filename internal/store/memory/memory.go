// Package memory is the store of the in-process library and of a replay.
package memory

import (
	"maps"
	"slices"
	"sync"

	"github.com/echo/echo/internal/store/kv"
)

// New returns an empty store.
func New() *kv.Store { return kv.New(&db{tables: tables{}}) }

type db struct {
	mu     sync.RWMutex
	tables tables
}

func (d *db) View(read func(kv.Tx) error) error {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return read(d.tables)
}

func (d *db) Update(write func(kv.Tx) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return write(d.tables)
}

func (d *db) Close() error { return nil }

// tables share their values with callers, none of whom changes one.
type tables map[string]map[string][]byte

func (t tables) Get(table, key string) []byte { return t[table][key] }

func (t tables) Drop(table string) { delete(t, table) }

func (t tables) Put(table, key string, value []byte) {
	switch {
	case value == nil:
		delete(t[table], key)
	case t[table] == nil:
		t[table] = map[string][]byte{key: value}
	default:
		t[table][key] = value
	}
}

func (t tables) Scan(table, after string, visit func(key string, value []byte) bool) {
	for _, key := range slices.Sorted(maps.Keys(t[table])) {
		if key > after && !visit(key, t[table][key]) {
			return
		}
	}
}
