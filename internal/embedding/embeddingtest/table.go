// Package embeddingtest gives tests the real embedding table.
package embeddingtest

import (
	"context"
	"sync"
	"testing"

	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/testenv"
)

var (
	fetch = sync.OnceValues(func() (string, error) {
		return embedding.Fetch(context.Background(), embedding.FetchOptions{})
	})
	load = sync.OnceValues(func() (*embedding.Table, error) {
		dir, err := fetch()
		if err != nil {
			return nil, err
		}
		return embedding.Load(dir)
	})
)

// Dir returns the table's folder in the user's cache, downloading it if need
// be. If it cannot be had, the test is skipped, or fails in CI.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := fetch()
	if err != nil {
		testenv.Missing(t, "needs the embedding table: %v", err)
	}
	return dir
}

// Table returns the table in Dir, which is loaded once.
func Table(t testing.TB) *embedding.Table {
	t.Helper()
	Dir(t)
	table, err := load()
	if err != nil {
		t.Fatal(err)
	}
	return table
}
