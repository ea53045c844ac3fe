package store_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"
	"go.etcd.io/bbolt"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store/bolt"
	"github.com/echo/echo/internal/store/redis"
	"github.com/echo/echo/internal/testenv/servers"
)

func TestBoltReopensAndRefusesANewerFormat(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "echo.db")
	first := must(bolt.Open(path))
	probe{t, first}.change(core.Change{Set: fields{"a": []byte("kept")}})
	first.Close()

	second := must(bolt.Open(path))
	if got := (probe{t, second}).field("a"); got != "kept" {
		t.Errorf("after reopening: %q", got)
	}
	second.Close()

	file := must(bbolt.Open(path, 0o600, nil))
	if err := file.Update(func(tx *bbolt.Tx) error { return tx.Bucket([]byte("echo")).Put([]byte("format"), []byte("2")) }); err != nil {
		t.Fatal(err)
	}
	file.Close()
	if _, err := bolt.Open(path); !errors.Is(err, stage.ErrFormat) || !strings.Contains(err.Error(), "upgrade Echo") {
		t.Errorf("a newer file: %v", err)
	}
}

func TestRedisRefusesANewerFormat(t *testing.T) {
	t.Parallel()
	url := servers.Redis(t)
	store := must(redis.New(url, "echo"))
	defer store.Close()
	if err := errors.Join(store.Check(t.Context()), store.Check(t.Context())); err != nil {
		t.Fatal(err)
	}
	raw := goredis.NewClient(must(goredis.ParseURL(url)))
	defer raw.Close()
	must(raw.Incr(t.Context(), "echo:format").Result())
	if err := store.Check(t.Context()); !errors.Is(err, stage.ErrFormat) {
		t.Errorf("a newer store: %v", err)
	}
}

func TestABadRedisURLDoesNotShowItsPassword(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"redis://user:hunter2@[::1", "http://user:hunter2@127.0.0.1", "redis://user:hunter2@127.0.0.1/x"} {
		if _, err := redis.New(url, "echo"); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
