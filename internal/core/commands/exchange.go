package commands

import (
	"cmp"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/runs"
	"github.com/echo/echo/pkg/events"
)

// exchange brings the record's thread to what the proxy saw. The proxy's replicas read a record
// that may be behind, and their commands may overtake each other. So the command says what the
// conversation is, and only here is it decided what to pass over, to rewind and to append.
func exchange(tx *core.LogTx, d Delivery) (repeated int, err error) {
	c, x, before := d.Command, d.Command.Exchange, tx.Emitted()
	if len(x.Notes) != len(c.Messages) {
		return 0, events.Errorf(events.CodeInvalid, "the exchange has %d notes for %d messages", len(x.Notes), len(c.Messages))
	}
	done := events.Exchanged{Usage: x.Usage}
	// A reply that outlives its record's delete must not bring the record back.
	hasRecord := tx.Log.Exists() || (x.After == 0 && len(c.Messages) > 0)
	if hasRecord && !isAnothers(tx, c.Options) {
		configureForExchange(tx, d)
		done.Added, err = follow(tx, x, c.Messages)
	}
	if x.Usage != nil && tx.Log.Exists() {
		tx.Log.Thread.Usage = tx.Log.Thread.Usage.Plus(*x.Usage)
	}
	if x.Usage != nil || tx.Emitted() == before {
		tx.Emit(events.ExchangeRecorded, done)
	}
	return 0, err
}

// isAnothers says that the record has another user than the exchange, which the proxy could not
// yet see. The conversation's next request brings its messages to a record of its own.
func isAnothers(tx *core.LogTx, options *events.Options) bool {
	return tx.Log.Exists() && options != nil && options.User != nil && core.IsAnothers(tx.Log.Settings.User, *options.User)
}

// configureForExchange adds no control for options that the record has, since a client sends
// them with every request.
func configureForExchange(tx *core.LogTx, d Delivery) {
	options := *cmp.Or(d.Command.Options, &events.Options{})
	d.Defaults = d.Defaults.With(*cmp.Or(d.Command.Exchange.Defaults, &events.Options{})).With(options)
	touch(tx, d)
	if settings := tx.Settings().With(options); settings != tx.Settings() {
		configure(tx, settings)
	}
}

func follow(tx *core.LogTx, x *events.Exchange, messages []events.Message) (added int, _ error) {
	thread := &tx.Log.Thread
	if thread.LinkAt(tx.Messages, x.After) != x.Link {
		return 0, nil
	}
	known := countKnown(tx, x)
	if from := tx.Log.Beyond(tx.Messages, x.After+known); from != core.End && (known < len(messages) || x.Ends) {
		replaced := tx.Messages.Entry(from)
		isReply := x.Usage != nil && known < len(messages)
		if isReply && replaced.Link != "" && replaced.Time.After(messages[known].Time.Time) {
			return 0, nil // the next request has overtaken it, with the client's own version
		}
		rewindFrom(tx, replaced)
	}
	for i := known; i < len(messages); i++ {
		m, note := messages[i], x.Notes[i]
		m.ID, m.Role, m.ToolContext = "", cmp.Or(m.Role, events.RoleUser), nil
		traits := core.Traits{Link: note.Link, Omitted: note.Omitted, Preface: core.Preface{
			Rounds: note.Rounds, Limit: note.RoundRoom, Memories: note.Memories, Searches: note.Searches, Tokens: note.RoundTokens + note.MemoryTokens,
		}}
		if i == known {
			traits.Preface.Reserve, traits.Preface.Blind = max(x.Reserve, 1), x.Blind
		}
		e, err := tx.Append(m, "", traits)
		if err != nil {
			return 0, err
		}
		thread.Add(e)
		if e.Role == events.RoleUser {
			runs.Supersede(tx)
		}
	}
	return len(messages) - known, nil
}

// countKnown counts the exchange's first messages that the thread has.
func countKnown(tx *core.LogTx, x *events.Exchange) int {
	thread := &tx.Log.Thread
	var positions []int
	for i := range min(len(x.Notes), thread.Len()-x.After) {
		positions = append(positions, thread.Position(x.After+i+1))
	}
	for i, e := range tx.Messages.Entries(positions) {
		if e.Link != x.Notes[i].Link {
			return i
		}
	}
	return len(positions)
}
