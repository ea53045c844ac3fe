// Package embeddingtest gives tests the real embedding tables.
package embeddingtest

import (
	"context"
	"sync"
	"testing"

	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/testenv"
)

// A cached table is fetched once, and loaded once.
type cached struct {
	fetch func() (string, error)
	load  func() (*embedding.Table, error)
}

var english, multilingual = newCached(embedding.English), newCached(embedding.Multilingual)

func newCached(name string) cached {
	fetch := sync.OnceValues(func() (string, error) { return embedding.Source{Table: name}.Fetch(context.Background()) })
	return cached{fetch, sync.OnceValues(func() (*embedding.Table, error) {
		dir, err := fetch()
		if err != nil {
			return nil, err
		}
		return embedding.Load(dir)
	})}
}

func (c cached) dir(t testing.TB) string {
	t.Helper()
	dir, err := c.fetch()
	if err != nil {
		testenv.Missing(t, "needs the embedding table: %v", err)
	}
	return dir
}

func (c cached) table(t testing.TB) *embedding.Table {
	t.Helper()
	c.dir(t)
	table, err := c.load()
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// Dir returns the English table's folder in the user's cache, downloading it if need
// be. If it cannot be had, the test is skipped, or fails in CI.
func Dir(t testing.TB) string { return english.dir(t) }

// Table returns the table in Dir.
func Table(t testing.TB) *embedding.Table { return english.table(t) }

// MultilingualDir is Dir for the multilingual table.
func MultilingualDir(t testing.TB) string { return multilingual.dir(t) }

// Multilingual returns the table in MultilingualDir.
func Multilingual(t testing.TB) *embedding.Table { return multilingual.table(t) }
