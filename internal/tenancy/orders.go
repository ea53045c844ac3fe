package tenancy

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/delay"
	"github.com/echo/echo/pkg/events"
)

// wakeName is the stage name of the wake-ups that announce an order.
const wakeName = "erasure"

// An order to erase is in the store before anything is deleted, and stays until all is gone.
// So any ingest can finish what a dead one began. It names a user by their hash alone.
type order struct {
	ID     string `json:"id"`
	Tenant string `json:"tenant,omitempty"`
	// Owner is "" for the whole tenant.
	Owner string `json:"owner,omitempty"`
	// Asked counts the requests for it. One that comes during the work has that done again, since
	// more may have been written in between.
	Asked int `json:"asked"`
	// Found counts the records that it has taken from the lists.
	Found int `json:"found,omitempty"`
	// Pending are records that may have left the lists while their events are still in the stream.
	Pending []string `json:"pending,omitempty"`
	// Driver is at work on it, and another may take over at Until.
	Driver string    `json:"driver,omitempty"`
	Until  time.Time `json:"until,omitzero"`
	// Ended says that all is gone. The order then stays until Until, for those who wait: that it
	// is absent shows nothing, since a store that goes back in time loses it too.
	Ended bool `json:"ended,omitempty"`
}

func (o order) key() string { return o.Tenant + ":" + o.Owner }

// erase places an order, and waits so long for its end.
func (a *Admin) erase(ctx context.Context, wanted order, wait time.Duration) (events.Erasure, error) {
	wanted.ID = rand.Text()
	placed, err := orders.update(ctx, a.Store, wanted.key(), func(o *order) (*order, error) {
		switch {
		case o == nil:
			return &wanted, nil
		case o.Ended:
			return &order{ID: o.ID, Tenant: o.Tenant, Owner: o.Owner, Asked: o.Asked + 1}, nil // under its id, for those who still wait
		case o.Owner != "": // a tenant has no key to write with meanwhile
			o.Asked++
		}
		return o, nil
	})
	if err != nil {
		return events.Erasure{}, err
	}
	a.Bus.Wake(wakeName, "_", bus.Cause{})
	if placed.Owner == "" && placed.Driver == "" {
		if err := a.shut(ctx, placed.Tenant); err != nil { // also while ingest is down
			return events.Erasure{}, err
		}
	}
	return a.await(ctx, *placed, wait), nil
}

// await returns how far it saw an order get within a time.
func (a *Admin) await(ctx context.Context, placed order, wait time.Duration) events.Erasure {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	seen := placed
	for pause := 5 * time.Millisecond; !seen.Ended && delay.Sleep(ctx, pause) == nil; pause = min(2*pause, 100*time.Millisecond) {
		o, err := orders.get(ctx, a.Store, placed.key())
		if err != nil {
			continue
		}
		isLost := o == nil || o.ID != placed.ID || o.Asked < placed.Asked
		if isLost {
			break
		}
		seen = *o
	}
	return events.Erasure{Erased: seen.Ended, Records: seen.Found}
}
