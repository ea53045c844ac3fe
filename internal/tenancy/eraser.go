package tenancy

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/delay"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

const (
	// lookEvery makes up for lost wake-ups and dead drivers. A driver holds its order for lease at a time.
	lookEvery, lease = 2 * time.Second, 4 * time.Second
	// endedLife is how long an order stays after its end.
	endedLife = 2 * LongestWait

	ordersAtOnce, deletesAtOnce, deletePage = 32, 16, 256
	// deleteTimeout is how long a delete may take before the order is begun again.
	deleteTimeout = 15 * time.Second
)

var errTakenOver = errors.New("another ingest has taken the erasure over")

// RunEraser carries out orders until ctx ends. Any number of processes may run it.
func (a *Admin) RunEraser(ctx context.Context, log *zap.Logger) error {
	woken := make(chan struct{}, 1)
	wake := func() {
		select {
		case woken <- struct{}{}:
		default:
		}
	}
	sub, err := a.Bus.OnWake(wakeName, func(string, bus.Cause) { wake() })
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }()
	var driving sync.WaitGroup
	defer driving.Wait()
	slots := make(chan struct{}, ordersAtOnce)
	for tick := time.Tick(lookEvery); ; {
		all, _, _ := orders.all(ctx, a.Store, "") // the stages report an outage
		for _, o := range all {
			if time.Now().Before(o.Until) || len(slots) == ordersAtOnce {
				continue
			}
			slots <- struct{}{}
			driving.Go(func() {
				err := a.drive(ctx, o.key())
				if err != nil && ctx.Err() == nil && !errors.Is(err, errTakenOver) {
					log.Warn("an erasure has not ended; trying again", zap.String("tenant", o.Tenant), zap.Error(err))
				}
				<-slots
				if err == nil {
					wake() // others may have waited for a slot
				}
			})
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		case <-woken:
		}
	}
}

// A driver is one process's hold on an order. Each of its writes fails once another has that.
type driver struct {
	*Admin
	key, token string
}

// drive takes an order that nobody holds, and brings it to its end. It drops one that has ended.
func (a *Admin) drive(ctx context.Context, key string) error {
	d := driver{a, key, rand.Text()}
	taken, err := orders.update(ctx, a.Store, key, func(o *order) (*order, error) {
		switch {
		case o != nil && time.Now().Before(o.Until):
			return nil, errTakenOver
		case o == nil || o.Ended:
			return nil, nil
		}
		o.Driver, o.Until = d.token, time.Now().Add(lease)
		return o, nil
	})
	if err != nil || taken == nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	defer renewing.Wait()
	defer cancel(nil)
	renewing.Go(func() {
		for delay.Sleep(ctx, lease/4) == nil {
			if _, err := d.save(ctx, func(*order) {}); errors.Is(err, errTakenOver) {
				cancel(err)
			}
		}
	})
	for o := taken; err == nil && !o.Ended; {
		o, err = d.round(ctx, *o)
	}
	return err
}

// save edits the order, and renews the lease.
func (d driver) save(ctx context.Context, edit func(*order)) (*order, error) {
	return orders.update(ctx, d.Store, d.key, func(o *order) (*order, error) {
		if o == nil || o.Driver != d.token {
			return nil, errTakenOver
		}
		o.Until = time.Now().Add(lease)
		edit(o)
		return o, nil
	})
}

// round erases all that was sent before it began, and ends the order unless that was asked for again.
//
// A record may be in no list yet, because the command that makes it still waits. So the lists are gone
// through again once ingest has taken all earlier commands. The first time waits for nothing: if the
// store is full, it is these deletes that let the commands through.
func (d driver) round(ctx context.Context, o order) (*order, error) {
	type step func(context.Context, order) error
	steps := []step{d.deletePending, d.deleteListed, d.awaitCommands, d.deleteListed}
	if o.Owner == "" {
		steps = slices.Concat([]step{d.outlastKeys}, steps, []step{d.dropTenant})
	}
	for _, do := range steps {
		if err := do(ctx, o); err != nil {
			return nil, err
		}
	}
	return d.save(ctx, func(now *order) {
		now.Pending = nil
		if now.Asked == o.Asked {
			now.Ended, now.Driver, now.Until = true, "", time.Now().Add(endedLife)
		}
	})
}

// outlastKeys returns when no gateway takes the tenant's keys any more.
func (d driver) outlastKeys(ctx context.Context, o order) error {
	if err := d.shut(ctx, o.Tenant); err != nil {
		return err
	}
	const inFlight = 500 * time.Millisecond
	return delay.Sleep(ctx, trustFor+inFlight)
}

func (d driver) awaitCommands(ctx context.Context, _ order) error { return d.Bus.AwaitTaken(ctx) }

func (d driver) deletePending(ctx context.Context, o order) error {
	return d.deleteAll(ctx, o, o.Pending, 0)
}

func (d driver) deleteListed(ctx context.Context, o order) error {
	sel := store.Selection{Tenant: o.Tenant, Owner: o.Owner, Limit: deletePage}
	for {
		page, _, err := d.Store.List(ctx, sel)
		if err != nil || len(page) == 0 {
			return err
		}
		var records []string
		for _, listed := range page {
			records = append(records, listed.Record)
		}
		if err := d.deleteAll(ctx, o, records, len(records)); err != nil {
			return err
		}
		sel.After = page[len(page)-1]
	}
}

// dropTenant also deletes the records that never came to be, but have a rejected command.
func (d driver) dropTenant(ctx context.Context, o order) error {
	rejected, err := d.Bus.RecordsWithRejections(ctx, o.Tenant)
	if err != nil {
		return err
	}
	for page := range slices.Chunk(rejected, deletePage) {
		if err := d.deleteAll(ctx, o, page, 0); err != nil {
			return err
		}
	}
	_, err = tenants.update(ctx, d.Store, o.Tenant, func(*tenant) (*tenant, error) { return nil, nil })
	return cmp.Or(err, d.Store.DropUsage(ctx, o.Tenant))
}

// deleteAll returns when the records' events have left the stream too. It adds found to the order's count.
func (d driver) deleteAll(ctx context.Context, o order, records []string, found int) error {
	if _, err := d.save(ctx, func(now *order) { now.Pending, now.Found = records, now.Found+found }); err != nil {
		return err
	}
	payload := core.Encode(events.Command{Type: events.CommandDelete, Message: events.Message{ID: "erase-" + rand.Text()}, Owner: o.Owner})
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(deletesAtOnce)
	for _, record := range records {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, deleteTimeout)
			defer cancel()
			_, err := d.Bus.Do(ctx, record, payload)
			refusal, refused := errors.AsType[*events.Error](err)
			if err == nil || (refused && refusal.Code == events.CodeNotFound) { // it is no longer the user's
				return nil
			}
			return fmt.Errorf("delete %s: %w", record, err)
		})
	}
	return group.Wait()
}
