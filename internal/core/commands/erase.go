package commands

import (
	"slices"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/erase"
	"github.com/echo/echo/pkg/events"
)

// Erases says that a command is for ApplyErasure, and not for Apply.
func Erases(c events.Command) bool {
	return c.Type == events.CommandRemove || c.Type == events.CommandDelete
}

// ApplyErasure is Apply for remove and delete, each of which needs a commit of its own.
func ApplyErasure(tx *core.EraseTx, d Delivery) *events.Error {
	return take(tx.LogTx, d, func() (repeated int, err error) {
		if d.Command.Type == events.CommandDelete {
			return 0, deleteRecord(tx, d.Command)
		}
		touch(tx.LogTx, d)
		return once(tx.LogTx, d.Command, func() (int, error) { return 0, erase.Remove(tx, d.Command.Target, d.StoreIsBehind) })
	})
}

// deleteRecord keeps the command's id in the head, since no other field outlives it.
func deleteRecord(tx *core.EraseTx, c events.Command) error {
	log := tx.Log
	if slices.Contains(log.Deletes, c.ID) {
		tx.Emit(events.MessageDuplicate, events.Ref{ID: c.ID})
		return nil
	}
	inUse := log.Updated.After(c.IdleSince.Time) || !tx.AtRest()
	if !c.IdleSince.IsZero() && inUse {
		return events.Errorf(events.CodeNotIdle, "record %s is kept: it was updated at %s, or has work under way", tx.Record(), log.Updated.Format(time.RFC3339Nano))
	}
	if c.Owner != "" && c.Owner != log.Owner {
		return events.Errorf(events.CodeNotFound, "record %s is kept: it is not that user's", tx.Record())
	}
	if c.ID != "" {
		if _, used := tx.IDs.Get(c.ID); used {
			return idConflict(c.ID)
		}
		log.Deletes = append(log.Deletes, c.ID)
	}
	erase.Delete(tx)
	log.Owner = c.Owner
	return nil
}
