//go:build unix

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/echo/echo/internal/faults/check"
	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/record"
)

// gather reads every record, once the talks and the faults are over.
func (r *rig) gather() check.History {
	h := check.History{Tool: bookTool, Outage: outage}
	for _, p := range r.pipelines {
		var reading errgroup.Group
		reading.SetLimit(16)
		for _, k := range p.talks {
			if len(k.history.Losses) > 0 {
				reading.Go(func() error { k.mend(); return nil })
			}
		}
		must(r.t, reading.Wait())
		p.drain()
		for _, k := range p.talks {
			h.Records = append(h.Records, &k.history)
			reading.Go(k.gather)
		}
		must(r.t, reading.Wait())
		replayed := p.replay()
		for _, k := range p.talks {
			k.history.Replayed = replayed[k.name]
			k.history.Followed, k.history.Heard = p.seen(k.name)
		}
	}
	r.readStore()
	h.Effects = r.model.counted()
	return h
}

// readStore adds the raw fields of each record that had an erasure to its reads.
func (r *rig) readStore() {
	for _, address := range r.redisNodes.Addrs {
		must(r.t, r.onRedis(address, func(ctx context.Context, c *redis.Client) error {
			keys, err := recordKeys(ctx, c)
			for _, p := range r.pipelines {
				for _, k := range p.talks {
					if key := keys[p.prefix+" "+k.name]; key != "" && k.history.Final.Others != nil {
						fields, failed := c.HGetAll(ctx, key).Result()
						k.history.Final.Others["store"], err = fmt.Sprint(fields), errors.Join(err, failed)
					}
				}
			}
			return err
		}))
	}
}

// drain waits until ingest has taken every command.
func (p *pipeline) drain() bool {
	return p.until("drain "+p.stream("COMMANDS"), func(ctx context.Context) error {
		stream, err := p.js.Stream(ctx, p.stream("COMMANDS"))
		if err == nil && stream.CachedInfo().State.Msgs > 0 {
			err = fmt.Errorf("%d commands wait", stream.CachedInfo().State.Msgs)
		}
		return err
	})
}

// replay reads the whole event stream as a new client does.
func (p *pipeline) replay() map[string][]events.Event {
	var left uint64
	p.until("count the events", func(ctx context.Context) error {
		stream, err := p.js.Stream(ctx, p.stream("EVENTS"))
		if err == nil {
			left = stream.CachedInfo().State.Msgs
		}
		return err
	})
	direct, err := client.New(p.js.Conn(), client.Config{Prefix: p.prefix})
	must(p.t, err)
	ctx, cancel := context.WithTimeout(p.ctx, 5*defaultPatience)
	defer cancel()
	all, end := map[string][]events.Event{}, errors.New("all were read")
	err = direct.Follow(ctx, "*", 0, func(e events.Event) error {
		all[e.Record] = append(all[e.Record], e)
		if left--; left == 0 {
			return end
		}
		return nil
	})
	if !errors.Is(err, end) {
		p.t.Errorf("replay %s, with %d events to go: %v", p.prefix, left, err)
	}
	return all
}

func (k *talk) gather() error {
	h := &k.history
	if slices.ContainsFunc(h.Sent, func(s check.Sent) bool {
		return s.Command.Type == events.CommandRemove || s.Command.Type == events.CommandDelete
	}) {
		h.Secret = k.secret
	}
	k.until("read "+k.name, func(ctx context.Context) (err error) {
		h.Final, err = k.read(ctx)
		return err
	})
	k.await(func(e events.Event) bool { return e.Seq >= h.Final.Record.Seq })
	if k.prefix != "local" || h.Secret != "" || k.broken != "" || len(h.Losses) > 0 {
		return nil
	}
	var err error
	h.Library, err = k.library()
	return err
}

func (k *talk) read(ctx context.Context) (reads check.Reads, err error) {
	if reads.Record, err = k.client.Record(ctx, k.name); err != nil {
		return reads, err
	}
	for page := (events.Messages{Next: -1}); page.Next != 0; {
		if page, err = k.client.Messages(ctx, k.name, events.Query{After: max(page.Next, 0), Limit: 1000}); err != nil {
			return reads, err
		}
		reads.Messages = append(reads.Messages, page.Messages...)
	}
	reads.Recalled = map[string]events.Stored{}
	for _, m := range reads.Messages {
		if m.ArchiveID != "" {
			if reads.Recalled[m.ArchiveID], err = k.client.Recall(ctx, k.name, m.ArchiveID); err != nil {
				return reads, err
			}
		}
	}
	if reads.Context, err = k.client.Context(ctx, k.name, events.Query{}); err != nil || k.history.Secret == "" {
		return reads, err
	}
	reads.Others, err = k.hunt(ctx)
	return reads, err
}

// hunt makes the other reads in which an erased text could be.
func (k *talk) hunt(ctx context.Context) (map[string]string, error) {
	reads := map[string]string{}
	var failed error
	as := func(name string) func(any, error) {
		return func(answer any, err error) {
			data, _ := json.Marshal(answer) // it came from JSON
			reads[name], failed = reads[name]+string(data), errors.Join(failed, err)
		}
	}
	for range 2 * replicas { // each replica has an index of its own
		as("search")(k.client.Search(ctx, k.name, k.secret+" diagnosis", 100))
	}
	for _, format := range []string{events.FormatOpenAI, events.FormatResponses, events.FormatAnthropic, events.FormatGemini} {
		as(format)(k.client.ContextAs(ctx, k.name, events.Query{Format: format, Q: k.secret}))
	}
	as("rejected")(k.client.Rejections(ctx, k.name))
	return reads, failed
}

// library gives the commands to the in-process library, one at a time.
func (k *talk) library() (*check.Outcome, error) {
	rec, err := record.New(record.Config{ID: k.name, Table: k.table})
	if err != nil {
		return nil, err
	}
	var o check.Outcome
	for _, sent := range k.history.Sent {
		happened, err := rec.Do(k.ctx, sent.Command)
		if err != nil && sent.Rejected == "" {
			return nil, fmt.Errorf("the library, on %s of %s: %w", sent.Command.ID, k.name, err)
		}
		o.Events = append(o.Events, happened...)
	}
	var errs [3]error
	o.Final.Record, errs[0] = rec.Describe(k.ctx)
	o.Final.Messages, errs[1] = rec.Messages(k.ctx)
	o.Final.Context, errs[2] = rec.Context(k.ctx, events.Query{})
	return &o, errors.Join(errs[:]...)
}

// verify fails the test for each broken promise, and writes the history of the
// records concerned beside the logs.
func (r *rig) verify() check.History {
	h := r.gather()
	r.checkProcesses()
	violations := check.Check(h)
	for _, v := range violations[:min(len(violations), 30)] {
		r.t.Error(v)
		if at := slices.IndexFunc(h.Records, func(record *check.Record) bool { return record.Name == v.Record }); at >= 0 {
			data, err := json.Marshal(h.Records[at])
			must(r.t, errors.Join(err, os.WriteFile(filepath.Join(r.group.Dir, v.Record+".json"), data, 0o600)))
		}
	}
	if len(violations) > 30 {
		r.t.Errorf("and %d more", len(violations)-30)
	}
	return h
}
