// Package client talks to a running Echo over NATS: it sends commands, follows
// events, and reads records.
//
// Failures that Echo reports, a rejected command among them, are of the type
// [*events.Error].
package client

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/pkg/events"
)

// Config adjusts a Client. The zero value is ready to use.
type Config struct {
	// Prefix is the first token of Echo's subjects, "echo" if empty.
	Prefix string
}

// A Client is safe for concurrent use.
//
// NATS is the operator's, and so is a Client. It knows a tenant's record demo as acme:demo, and
// names a user by their tenant, which is "" for the operator's own.
type Client struct{ bus *bus.Bus }

// New returns a Client on conn, which stays the caller's to close.
func New(conn *nats.Conn, config Config) (*Client, error) {
	if config.Prefix != "" {
		if err := events.CheckID("prefix", config.Prefix); err != nil {
			return nil, err
		}
	}
	b, err := bus.New(conn, config.Prefix, bus.Limits{})
	return &Client{b}, err
}

// Send publishes a command, and returns once JetStream has stored it. What comes
// of it is told in events. After an error the command may yet have been stored,
// so give it an id if you will send it again.
func (c *Client) Send(ctx context.Context, record string, command events.Command) error {
	payload, err := encode(record, command)
	if err != nil {
		return err
	}
	return c.bus.Send(ctx, record, rand.Text(), payload)
}

func encode(record string, command events.Command) ([]byte, error) {
	if err := events.CheckRecord(record); err != nil {
		return nil, err
	}
	if err := command.Validate(); err != nil {
		return nil, err
	}
	return events.Marshal(command)
}

// Add sends a message and waits like Do.
func (c *Client) Add(ctx context.Context, record string, m events.Message) ([]events.Event, error) {
	return c.Do(ctx, record, events.Command{Message: m})
}

// Do sends a command, waits until it has settled, and returns the record's events
// from the command's first. It does not wait for the agent's reply. Give ctx a
// deadline: if a worker is down, Do waits for it.
func (c *Client) Do(ctx context.Context, record string, command events.Command) ([]events.Event, error) {
	payload, err := encode(record, command)
	if err != nil {
		return nil, err
	}
	return c.bus.Do(ctx, record, payload)
}

// Follow calls handle with a record's stored events after number after, and then
// with new ones as they come, through reconnects. The record "*" is all of them.
// Follow returns when ctx ends or handle fails.
func (c *Client) Follow(ctx context.Context, record string, after uint64, handle func(events.Event) error) error {
	if err := checkPattern(record); err != nil {
		return err
	}
	return c.bus.Follow(ctx, record, after, handle)
}

// Rejections returns the rejected commands that Echo still keeps for a record, or
// for "*", oldest first.
func (c *Client) Rejections(ctx context.Context, record string) ([]events.Rejection, error) {
	if err := checkPattern(record); err != nil {
		return nil, err
	}
	var all []events.Rejection
	err := c.bus.Rejections(ctx, record, func(r events.Rejection) bool {
		all = append(all, r)
		return true
	})
	return all, err
}

// Status says what waits for each stage, and which roles have no worker. It takes
// a few seconds if one has none.
func (c *Client) Status(ctx context.Context) (events.Status, error) { return c.bus.Status(ctx) }

func checkPattern(record string) error {
	if record == "*" {
		return nil
	}
	return events.CheckRecord(record)
}

func read[T any](ctx context.Context, c *Client, record, verb string, q events.Query) (answer T, err error) {
	if err := events.CheckRecord(record); err != nil {
		return answer, err
	}
	data, err := c.bus.Ask(ctx, record, verb, q)
	return decode[T](verb+" of "+record, data, err)
}

// decode returns the answer to a request, unless that has failed.
func decode[T any](what string, data json.RawMessage, failure error) (answer T, _ error) {
	if failure != nil {
		return answer, failure
	}
	if err := json.Unmarshal(data, &answer); err != nil {
		return answer, fmt.Errorf("read %s: %w", what, err)
	}
	return answer, nil
}

// Records returns a page of records. It takes q.Q, q.User, q.Tenant, q.Order, q.Cursor and q.Limit.
func (c *Client) Records(ctx context.Context, q events.Query) (events.Records, error) {
	return read[events.Records](ctx, c, "_", events.ReadRecords, q)
}

// Record describes a record.
func (c *Client) Record(ctx context.Context, record string) (events.Record, error) {
	return read[events.Record](ctx, c, record, events.ReadRecord, events.Query{})
}

// Messages returns a page of originals. It takes q.After and q.Limit. A page of
// long messages has fewer than the limit: go on while Next is not 0.
func (c *Client) Messages(ctx context.Context, record string, q events.Query) (events.Messages, error) {
	return read[events.Messages](ctx, c, record, events.ReadMessages, q)
}

// Outline returns a record's topics and compactions. It takes q.After and q.Limit, for its messages' tokens.
func (c *Client) Outline(ctx context.Context, record string, q events.Query) (events.Outline, error) {
	return read[events.Outline](ctx, c, record, events.ReadOutline, q)
}

// Context returns what to send to a model. It takes q.MaxTokens, q.Q,
// q.Through and q.Tools.
func (c *Client) Context(ctx context.Context, record string, q events.Query) (events.Context, error) {
	q.Format = events.FormatEcho
	return read[events.Context](ctx, c, record, events.ReadContext, q)
}

// ContextAs is Context as the request fields of the provider that q.Format names.
// It also takes q.Alternate.
func (c *Client) ContextAs(ctx context.Context, record string, q events.Query) (json.RawMessage, error) {
	return read[json.RawMessage](ctx, c, record, events.ReadContext, q)
}

// Recall returns the original behind an archive id, or a message's id.
func (c *Client) Recall(ctx context.Context, record, id string) (events.Stored, error) {
	return read[events.Stored](ctx, c, record, events.ReadArchive, events.Query{ArchiveID: id})
}

// Search returns the k messages that best match the text, or 10 if k is 0.
func (c *Client) Search(ctx context.Context, record, text string, k int) ([]events.Stored, error) {
	found, err := read[events.Messages](ctx, c, record, events.ReadSearch, events.Query{Q: text, K: k})
	return found.Messages, err
}

// Lookup answers a model's call of a tool that q.Tools offered, from this record and its memory alone.
// The call is in any form that [events.ToolCallOf] takes, and [events.IsLookup] tells it
// from those of your own tools. The result is ready for Add; if the model's arguments
// are wrong, it says so to the model and has IsError.
func (c *Client) Lookup(ctx context.Context, record string, call any) (events.Message, error) {
	plain, err := events.ToolCallOf(call)
	if err != nil {
		return events.Message{}, err
	}
	return read[events.Message](ctx, c, record, events.ReadLookup, events.Query{Call: plain})
}
