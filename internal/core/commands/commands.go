// Package commands has ingest's rules: what each command does to its record.
package commands

import (
	"errors"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/digest"
	"github.com/echo/echo/internal/core/runs"
	"github.com/echo/echo/pkg/events"
)

// Delivery is a command and how it arrived.
type Delivery struct {
	// Command is valid, and its raw messages are expanded.
	Command events.Command
	Origin  core.Origin
	// Request is repeated on the command's events.
	Request string
	// Trace is the W3C traceparent of the command, kept for a run that it requests.
	Trace string
	// Defaults are the settings of a record that this command creates.
	Defaults events.Settings
	// StoreIsBehind says that the stream has events of commits that the store has lost.
	StoreIsBehind bool
}

// Apply takes into the record a command that does not erase. Several may be applied to
// one transaction. After a refusal the transaction must be dropped, with the earlier
// commands in it, and the refusal goes to Reject in a new one.
func Apply(tx *core.LogTx, d Delivery) *events.Error {
	return take(tx, d, func() (repeated int, err error) {
		if d.Command.Type == events.CommandExchange {
			return exchange(tx, d)
		}
		touch(tx, d)
		if d.Command.Kind() == events.CommandMessage {
			return addMessages(tx, []events.Message{d.Command.Message}, d.Trace)
		}
		return once(tx, d.Command, func() (int, error) { return execute(tx, d) })
	})
}

// Reject ends a command in command.rejected.
func Reject(tx *core.LogTx, d Delivery, cause *events.Error) {
	tx.Log.Take(d.Origin)
	tx.Emit(events.CommandRejected, events.Rejected{ID: d.Command.ID, Code: cause.Code, Error: cause.Message})
	tx.Stamp(0, d.Request, 0)
	for _, m := range append([]events.Message{d.Command.Message}, d.Command.Messages...) {
		if m.ID != "" && tx.Messages.Position(m.ID) == 0 {
			tx.Rejected.Put(m.ID, true)
		}
	}
}

// An effect is what a command does. If it repeats what the log has already, it returns
// the log's progress just after that.
type effect func() (repeated int, err error)

// take does what every command needs around its effect.
func take(tx *core.LogTx, d Delivery, do effect) *events.Error {
	tx.Log.Take(d.Origin)
	progressBefore, eventsBefore := tx.Log.Progress(), tx.Emitted()
	repeated, err := do()
	if refusal, ok := errors.AsType[*events.Error](err); ok {
		return refusal
	} else if err != nil {
		return events.Errorf(events.CodeInternal, "%v", err)
	}

	awaited := 0 // the progress at which the command has settled, unless it has already
	switch {
	case tx.Log.Progress() != progressBefore:
		awaited = tx.Log.Progress()
	case repeated != 0 && repeated > tx.Settled():
		awaited = repeated
	}
	tx.Stamp(eventsBefore, d.Request, awaited)
	return nil
}

// touch notes that the record is in use, and creates it if need be.
func touch(tx *core.LogTx, d Delivery) {
	if !tx.Log.Exists() {
		tx.Create(d.Defaults)
	}
	tx.Log.Updated = tx.Now()
}

// once has a command take effect, unless its id was used before.
func once(tx *core.LogTx, c events.Command, do effect) (repeated int, err error) {
	if c.ID == "" {
		return do()
	}
	c.ToolContext, c.Value = nil, nil // a digest would let a short secret be guessed
	sum := digest.Command(c)
	if used, found := tx.IDs.Get(c.ID); found {
		return used.Progress, repeat(tx, c.ID, sum, used)
	}
	repeated, err = do()
	tx.IDs.Put(c.ID, core.UsedID{Progress: tx.Log.Progress(), Digest: sum})
	return repeated, err
}

// repeat answers a second use of an id: message.duplicate for the same content, and an
// error for other content.
func repeat(tx *core.LogTx, id, sum string, used core.UsedID) error {
	if !digest.Same(sum, used.Digest) {
		return idConflict(id)
	}
	tx.Emit(events.MessageDuplicate, events.Ref{ID: id})
	return nil
}

func idConflict(id string) error {
	return events.Errorf(events.CodeIDConflict, "id %q was used before, for other content", id)
}

func execute(tx *core.LogTx, d Delivery) (repeated int, err error) {
	switch c := d.Command; c.Type {
	case events.CommandBatch:
		return addBatch(tx, c, d.Trace)
	case events.CommandConfigure:
		configure(tx, tx.Settings().With(*c.Options))
		return 0, nil
	case events.CommandRewind:
		return 0, rewind(tx, c.Target)
	case events.CommandAnswer:
		return 0, runs.Answer(tx, c)
	case events.CommandRetry:
		return 0, retry(tx, c, d.Trace)
	case events.CommandCancel:
		tx.Emit(events.CancelAccepted, struct{}{})
		runs.Cancel(tx)
		return 0, nil
	case events.CommandPin:
		return 0, pin(tx, c.Target, events.MessagePinned)
	case events.CommandRestore:
		return 0, pin(tx, c.Target, events.MessageRestored)
	case events.CommandUnpin:
		return 0, unpin(tx, c.Target)
	}
	return 0, errors.New("no rule applies a command of the type " + d.Command.Type)
}

func configure(tx *core.LogTx, settings events.Settings) {
	tx.Configure(settings)
	tx.Emit(events.RecordConfigured, events.Configured{Options: settings})
}
