package core

import (
	"strconv"

	"github.com/echo/echo/pkg/events"
)

// An Erasure says what must leave the stream before the event that carries it is
// published. Whoever sees that event thus knows that the text is gone.
type Erasure struct {
	// All takes every earlier event of the record.
	All bool `json:"all,omitempty"`
	// Base is the log's, which tells whether the record was deleted afterwards.
	Base     int      `json:"base,omitempty"`
	Messages []Erased `json:"messages,omitempty"`
	// Run is the position of a request whose run has lost a step.
	Run int `json:"run,omitempty"`
}

// Erased is a message that has lost its text.
type Erased struct {
	ID string `json:"id"`
	// N is 0 in an erasure that format 1 left in an outbox.
	N int `json:"n"`
	// Condensed says that a model may have worked it into a summary.
	Condensed bool `json:"condensed,omitempty"`
}

// Keys returns the fields that tell which events the erasure takes. They must be from
// one moment, at which all events before the erasure had left the outbox.
func (e Erasure) Keys() []string {
	keys := []string{LostKey, untracedKey, TrailKey(e.Base, e.Run)}
	for _, m := range e.Messages {
		keys = append(keys, TrailKey(e.Base, m.N))
	}
	return keys
}

// Erasure returns that of this change, which must have an event. It goes with the
// first, so that all is erased before anything is announced.
func (tx *EraseTx) Erasure() *Erasure {
	note := &tx.state.change.Events[0].Note
	if note.Erasure == nil {
		note.Erasure = &Erasure{Base: tx.Log.Base}
		tx.Overdraw()
	}
	return note.Erasure
}

// Overdraw has a full store take the change all the same.
func (tx *EraseTx) Overdraw() { tx.state.change.Overdraw = true }

// AdvanceEpoch makes every commit fail that began before this one, so that nothing
// made from erased text can land. The epoch becomes greater than floor too.
func (tx *EraseTx) AdvanceEpoch(floor uint64) {
	epoch, _ := strconv.ParseUint(tx.Epoch(), 10, 64) // absent is 0
	tx.state.write(epochKey, max(epoch, floor)+1)
}

// Blank leaves of a message only its place in the log.
func (tx *EraseTx) Blank(e Entry) {
	continued := tx.Messages.Original(e).Continues
	tx.Log.Tokens -= e.HistoryTokens()
	tx.Log.Removed++
	if thread := &tx.Log.Thread; e.Link != "" {
		thread.Removed = last(append(thread.Removed, e.N), keptRemovals)
	}
	bodyFields.writable(tx.state).Drop(e.N)
	tx.Messages.put(Entry{
		ID: e.ID, N: e.N, Role: e.Role, Turn: e.Turn, Unit: e.Unit, Rewind: e.Rewind, Removed: true, Continued: continued,
		Traits: Traits{Link: e.Link}, // or the proxy would store it again with the client's next request
	})
}

// Redact gives a piece of tool traffic other content, and returns its new entry.
func (tx *EraseTx) Redact(e Entry, m events.Message) Entry {
	after := newEntry(m, e.N)
	after.Turn, after.Unit, after.Call, after.Traits = e.Turn, e.Unit, e.Call, e.Traits
	after.Rewind = e.Rewind
	tx.Log.Tokens += after.HistoryTokens() - e.HistoryTokens()
	bodyFields.writable(tx.state).Put(e.N, m)
	tx.Messages.put(after)
	return after
}

// DropStub deletes a message's stub, if it has one.
func (tx *EraseTx) DropStub(n int) {
	if stub, ok := tx.Stubs.Get(n); ok {
		tx.Archives.Drop(stub.ArchiveID)
		tx.Stubs.Drop(n)
	}
}

// keptDeletes is how many ids of deletes a record remembers.
const keptDeletes = 16

// Wipe deletes the record, but for what is Lasting. Of the changes so far only the
// events stay. From here on the transaction has the log's head alone.
func (tx *EraseTx) Wipe() {
	log, change := tx.Log, &tx.state.change
	*log = LogHead{Lasting: Lasting{Taken: log.Taken, Base: log.Progress(), Deletes: last(log.Deletes, keptDeletes)}}
	tx.state.heads = tx.state.heads[:1] // BeginLog opened it first
	clear(change.Set)
	change.Wake, change.Secrets = nil, nil
	for i := range change.Events {
		change.Events[i].Note = Note{}
	}
	change.Wipe = true
	tx.Overdraw()
	tx.AdvanceEpoch(0)
	tx.Emit(events.RecordDeleted, struct{}{})
	change.Events[len(change.Events)-1].Note.Erasure = &Erasure{All: true}
}
