package stage

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/commands"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

// Intake is a command on its way in.
type Intake struct {
	Record string
	commands.Delivery
	// Refusal rejects the command unread.
	Refusal *events.Error
	// Keep, if set, stores a rejected command's payload. It is called before the
	// rejection is committed, and perhaps more than once.
	Keep func(ctx context.Context, cause *events.Error) error
}

// Parse sets the command from its JSON, or the refusal. A refused command keeps only its
// ids, by which its rejection can be erased.
func (in *Intake) Parse(data []byte) {
	var err error
	in.Command, err = events.ParseCommand(data)
	if err == nil {
		return
	}
	in.Refusal = asError(err)
	var batch struct {
		Messages [events.MaxBatch]struct{ ID string } // any more are skipped, and take no memory
	}
	_ = json.Unmarshal(data, &batch) // it reads what it can
	for _, m := range batch.Messages {
		if m.ID != "" && events.CheckID("id", m.ID) == nil {
			in.Command.Messages = append(in.Command.Messages, events.Message{ID: m.ID})
		}
	}
}

// Ingest commits a command or its rejection. Pass the commit to Announce. The
// error is that of a ctx that ended first, or of a record that cannot be read.
func (r *Runner) Ingest(ctx context.Context, in Intake) (done Committed, refusal *events.Error, err error) {
	for {
		done, refusal, err = r.ingest(ctx, in)
		if !errors.Is(err, store.ErrConflict) {
			return done, refusal, err
		}
	}
}

func (r *Runner) ingest(ctx context.Context, in Intake) (Committed, *events.Error, error) {
	parts := core.LogParts
	if commands.Erases(in.Command) {
		parts = core.AllParts
	}
	s := r.Load(ctx, in.Record, parts, core.IDKeys(in.Command)...)
	if in.Command.Type == events.CommandRemove && !s.Has(in.Command.Target) {
		var err error
		in.StoreIsBehind, err = r.storeIsBehind(ctx, in.Record)
		if err != nil {
			return Committed{}, nil, err
		}
		s = r.Load(ctx, in.Record, parts) // a publisher may have noticed meanwhile
	}
	tx := s.BeginLog()
	if tx.Log.Redelivered(in.Origin) {
		return Committed{}, nil, nil
	}
	var refusal *events.Error
	err := r.guard(ctx, s, func() error {
		switch {
		case in.Refusal != nil:
			refusal = in.Refusal
		case commands.Erases(in.Command):
			refusal = commands.ApplyErasure(s.BeginErase(), in.Delivery)
		default:
			refusal = apply(tx, in.Delivery)
		}
		return nil
	})
	if errors.Is(err, store.ErrConflict) || ctx.Err() != nil {
		return Committed{}, nil, errors.Join(err, ctx.Err())
	}
	if err != nil {
		r.Log.Error("a command failed", zap.String("record", in.Record), zap.Error(err))
		refusal = events.Errorf(events.CodeInternal, "Echo failed on this command; its log has the cause")
		s = r.Load(ctx, in.Record, parts)
	}
	if refusal != nil {
		if err := r.keepRejected(ctx, in, refusal); err != nil {
			return Committed{}, nil, err
		}
		commands.Reject(s.BeginLog(), in.Delivery, refusal)
	}
	done, err := r.commit(ctx, s, store.Commit{}, false)
	return done, refusal, err
}

func (r *Runner) keepRejected(ctx context.Context, in Intake, refusal *events.Error) error {
	if in.Keep == nil {
		return nil
	}
	return r.Retry(ctx, "keep a rejected command", func() error { return in.Keep(ctx, refusal) })
}

// IngestMessages takes into one commit as many of a record's commands as are plain
// messages with nothing wrong, from the first on. Pass the commit to Announce. If
// it has taken none, the first is for Ingest.
func (r *Runner) IngestMessages(ctx context.Context, all []Intake) (done Committed, taken int) {
	var ids []string
	for _, in := range all[:min(len(all), core.Batch)] {
		if in.Refusal != nil || in.Command.Kind() != events.CommandMessage {
			break
		}
		ids = append(ids, core.IDKeys(in.Command)...)
		taken++
	}
	record := all[0].Record
	known := r.Memory.take(record)
	for ; taken > 0; known.heads = nil {
		s := r.assume(ctx, record, known.heads, ids)
		good, err := r.applyMessages(ctx, s, all[:taken])
		if err != nil || good < taken {
			taken = min(good, taken-1)
			continue
		}
		done, err = r.commit(ctx, s, store.Commit{}, false)
		unchecked := known.heads != nil && done.set == nil // with nothing to commit, nothing has checked them
		if errors.Is(err, store.ErrConflict) || (err == nil && unchecked) {
			continue
		}
		if err != nil {
			break
		}
		known.heads = s.Heads(done.set)
		r.Memory.keep(record, known)
		return done, taken
	}
	return Committed{}, 0
}

// assume loads the log's parts, unless there are heads from the last commit. Then it takes those
// to be the latest, and the ids to be unused.
func (r *Runner) assume(ctx context.Context, record string, heads map[string][]byte, ids []string) *core.State {
	if heads == nil {
		return r.Load(ctx, record, core.LogParts, ids...)
	}
	s := core.AssumeState(record, r.source(ctx, record), heads, ids)
	s.Now = time.Now().UTC()
	return s
}

// applyMessages counts the messages before the first that is refused or fails.
func (r *Runner) applyMessages(ctx context.Context, s *core.State, all []Intake) (good int, err error) {
	err = r.guard(ctx, s, func() error {
		tx := s.BeginLog()
		for _, in := range all {
			if !takeMessage(tx, in.Delivery) {
				break
			}
			good++
		}
		return nil
	})
	return good, err
}

// takeMessage says false for a message that is refused.
func takeMessage(tx *core.LogTx, d commands.Delivery) bool {
	if tx.Log.Redelivered(d.Origin) {
		return true
	}
	return apply(tx, d) == nil
}

func apply(tx *core.LogTx, d commands.Delivery) *events.Error {
	expanded, err := expand(d.Command)
	if err != nil {
		return asError(err)
	}
	d.Command = expanded
	return commands.Apply(tx, d)
}

// expand reads the raw messages in a command. One that becomes several messages
// turns the command into a batch.
func expand(c events.Command) (events.Command, error) {
	sent := c.Messages
	if c.Kind() == events.CommandMessage {
		sent = []events.Message{c.Message}
	}
	var all []events.Message
	for _, m := range sent {
		pieces, err := formats.Expand(m)
		if err != nil {
			return c, err
		}
		all = append(all, pieces...)
	}
	switch {
	case c.Kind() != events.CommandMessage:
		c.Messages = all
	case len(all) == 1:
		c.Message = all[0]
	default:
		c = events.Command{Type: events.CommandBatch, Messages: all}
	}
	return c, nil
}

func asError(err error) *events.Error {
	if known, ok := errors.AsType[*events.Error](err); ok {
		return known
	}
	return events.Errorf(events.CodeInvalid, "%v", err)
}
