package app

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/delay"
	"github.com/echo/echo/internal/embedding"
)

// TableUse says when a program gets the embedding table.
type TableUse int

const (
	// NoTable is for a role that neither judges nor searches.
	NoTable TableUse = iota
	// TableToJudge is for a role that judges, and does not start without it.
	TableToJudge
	// TableAtStart is for a role that searches, and does not start without it.
	TableAtStart
	// TableOnDemand is for a role that can search without it, and calls
	// [Node.TableOnDemand] when it has a use for it.
	TableOnDemand
)

// Table says which embedding table the local judge and search use.
type Table struct {
	// Name is english, the default, or multilingual. That table is downloaded from Hub
	// into the user's cache.
	Name string `json:"name"`
	// Dir is a folder that holds the table, or "none" to go by words alone. Since
	// --table sets it, it may also be a name, which overrides Name.
	Dir string `json:"dir"`
	Hub string `json:"hub"`
}

func (t Table) validate() error {
	if t.Name != "" && t.Name != embedding.English && t.Name != embedding.Multilingual {
		return fmt.Errorf("table.name %q: want english or multilingual", t.Name)
	}
	return nil
}

// Source returns where the table comes from. progress is told of a download.
func (t Table) Source(progress func(done, total int64)) embedding.Source {
	return embedding.Source{Table: cmp.Or(t.Dir, t.Name), Kind: t.Name, BaseURL: t.Hub, Progress: progress}
}

// logProgress returns a function that logs each tenth of a download.
func logProgress(log *zap.Logger) func(done, total int64) {
	logged := int64(-1)
	return func(done, total int64) {
		if tenth := 10 * done / total; tenth != logged {
			logged = tenth
			log.Info("downloading the embedding table", zap.Int64("mb", done/1e6), zap.Int64("of_mb", total/1e6))
		}
	}
}

// prepareTable loads the table, or arranges for its loading on demand until stop is
// called.
func (n *Node) prepareTable(ctx context.Context, use TableUse, log *zap.Logger) (stop func(), err error) {
	source := n.Config.Table.Source(logProgress(log))
	search := source.ForSearch()
	switch {
	case use == NoTable || source.Table == embedding.None:
	case use == TableToJudge:
		n.Tables.Judge, err = source.Open(ctx)
	case use == TableAtStart:
		n.Tables.Search, err = search.Open(ctx)
	default:
		if search.IsFolder() {
			err = embedding.Check(search.Table)
		}
		if err == nil {
			n.lateTable = &lateTable{log: log, onDisk: search.OnDisk, load: search.Open}
			return n.lateTable.start(ctx), nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the embedding table: %w", err)
	}
	return func() {}, nil
}

// TableOnDemand returns search's table, or nil while there is none. It may wait
// for the table to be read from the disk, but never for a download.
func (n *Node) TableOnDemand(ctx context.Context) *embedding.Table {
	if n.lateTable == nil {
		return n.Tables.Search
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
		if delay.Sleep(ctx, wait) != nil {
			return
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
