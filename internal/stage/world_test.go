package stage_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/stage/stagetest"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/store/memory"
)

// A world is the store and the stream of a rig. It lets a test act between any two of
// a step's requests, look at the raw fields, and take the store back in time.
type world struct {
	store.Store
	*stagetest.Stream
	// before, if set, is called before each request, with its name.
	before func(request string)

	mu       sync.Mutex
	requests int
	keys     map[string]bool
	writes   []func(store.Store)
}

func newWorld() *world {
	return &world{Store: memory.New(), Stream: &stagetest.Stream{}, keys: map[string]bool{}}
}

func (w *world) yield(request string) {
	w.mu.Lock()
	w.requests++
	w.mu.Unlock()
	if w.before != nil {
		w.before(request)
	}
}

func (w *world) wrote(again func(store.Store), keys ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes = append(w.writes, again)
	for _, key := range keys {
		w.keys[key] = true
	}
}

// goBack replaces the store by one that has only so many of its writes, as a replica may.
func (w *world) goBack(writes int) {
	w.Store, w.writes = memory.New(), w.writes[:writes]
	for _, write := range w.writes {
		write(w.Store)
	}
}

// rawFields returns all that the record's fields hold.
func (w *world) rawFields() string {
	keys := slices.Sorted(maps.Keys(w.keys))
	var all strings.Builder
	for i, value := range must(w.Store.Fields(ctx, "r", keys)) {
		all.WriteString(keys[i] + "=" + string(value) + "\n")
	}
	return all.String()
}

func (w *world) Fields(ctx context.Context, record string, keys []string) ([][]byte, error) {
	w.yield("fields " + strings.Join(keys, " "))
	return w.Store.Fields(ctx, record, keys)
}

func (w *world) Load(ctx context.Context, record string, keys []string) ([][]byte, error) {
	return w.Fields(ctx, record, keys)
}

func (w *world) Commit(ctx context.Context, record string, c store.Commit) (store.Receipt, error) {
	w.yield("commit")
	receipt, err := w.Store.Commit(ctx, record, c)
	if err == nil {
		c.Claim, c.Set = store.Claim{}, maps.Clone(c.Set)
		w.wrote(func(s store.Store) { must(s.Commit(ctx, record, c)) }, slices.Collect(maps.Keys(c.Set))...)
	}
	return receipt, err
}

func (w *world) Outbox(ctx context.Context, record string, trim store.Trim, limit int) (store.Front, error) {
	w.yield("outbox")
	w.wrote(func(s store.Store) { must(s.Outbox(context.WithoutCancel(ctx), record, trim, limit)) }, slices.Collect(maps.Keys(trim.Trails))...)
	return w.Store.Outbox(ctx, record, trim, limit)
}

func (w *world) Publish(_ context.Context, all []stage.Outgoing, after uint64) ([]uint64, error) {
	return stagetest.OneByOne(all, after, func(e stage.Outgoing, after uint64) (uint64, error) {
		w.yield("publish " + e.Type)
		return w.PublishOne(e, after)
	})
}

func (w *world) Last(ctx context.Context, record string) (stage.Published, error) {
	w.yield("last")
	return w.Stream.Last(ctx, record)
}

func (w *world) Next(ctx context.Context, record, kind string, offset uint64) (stage.Published, error) {
	w.yield("next")
	return w.Stream.Next(ctx, record, kind, offset)
}

func (w *world) Seek(ctx context.Context, record string, seq uint64) (uint64, error) {
	w.yield("seek")
	return w.Stream.Seek(ctx, record, seq)
}

func (w *world) Delete(ctx context.Context, offset uint64) error {
	w.yield("delete")
	return w.Stream.Delete(ctx, offset)
}

func (w *world) Purge(ctx context.Context, record, kind string, before uint64) error {
	w.yield("purge")
	return w.Stream.Purge(ctx, record, kind, before)
}
