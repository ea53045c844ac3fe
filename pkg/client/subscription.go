package client

import (
	"context"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/pkg/events"
)

// A Subscription gets a record's events, and the text of its replies, as they
// happen. It misses what happens while the connection is down; Follow does not.
type Subscription struct{ live *bus.Live }

// Update is an event or a piece of a reply. One of its fields is set.
type Update struct {
	Event *events.Event
	Delta *events.Delta
}

// Subscribe returns a Subscription to a record, or to "*". It gets all that comes
// of commands sent after Subscribe returns.
func (c *Client) Subscribe(record string) (*Subscription, error) {
	if err := checkPattern(record); err != nil {
		return nil, err
	}
	live, err := c.bus.Listen(record)
	return &Subscription{live}, err
}

// Next waits for the next update.
func (s *Subscription) Next(ctx context.Context) (Update, error) {
	e, delta, err := s.live.Next(ctx)
	return Update{e, delta}, err
}

// Close ends the subscription.
func (s *Subscription) Close() { s.live.Close() }
