package commands

import (
	"cmp"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/digest"
	"github.com/echo/echo/internal/core/runs"
	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/pkg/events"
)

func addBatch(tx *core.LogTx, batch events.Command, trace string) (repeated int, err error) {
	for _, m := range batch.Messages {
		if m.ID != "" && m.ID == batch.ID {
			return 0, events.Errorf(events.CodeIDConflict, "id %q names both the batch and a message in it", m.ID)
		}
	}
	return addMessages(tx, batch.Messages, trace)
}

// addMessages appends the messages that are new. It is an effect.
func addMessages(tx *core.LogTx, messages []events.Message, trace string) (repeated int, err error) {
	for _, m := range messages {
		earlier, err := addMessage(tx, m, trace)
		if err != nil {
			return 0, err
		}
		repeated = max(repeated, earlier)
	}
	return repeated, nil
}

func addMessage(tx *core.LogTx, m events.Message, trace string) (repeated int, err error) {
	toolContext := m.ToolContext
	m.Role, m.ToolContext = cmp.Or(m.Role, events.RoleUser), nil
	sum := digest.Command(events.Command{Message: m})
	if m.ID != "" {
		if used, found := tx.IDs.Get(m.ID); found {
			return used.Progress, repeat(tx, m.ID, sum, used)
		}
	}
	e, err := tx.Append(m, sum, core.Traits{})
	if err != nil {
		return 0, err
	}
	if e.Role == events.RoleUser {
		runs.Supersede(tx)
	}
	if e.Recalled {
		noteLookup(tx, e, m)
	}
	if m.Reply {
		return 0, runs.Request(tx, e, toolContext, trace)
	}
	return 0, nil
}

func retry(tx *core.LogTx, c events.Command, trace string) error {
	e, err := findPresent(tx, c.Target)
	if err != nil {
		return err
	}
	tx.Emit(events.MessageRetried, events.Ref{ID: e.ID})
	return runs.Retry(tx, e, c.ToolContext, trace)
}

// noteLookup ties the result of a lookup to the messages that it repeats.
func noteLookup(tx *core.LogTx, e core.Entry, result events.Message) {
	call := events.ToolCall{Name: result.Name}
	if e.IsResult() {
		if calls := tx.Messages.Original(tx.Messages.Entry(e.Unit)).ToolCalls; e.Call < len(calls) {
			call = calls[e.Call]
		}
	}
	for _, id := range lookup.Sources(call, result.Text) {
		if n := tx.Messages.Recallable(id); n != 0 && n != e.N {
			tx.NoteCopy(n, e.N)
		}
	}
}
