package commands

import (
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// pin serves restore too: the two differ only in their event.
func pin(tx *core.LogTx, id, event string) error {
	e, err := findPresent(tx, id)
	if err != nil {
		return err
	}
	emitForUnit(tx, e, event)
	return tx.Pin(e.Leader())
}

func unpin(tx *core.LogTx, id string) error {
	e, err := findPresent(tx, id)
	if err != nil {
		return err
	}
	if e.Role == events.RoleSystem {
		return events.Errorf(events.CodeInvalid, "message %q is a system message, which always stays; remove it instead", e.ID)
	}
	tx.Log.Unpin(e.Leader())
	tx.AppendControl(core.Control{Kind: events.CommandUnpin, N: e.Leader()})
	emitForUnit(tx, e, events.MessageUnpinned)
	return nil
}

// findPresent returns a message that is still part of the conversation.
func findPresent(tx *core.LogTx, id string) (core.Entry, error) {
	e, err := tx.Messages.Find(id)
	switch {
	case e.Removed:
		err = events.Errorf(events.CodeNotFound, "message %q was removed", id)
	case e.RewoundBy(tx.Log.Controls):
		err = events.Errorf(events.CodeInvalid, "message %q was rewound; send it again under a new id", id)
	}
	return e, err
}

func emitForUnit(tx *core.LogTx, e core.Entry, event string) {
	for _, member := range tx.Messages.Remaining(e, tx.Log.Count, tx.Log.Controls) {
		tx.Emit(event, events.Ref{ID: member.ID})
	}
}
