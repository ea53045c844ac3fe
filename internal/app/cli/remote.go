package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
)

// A remote is a running Echo.
type remote struct {
	*client.Client
	conn   *nats.Conn
	prefix string
}

// withRemote makes cmd connect, and then run.
func (c *console) withRemote(cmd *cobra.Command, run func(context.Context, *remote, []string) error) *cobra.Command {
	load := app.Flags(cmd.Flags(), "nats", "prefix")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := load()
		if err != nil {
			return err
		}
		r, err := c.connect(cmd.Context(), config)
		if err != nil {
			return err
		}
		defer r.conn.Close()
		err = run(cmd.Context(), r, args)
		if cmd.Parent().Name() == "tenant" && hasCode(err, events.CodeNotFound) {
			return fmt.Errorf("%w; echoctl tenant show lists the tenants, and echoctl tenant show TENANT its keys", err)
		}
		return advise(err)
	}
	return cmd
}

func (c *console) connect(ctx context.Context, config app.Config) (*remote, error) {
	conn, err := config.Dial("echoctl", nats.Timeout(10*time.Second), nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { c.note("lost the connection to NATS; waiting for it") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.note("%v", err) }))
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return nil, fmt.Errorf("%w; put user:password@ or a token in --nats, or nats_auth in the configuration", err)
	case err != nil:
		return nil, fmt.Errorf("%w; start Echo with echoctl up, or give its address with --nats", err)
	}
	r := &remote{conn: conn, prefix: cmp.Or(config.Prefix, bus.DefaultPrefix)}
	r.Client, err = client.New(conn, client.Config{Prefix: r.prefix})
	if err == nil {
		err = r.checkPrefix(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return r, nil
}

// checkPrefix fails only if the server says that Echo's streams are not there: a
// user who may not list streams can still do the rest.
func (r *remote) checkPrefix(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	js, err := jetstream.New(r.conn)
	if err != nil {
		return err
	}
	var prefixes []string
	streams := js.ListStreams(ctx, jetstream.WithStreamListSubject("*.in.>"))
	for stream := range streams.Info() {
		for _, subject := range stream.Config.Subjects {
			if prefix, _, _ := strings.Cut(subject, "."); bus.Subjects(prefix).CommandStream() == stream.Config.Name {
				prefixes = append(prefixes, prefix)
			}
		}
	}
	at, err := r.conn.ConnectedAddr(), streams.Err()
	switch {
	case errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled):
		return fmt.Errorf("NATS at %s has no JetStream, which Echo needs; start nats-server with -js, or use echoctl up", at)
	case err != nil || slices.Contains(prefixes, r.prefix):
		return nil // the command itself will meet a real failure
	case len(prefixes) == 0:
		return fmt.Errorf("no Echo has run on NATS at %s; start its workers, or give another address with --nats", at)
	default:
		return fmt.Errorf("NATS at %s has no Echo with the prefix %s; pass --prefix %s", at, r.prefix, strings.Join(prefixes, " or "))
	}
}

// advise adds the way out to an error of a running Echo.
func advise(err error) error {
	switch {
	case hasCode(err, events.CodeNotFound):
		return fmt.Errorf("%w; echoctl show lists the records, and echoctl show RECORD its messages", err)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w; echoctl status shows which role is missing or behind", err)
	}
	return err
}

// defaultPatience is how long a command may take to settle.
const defaultPatience = 30 * time.Second

// do is Do for a limited time.
func (r *remote) do(ctx context.Context, patience time.Duration, record string, command events.Command) ([]events.Event, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return r.Do(ctx, record, command)
}

// eachRecord passes every record of a list to handle.
func (r *remote) eachRecord(ctx context.Context, q events.Query, handle func(events.Record) error) error {
	for {
		page, err := r.Records(ctx, q)
		if err != nil {
			return err
		}
		for _, record := range page.Records {
			if err := handle(record); err != nil {
				return err
			}
		}
		q.Cursor = page.Next
		if q.Cursor == "" {
			return nil
		}
	}
}

// eachMessage passes a record's originals after a position to handle.
func (r *remote) eachMessage(ctx context.Context, record string, after int, handle func(events.Stored) error) error {
	const largestPage = 1000
	for {
		page, err := r.Messages(ctx, record, events.Query{After: after, Limit: largestPage})
		if err != nil {
			return err
		}
		for _, m := range page.Messages {
			if err := handle(m); err != nil {
				return err
			}
		}
		after = page.Next
		if after == 0 {
			return nil
		}
	}
}

// message returns the original that has this archive id, id or position.
func (r *remote) message(ctx context.Context, record, name string) (events.Stored, error) {
	m, err := r.Recall(ctx, record, name)
	if n := position(name); n > 0 && hasCode(err, events.CodeNotFound) {
		if page, _ := r.Messages(ctx, record, events.Query{After: n - 1, Limit: 1}); len(page.Messages) > 0 && page.Messages[0].N == n {
			return page.Messages[0], nil
		}
	}
	return m, err
}
