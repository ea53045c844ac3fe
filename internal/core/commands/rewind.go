package commands

import (
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/runs"
	"github.com/echo/echo/pkg/events"
)

// rewind may name a removed message, which still has its place.
func rewind(tx *core.LogTx, id string) error {
	e, err := tx.Messages.Find(id)
	if err != nil {
		return err
	}
	if count := tx.Log.Count - e.N + 1; count > events.MaxRewound {
		return events.Errorf(events.CodeLimit, "message %q has %d after it; a rewind takes at most %d", id, count-1, events.MaxRewound)
	}
	rewindFrom(tx, e)
	return nil
}

func rewindFrom(tx *core.LogTx, e core.Entry) {
	inFlight := runs.Rewind(tx, e.N)
	tx.Rewind(e.N, inFlight)
	tx.Emit(events.RecordRewound, events.Rewound{ID: e.ID, N: e.N, Through: tx.Log.Count})
}
