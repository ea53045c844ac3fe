package stage

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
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
func NeedsUpgrade(ctx context.Context, records store.Store) (bool, error) {
	format, err := records.SwapFormat(ctx, "", Format)
	switch {
	case err != nil || format == Format:
		return false, err
	case format == Format1 || format == Upgrading:
		return true, nil
	}
	return false, fmt.Errorf("%w: the store has format %q, and this release reads formats up to %s; upgrade Echo", ErrFormat, format, Format)
}

// Upgrade brings a store from format 1 to Format. No program of format 1 may take
// new work. Each record is upgraded by one commit, which marks it, so Upgrade may be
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
		err := r.tryUpgrade(ctx, record)
		if err == nil {
			return nil
		}
		if !errors.Is(err, store.ErrConflict) {
			return fmt.Errorf("upgrade record %s: %w", record, err)
		}
	}
}

func (r *Runner) tryUpgrade(ctx context.Context, record string) error {
	s := r.Load(ctx, record, core.AllParts, store.SeqKey)
	tx := s.BeginErase()
	if !core.NeedsUpgrade(tx) {
		return s.Err()
	}
	if !tx.AtRest() {
		if err := r.outwaitClaims(ctx, record); err != nil {
			return err
		}
		s = r.Load(ctx, record, core.AllParts, store.SeqKey)
		tx = s.BeginErase()
	}
	err := r.guard(ctx, s, func() error {
		if core.NeedsUpgrade(tx) {
			core.Upgrade(tx, store.Seq(s))
		}
		return nil
	})
	if err == nil {
		_, err = r.commit(ctx, s, store.Commit{}, false)
	}
	return err
}

// outwaitClaims returns when no worker is at a model or a tool for the record. One of
// format 1 that is stopping answers no status, and yet commits what it has begun.
func (r *Runner) outwaitClaims(ctx context.Context, record string) error {
	for _, part := range []core.Part{core.PartTopic, core.PartWindow, core.PartAgent} {
		err := r.Retry(ctx, "upgrade record "+record, func() error {
			free, err := r.Store.Claim(ctx, record, store.Claim{Part: part, Token: Upgrading}, time.Millisecond)
			if err == nil && !free {
				err = errors.New("a worker has yet to finish its work on it")
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
