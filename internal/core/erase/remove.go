// Package erase has the rules that take text out of a record, and say which of its
// events must leave the stream.
package erase

import (
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/digest"
	"github.com/echo/echo/internal/core/runs"
	"github.com/echo/echo/pkg/events"
)

// Delete erases the record.
func Delete(tx *core.EraseTx) {
	runs.Abandon(tx.LogTx)
	tx.Wipe()
}

// Remove erases a message with all its pieces. A message that the record does not have
// may yet have left text: in a rejection, or in the events of commits that the store
// has lost.
func Remove(tx *core.EraseTx, id string, storeIsBehind bool) error {
	target, notFound := tx.Messages.Find(id)
	if notFound == nil {
		removed := map[int]bool{}
		for _, piece := range pieces(tx, target) {
			if !removed[piece.Leader()] {
				removed[piece.Leader()] = true
				removeUnit(tx, piece)
			}
		}
		return nil
	}
	_, rejected := tx.Rejected.Get(id)
	mayHaveLeftText := rejected || storeIsBehind || len(tx.Trail(core.LostKey)) > 0
	if !mayHaveLeftText {
		return notFound
	}
	retireLost(tx, id)
	tx.Emit(events.MessageRemoved, events.Ref{ID: id})
	tx.Erasure() // every erasure takes the rejections and the lost events
	return nil
}

// pieces returns e and, if a provider's message that begins with e was stored as
// several, the others.
func pieces(tx *core.EraseTx, e core.Entry) []core.Entry {
	continues := func(e core.Entry) bool { return e.Continued || tx.Messages.Original(e).Continues }
	pieces := []core.Entry{e}
	if continues(e) {
		return pieces
	}
	for n := e.N + 1; n <= tx.Log.Count && continues(tx.Messages.Entry(n)); n++ {
		pieces = append(pieces, tx.Messages.Entry(n))
	}
	return pieces
}

// removeUnit erases a message's unit, and at once all that was made from it. The
// control then has the later stages make the label and the summary again.
func removeUnit(tx *core.EraseTx, target core.Entry) {
	log, leader := tx.Log, target.Leader()
	tx.AdvanceEpoch(0)
	log.Unpin(leader)
	log.Calls = slices.DeleteFunc(log.Calls, func(c core.OpenCall) bool { return c.N == leader })
	for _, member := range tx.Messages.Unit(target, log.Count) {
		tx.Emit(events.MessageRemoved, events.Ref{ID: member.ID})
		eraseEvents(tx, member)
		// Removing the member before it may have changed this one.
		if e := tx.Messages.Entry(member.N); !e.Removed {
			removeMessage(tx, e)
		}
	}
	tx.AppendControl(core.Control{Kind: events.CommandRemove, N: leader})
}

func removeMessage(tx *core.EraseTx, e core.Entry) {
	text := tx.Messages.Original(e).Text
	tx.IDs.Put(e.ID, core.UsedID{N: e.N, Digest: digest.Blurred(tx.IDs.Need(e.ID).Digest)})
	tx.Blank(e)
	tx.DropStub(e.N)
	tx.ForgetLabels(e.N)
	tx.Slots.Drop(e.N)
	tx.Window.Forget(e.N, e.N)
	forgetInRuns(tx, e, text)
	removeCopies(tx, e.N)
}

// removeCopies erases the tool results that repeat a message, as a recall does.
func removeCopies(tx *core.EraseTx, n int) {
	copies, found := tx.Copies.Get(n)
	if !found {
		return
	}
	tx.Copies.Drop(n)
	for _, n := range copies {
		if result := tx.Messages.Entry(n); !result.Removed {
			removeUnit(tx, result)
		}
	}
}

// eraseEvents has the events erased that hold e's text. The latest event announces it.
func eraseEvents(tx *core.EraseTx, e core.Entry) {
	erasure := tx.Erasure()
	erasure.Messages = append(erasure.Messages, core.Erased{ID: e.ID, N: e.N, Condensed: e.N <= tx.Window.Condensed})
	tx.Sign(core.SignErased, e.N)
}
