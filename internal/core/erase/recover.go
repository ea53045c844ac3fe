package erase

import "github.com/echo/echo/internal/core"

// A Loss is what the stream knows of commits that the store has lost.
type Loss struct {
	// Through is the number of their last event.
	Through uint64
	// Removed has the ids of the messages that they removed.
	Removed []string
	// Deleted says that they deleted the record, and Resumed that the store has taken
	// messages or options for it since. Newer is then the position of the first such
	// message, 0 if there is none.
	Deleted, Resumed bool
	Newer            int
}

// Recover erases again what lost commits had erased. A second call erases nothing.
func Recover(tx *core.EraseTx, loss Loss) {
	if loss.Deleted && !loss.Resumed && tx.Log.Exists() {
		Delete(tx)
		for _, id := range loss.Removed {
			retire(tx, id)
		}
	} else {
		if loss.Deleted && loss.Resumed {
			removeOlder(tx, loss.Newer)
		}
		for _, id := range loss.Removed {
			removeAgain(tx, id)
		}
	}
	// Each lost epoch came with an event. So this one is new, and no search index
	// that was built from lost messages is taken for current.
	tx.AdvanceEpoch(loss.Through)
	tx.Overdraw()
}

// removeOlder does for the messages before Loss.Newer what a delete would: it erases
// them, frees their ids, and has the proxy store their conversation again.
func removeOlder(tx *core.EraseTx, newer int) {
	last := tx.Log.Count
	if newer != 0 {
		last = min(last, newer-1)
	}
	for _, e := range tx.Messages.Entries(core.Range(1, last)) {
		if !tx.Messages.Entry(e.N).Removed { // as it is by now, with an earlier member of its unit
			removeUnit(tx, e)
		}
		if tx.Messages.Position(e.ID) == e.N {
			tx.IDs.Drop(e.ID)
		}
	}
	if thread := &tx.Log.Thread; thread.Position(1) <= last {
		*thread = core.Thread{Usage: thread.Usage}
	}
}

func removeAgain(tx *core.EraseTx, id string) {
	target, err := tx.Messages.Find(id)
	if err != nil {
		retireLost(tx, id)
	} else if !target.Removed {
		removeUnit(tx, target)
	}
}

// retireLost retires the id of a removed message that the store has lost. One that was
// only rejected stays free, for the mended message.
func retireLost(tx *core.EraseTx, id string) {
	_, used := tx.IDs.Get(id)
	_, rejected := tx.Rejected.Get(id)
	if !used && !rejected {
		retire(tx, id)
	}
}

// retire makes any command under an id a duplicate, so that a retry cannot bring back
// erased text.
func retire(tx *core.EraseTx, id string) { tx.IDs.Put(id, core.UsedID{}) }
