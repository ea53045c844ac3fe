package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/echo/echo/internal/delay"
	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

const (
	// recordsAtOnce each have one batch under way.
	recordsAtOnce = 64
	// queuedBytes bounds the batches that are read and have not settled. Each
	// message counts itemBytes more than its JSON.
	queuedBytes, itemBytes = 16 << 20, 512
)

// An importer sends a record's batches one after another, each when the last has
// settled, and several records' at once.
type importer struct {
	*remote
	source   *source
	options  events.Options
	patience time.Duration
	// targets are in the order of the files.
	targets []*target
	// clashes counts the conversations whose record held another.
	clashes atomic.Int64

	mu             sync.Mutex
	added, present int
	// expected estimates the file's messages; it is 0 if nothing tells.
	expected int64
	// moved is when a message was last seen to settle.
	moved time.Time
}

// A target is a record that is being imported into.
type target struct {
	record string
	// latest is closed when the last batch that was queued has settled.
	latest chan struct{}
	// existed says that the record had messages before.
	existed bool
	// heading is what the file had said of it when it was last configured.
	heading transcript.Heading
}

// run sends what precedes an unreadable line too.
func (im *importer) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	room, slots := semaphore.NewWeighted(queuedBytes), semaphore.NewWeighted(recordsAtOnce)
	targets := map[string]*target{}
	batches := newBatcher(events.MaxBatch, func(b batch) error {
		weight := int64(b.bytes + len(b.items)*itemBytes)
		if err := room.Acquire(ctx, weight); err != nil {
			return err
		}
		im.estimate()
		t := targets[b.record]
		if t == nil {
			t = &target{record: b.record}
			targets[b.record], im.targets = t, append(im.targets, t)
		}
		before, settled := t.latest, make(chan struct{})
		t.latest = settled
		group.Go(func() error {
			defer room.Release(weight)
			if before != nil {
				select {
				case <-before:
				case <-ctx.Done():
				}
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := slots.Acquire(ctx, 1); err != nil {
				return err
			}
			defer slots.Release(1)
			if err := im.send(ctx, t, b, before == nil); err != nil {
				return fmt.Errorf("record %s: %w", b.record, err) // settled stays open, so no later batch overtakes this one
			}
			close(settled)
			return nil
		})
		return nil
	})
	unread := errors.Join(im.source.each(batches.add), batches.flush())
	return cmp.Or(group.Wait(), unread)
}

func (im *importer) estimate() {
	im.mu.Lock()
	defer im.mu.Unlock()
	im.expected = int64(float64(im.source.messages) * float64(im.source.size) / float64(im.source.bytesRead))
}

func (im *importer) tally(added, present int) {
	im.mu.Lock()
	defer im.mu.Unlock()
	im.added, im.present, im.moved = im.added+added, im.present+present, time.Now()
	im.source.console.progress.show(count(im.added+im.present, "message"), int64(im.added+im.present), im.expected)
}

func (im *importer) send(ctx context.Context, t *target, b batch, first bool) (err error) {
	if first {
		if t.record, err = im.place(ctx, b); err != nil {
			return err
		}
	}
	b.record = t.record
	if heading := b.items[len(b.items)-1].Heading; first || heading != t.heading {
		t.heading = heading
		if err := im.prepare(ctx, t, first); err != nil {
			return err
		}
	}
	held := b
	if t.existed {
		if b.items, err = im.missing(ctx, b); err != nil {
			return err
		}
	}
	err = b.deliver(func(command events.Command) error {
		accepted, err := im.settle(ctx, t.record, command)
		if err == nil {
			sent := max(len(command.Messages), 1) // a command that is no batch has one
			im.tally(accepted, sent-accepted)
		}
		return err
	}, func(item transcript.Item, cause error) {
		held = held.without(item) // its id may be another message's
		im.source.reject(item, cause)
	})
	if err != nil {
		return err
	}
	recall := func(id string) (events.Stored, error) { return im.Recall(ctx, t.record, id) }
	return held.rewind(recall, func(command events.Command) error {
		_, err := im.settle(ctx, t.record, command)
		return err
	})
}

// place returns the record for a conversation that begins with this batch. If the one of its name
// holds another conversation, as after another folder's chat.json, it gets a name of its own. That
// is made of the message at which the two part, so the same file comes to the same record again.
func (im *importer) place(ctx context.Context, b batch) (string, error) {
	first := b.items[0]
	tell := func(format string, args ...any) {
		if im.clashes.Add(1) <= shownFaults {
			im.source.console.note("%s: record %s holds another conversation, "+format, append([]any{first.File, b.record}, args...)...)
		}
	}
	for record := b.record; ; {
		parting, parts, err := im.parting(ctx, record, b.items)
		switch {
		case err != nil:
			return record, err
		case parts && first.Firm:
			tell("and this one is added to it; --record names another")
			return record, nil
		case parts:
			record = withSuffix(record, provider.Digest(parting.ID+parting.Text+string(parting.Raw)))
			continue
		case record != b.record:
			tell("so this one is %s", record)
		}
		return record, nil
	}
}

// parting returns the first of items in whose place the record has a message that is none of them.
func (im *importer) parting(ctx context.Context, record string, items []transcript.Item) (m events.Message, parts bool, err error) {
	byID := map[string]events.Message{}
	for _, item := range items {
		byID[item.Message.ID] = item.Message
	}
	err = im.eachMessage(ctx, record, 0, func(stored events.Stored) error {
		if stored.N > len(items) {
			return errEnough
		}
		if same, found := byID[stored.ID]; !found || !transcript.Same(same, stored) {
			m, parts = items[stored.N-1].Message, true
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) || hasCode(err, events.CodeNotFound) {
		err = nil
	}
	return m, parts, err
}

// prepare configures the record, and waits for what an earlier import left unsettled.
func (im *importer) prepare(ctx context.Context, t *target, first bool) error {
	record, err := im.Record(ctx, t.record)
	if err != nil && !hasCode(err, events.CodeNotFound) {
		return err
	}
	if first {
		t.existed = record.Messages > 0
	}
	options := im.options
	if options.User == nil && t.heading.User != "" {
		options.User = &t.heading.User
	}
	if options.User != nil && record.User != "" && record.User != *options.User {
		return fmt.Errorf("it belongs to the user %.60q, and not to %.60q; import it under another name, with --record", record.User, *options.User)
	}
	if options.Title == nil && t.heading.Title != "" {
		options.Title = &t.heading.Title
	}
	changes := options != events.Options{} && (err != nil || record.Options.With(options) != record.Options)
	if !changes && record.Settled == record.Messages {
		return nil
	}
	_, err = im.settle(ctx, t.record, events.Command{Type: events.CommandConfigure, Options: &options})
	return err
}

// missing returns the messages that the record does not hold as they are. Echo
// would know most of the others by their ids, but not those of an export, which
// have gained a time since they were sent.
func (im *importer) missing(ctx context.Context, b batch) (items []transcript.Item, err error) {
	for _, item := range b.items {
		stored, err := im.Recall(ctx, b.record, item.Message.ID)
		switch {
		case err == nil && transcript.Same(item.Message, stored):
			im.tally(0, 1)
		case err == nil || refused(err):
			items = append(items, item)
		default:
			return nil, err
		}
	}
	return items, nil
}

// settle sends a command until it has settled, and returns how many messages it
// added. Sending again is harmless, and makes up for events that a lost
// connection missed.
func (im *importer) settle(ctx context.Context, record string, command events.Command) (accepted int, err error) {
	ids := map[string]bool{command.ID: true}
	for _, m := range command.Messages {
		ids[m.ID] = true
	}
	for began, settled := time.Now(), 0; ; {
		all, err := im.do(ctx, im.patience/2, record, command)
		for _, e := range all {
			if e.Type == events.MessageAccepted && ids[dataOf[events.Ref](e).ID] {
				accepted++
			}
		}
		if err == nil || refused(err) || ctx.Err() != nil {
			return accepted, err
		}
		if state, _ := im.Record(ctx, record); state.Settled > settled {
			settled = state.Settled
			im.tally(0, 0)
		}
		stalled := time.Since(began) >= im.patience && im.idle() >= im.patience
		if stalled {
			return accepted, fmt.Errorf("nothing has settled for %v: %w", im.patience, err)
		}
		if err := delay.Sleep(ctx, min(im.patience/10, time.Second)); err != nil {
			return accepted, err
		}
	}
}

func (im *importer) idle() time.Duration {
	im.mu.Lock()
	defer im.mu.Unlock()
	return time.Since(im.moved)
}
