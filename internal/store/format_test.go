package store_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/store/bolt"
	"github.com/echo/echo/internal/store/redis"
	"github.com/echo/echo/internal/testenv/servers"
)

func TestBoltReopensInDoubt(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "echo.db")
	first := must(bolt.Open(path))
	probe{t, first}.change(core.Change{Set: fields{"a": []byte("kept")}})
	must(first.Checkpoint(t.Context(), 7, must(first.Checkpoint(t.Context(), 7, nil))))
	first.Close()

	second := must(bolt.Open(path))
	defer second.Close()
	if got := (probe{t, second}).field("a"); got != "kept" {
		t.Errorf("after reopening: %q", got)
	}
	if doubt := must(second.Checkpoint(t.Context(), 9, nil)); doubt == nil || doubt.After != 7 {
		t.Errorf("the file may be a copy, and the doubt is %+v", doubt)
	}
}

func TestANewerFormatIsRefusedAndAnOlderIsNot(t *testing.T) {
	t.Parallel()
	for _, db := range []store.Store{must(bolt.Open(filepath.Join(t.TempDir(), "echo.db"))), must(redis.New(servers.Redis(t), "echo"))} {
		defer db.Close()
		if must(stage.NeedsUpgrade(t.Context(), db)) {
			t.Error("a new store needs an upgrade")
		}
		must(db.SwapFormat(t.Context(), "2", "1"))
		if !must(stage.NeedsUpgrade(t.Context(), db)) {
			t.Error("format 1 needs no upgrade")
		}
		must(db.SwapFormat(t.Context(), "1", "3"))
		if _, err := stage.NeedsUpgrade(t.Context(), db); !errors.Is(err, stage.ErrFormat) || !strings.Contains(err.Error(), "upgrade Echo") {
			t.Errorf("a newer store: %v", err)
		}
	}
}

func TestABadRedisURLDoesNotShowItsPassword(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"redis://user:hunter2@[::1", "http://user:hunter2@127.0.0.1", "redis://user:hunter2@127.0.0.1/x",
		"redis://127.0.0.1?master_name=m&password=hunter2&addr=x", "redis://:hunter2@127.0.0.1/x?master_name=m"} {
		if _, err := redis.New(url, "echo"); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
