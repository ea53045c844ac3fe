package app

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/embedding"
)

// TableUse says when a program gets the embedding table.
type TableUse int

const (
	// NoTable is for a role that neither judges nor searches.
	NoTable TableUse = iota
	// TableAtStart is for a role that does not start without it.
	TableAtStart
	// TableOnDemand is for a role that can work without it, and calls
	// [Node.TableOnDemand] when it has a use for it.
	TableOnDemand
)

// LoadTable returns the embedding table, or nil if the configuration wants none.
// progress, which may be nil, is told of a download.
func (c Config) LoadTable(ctx context.Context, progress func(done, total int64)) (table *embedding.Table, err error) {
	dir := c.Table.Dir
	switch dir {
	case "none":
		return nil, nil
	case "":
		dir, err = embedding.Fetch(ctx, embedding.FetchOptions{BaseURL: c.Table.Hub, Progress: progress})
	}
	if err == nil {
		table, err = embedding.Load(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("the embedding table: %w", err)
	}
	return table, nil
}

// prepareTable loads the table, or arranges for its loading on demand until stop is
// called.
func (n *Node) prepareTable(ctx context.Context, use TableUse, log *zap.Logger) (stop func(), err error) {
	config := n.Config
	if use == NoTable || config.Table.Dir == "none" {
		return func() {}, nil
	}
	if use == TableAtStart {
		n.Table, err = config.LoadTable(ctx, nil)
		return func() {}, err
	}
	named := config.Table.Dir != ""
	if named {
		if err := embedding.Check(config.Table.Dir); err != nil {
			return nil, fmt.Errorf("the embedding table: %w", err)
		}
	}
	n.lateTable = &lateTable{
		log:    log,
		onDisk: func() bool { return named || embedding.Cached(embedding.FetchOptions{}) },
		load:   func(ctx context.Context) (*embedding.Table, error) { return config.LoadTable(ctx, nil) },
	}
	return n.lateTable.start(ctx), nil
}

// TableOnDemand returns the embedding table, or nil while there is none. It may wait
// for the table to be read from the disk, but never for a download.
func (n *Node) TableOnDemand(ctx context.Context) *embedding.Table {
	if n.lateTable == nil {
		return n.Table
	}
	return n.lateTable.get(ctx)
}

// The pause after a failure to get the table doubles with each.
const (
	firstTableWait   = 10 * time.Second
	longestTableWait = 10 * time.Minute
)

// A lateTable is loaded when it is first asked for.
type lateTable struct {
	log *zap.Logger
	// onDisk reports whether load needs no download.
	onDisk func() bool
	load   func(context.Context) (*embedding.Table, error)

	// ask starts the loading. diskTried is closed once waiting any longer would be
	// waiting for the hub.
	ask       func()
	diskTried chan struct{}
	table     atomic.Pointer[embedding.Table]
}

func (t *lateTable) start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	asked := make(chan struct{})
	t.ask = sync.OnceFunc(func() { close(asked) })
	t.diskTried = make(chan struct{})
	var loading sync.WaitGroup
	loading.Go(func() {
		select {
		case <-asked:
			t.obtain(ctx)
		case <-ctx.Done():
			close(t.diskTried)
		}
	})
	return func() {
		cancel()
		loading.Wait()
	}
}

func (t *lateTable) get(ctx context.Context) *embedding.Table {
	t.ask()
	select {
	case <-t.diskTried:
	case <-ctx.Done():
	}
	return t.table.Load()
}

// obtain returns when it has the table, or ctx has ended.
func (t *lateTable) obtain(ctx context.Context) {
	const meanwhile = "search goes by words alone until the embedding table is there"
	if !t.onDisk() {
		t.log.Warn(meanwhile + "; downloading it now (--table names a folder that holds it, --hub a mirror)")
	} else if err := t.try(ctx); err != nil {
		t.log.Warn(meanwhile, zap.Error(err))
	}
	close(t.diskTried)

	wait := firstTableWait
	for t.table.Load() == nil {
		err := t.try(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		t.log.Info("still without the embedding table", zap.Stringer("next_attempt_in", wait), zap.Error(err))
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		wait = min(2*wait, longestTableWait)
	}
}

func (t *lateTable) try(ctx context.Context) error {
	table, err := t.load(ctx)
	if err != nil {
		return err
	}
	t.table.Store(table)
	t.log.Info("loaded the embedding table")
	return nil
}
