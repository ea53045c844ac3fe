package stage

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/echo/echo/internal/core"
)

// What a store's format may be. Upgrading lies between the two versions, and
// programs of format 1 refuse it as they do any other.
const (
	Format1   = "1"
	Upgrading = "2-upgrading"
)

// Format is that of a store which this release can work on.
var Format = strconv.Itoa(core.Format)

// ErrFormat is the error of a store that this release must not touch.
var ErrFormat = errors.New("unknown format")

// upgradePage records are listed at once, and upgradeAtOnce worked on.
const upgradePage, upgradeAtOnce = 1000, 16

// NeedsUpgrade says whether a store has an older format. It refuses a newer one with
// ErrFormat, and marks a new store with its format.
func NeedsUpgrade(ctx context.Context, store Store) (bool, error) {
	format, err := store.SwapFormat(ctx, "", Format)
	switch {
	case err != nil || format == Format:
		return false, err
	case format == Format1 || format == Upgrading:
		return true, nil
	}
	return false, fmt.Errorf("%w: the store has format %q, and this release reads formats up to %s; upgrade Echo", ErrFormat, format, Format)
}

// Upgrade brings a store from format 1 to Format. No program of format 1 may be
// running. Each record is upgraded by one commit, which marks it, so Upgrade may be
// interrupted, and run by any number of programs at once.
func (r *Runner) Upgrade(ctx context.Context) error {
	swap := func(from, to string) (string, error) {
		return retried(ctx, r, "mark the store's format", func() (string, error) { return r.Store.SwapFormat(ctx, from, to) })
	}
	if format, err := swap(Format1, Upgrading); err != nil || format != Upgrading {
		return err
	}
	for after := ""; ; {
		page, err := retried(ctx, r, "list the records", func() ([]string, error) { return r.Store.Records(ctx, after, upgradePage) })
		if err != nil {
			return err
		}
		if len(page) == 0 {
			_, err := swap(Upgrading, Format)
			return err
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(upgradeAtOnce)
		for _, record := range page {
			group.Go(func() error { return r.upgradeRecord(ctx, record) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		after = page[len(page)-1]
	}
}

func (r *Runner) upgradeRecord(ctx context.Context, record string) error {
	for {
		s := r.Load(ctx, record, core.ReadParts, SeqKey)
		err := r.guard(ctx, s, func() error { s.Upgrade(seqOf(s)); return nil })
		if err == nil {
			_, err = r.commit(ctx, s, Commit{}, false)
		}
		if err == nil {
			return nil
		}
		if !errors.Is(err, ErrConflict) {
			return fmt.Errorf("upgrade record %s: %w", record, err)
		}
	}
}
