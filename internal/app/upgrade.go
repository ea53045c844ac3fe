package app

import (
	"context"
	"fmt"

	"github.com/echo/echo/internal/stage"
)

// prepareStore says what is wrong with the store's settings, and upgrades it if it has
// an older format.
func (n *Node) prepareStore(ctx context.Context) error {
	warnings, _ := n.Store.Check(ctx) // a program starts on a full store too, to free it
	for _, warning := range warnings {
		n.Log.Warn(warning)
	}
	var old bool
	err := await(ctx, n.Log, "the store", func() (err error) {
		old, err = stage.NeedsUpgrade(ctx, n.Store)
		return err
	})
	if err != nil || !old {
		return err
	}
	if err := await(ctx, n.Log, "the last release to stop", func() error { return n.noOlderPrograms(ctx) }); err != nil {
		return err
	}
	n.Log.Info("upgrading the store to format " + stage.Format)
	return (&stage.Runner{Store: n.Store, Log: n.Log}).Upgrade(ctx)
}

// noOlderPrograms fails while one runs, which would drop the new fields of each record
// that it touched.
func (n *Node) noOlderPrograms(ctx context.Context) error {
	status, err := n.Bus.Status(ctx)
	for _, w := range status.Workers {
		if w.Format == 0 {
			return fmt.Errorf("%s is running with format 1; stop all of that release, so that the store can be upgraded", w.Role)
		}
	}
	return err
}
