package core

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// Format is the version of a record's fields. Format 1 had no trails, and no field
// that named the format.
const Format = 2

// Untraced is what a record had when it left format 1: no trail leads from these
// messages to these events.
type Untraced struct {
	Messages int    `json:"messages"`
	Events   uint64 `json:"events"`
}

// Untraced says false for a record that never had format 1.
func (r Reader) Untraced() (Untraced, bool) { return read[Untraced](r.state, untracedKey) }

// NeedsUpgrade says whether the record has format 1.
func NeedsUpgrade(tx *EraseTx) bool {
	_, current := read[int](tx.state, formatKey)
	return !current && tx.Log.Exists()
}

// Upgrade brings a record of format 1, whose latest event is seq, to the current format.
func Upgrade(tx *EraseTx, seq uint64) {
	tx.state.write(formatKey, Format)
	tx.state.relist()
	tx.state.write(untracedKey, Untraced{Messages: tx.Log.Count, Events: seq})

	// Nothing says which message a line of the summary came from, or when the window
	// last changed.
	w := tx.Window
	if w.Text != "" {
		w.Sources = slices.Repeat([]int{w.AddSegment(0, w.Evicted)}, len(SummaryLines(w.Text)))
	}
	if w.Dropped {
		w.Dropped, w.LostLines, w.LostSegments = false, true, map[int]int{0: w.Evicted}
	}
	w.Changed, w.EvictedAt = w.Cursor, w.Cursor

	settings, defaults := tx.Log.Settings, events.DefaultSettings()
	settings.Compaction, settings.Cache = defaults.Compaction, defaults.Cache
	openTrails(tx, Place{Seq: seq + 1})
	takeStockOfRemoved(tx)
}

// openTrails notes that the label and the run go on into the events from next on.
func openTrails(tx *EraseTx, next Place) {
	signs := map[string]Sign{}
	for _, n := range tx.Topic.Current().Sources() {
		signs[TrailKey(tx.Log.Base, n)] += SignLabel
	}
	if run := tx.Agent.Run; run != nil {
		signs[TrailKey(tx.Log.Base, run.N)] += SignRun
	}
	trails := Trails{}
	trails.Add(Note{Signs: signs}, next)
	for key, trail := range trails {
		tx.Prefetch([]string{key})
		tx.state.change.Set[key] = []byte(tx.state.Stored(key) + trail)
	}
}

// takeStockOfRemoved counts the removed messages, and erases the stubs that format 1 could leave of them.
func takeStockOfRemoved(tx *EraseTx) {
	removed := map[int]bool{}
	controls, all := controlFields.table(tx.state), Range(1, tx.Log.Controls)
	tx.Prefetch(controls.Keys(all...))
	for _, k := range all {
		c := controls.Need(k)
		if c.Kind != events.CommandRemove {
			continue
		}
		for _, e := range tx.Messages.Unit(tx.Messages.Entry(c.N), tx.Log.Count) {
			if e.Removed {
				removed[e.N] = true
				tx.DropStub(e.N)
			}
		}
	}
	tx.Log.Removed = len(removed)
}

// NoteOfFormat1 returns the note of an event that format 1 left in an outbox.
func NoteOfFormat1(e events.Event) Note {
	switch e.Type {
	case events.RecordDeleted:
		return Note{Erasure: &Erasure{All: true}}
	case events.MessageRemoved, events.MessageRedacted:
		removed, _ := events.DataOf[events.Ref](e) // Echo wrote it
		return Note{Erasure: &Erasure{Messages: []Erased{{ID: removed.ID}}}}
	}
	return Note{}
}
