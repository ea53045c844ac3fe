package stage

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

// An outbox holds each event as a payload, which is
//
//	<commit> <type> <the event's JSON, with seq 0> NEWLINE <its note's JSON>
//
// The event's number follows from its place in the outbox. Format 1 wrote neither
// the newline nor a note.

func payloads(commit string, all []core.Event) [][]byte {
	out := make([][]byte, len(all))
	for i, e := range all {
		out[i] = slices.Concat([]byte(commit+" "+e.Type+" "), core.Encode(&e.Event), []byte("\n"), core.Encode(&e.Note))
	}
	return out
}

// Outgoing is a numbered event.
type Outgoing struct {
	Record string
	Seq    uint64
	Type   string
	// ID is the same each time that this event is published, and differs from
	// that of an event of the same number in a store that has gone back in time.
	ID   string
	JSON []byte

	commit string
	note   core.Note
}

func outgoing(record string, seq uint64, payload []byte) (Outgoing, error) {
	commit, rest, _ := bytes.Cut(payload, []byte(" "))
	kind, rest, _ := bytes.Cut(rest, []byte(" "))
	data, note, noted := bytes.Cut(rest, []byte("\n"))
	number := strconv.FormatUint(seq, 10)
	e := Outgoing{
		Record: record, Seq: seq, Type: string(kind), ID: record + ":" + number + ":" + string(commit), commit: string(commit),
		JSON: bytes.Replace(data, []byte(`"seq":0`), []byte(`"seq":`+number), 1),
	}
	if !noted {
		e.note = core.NoteOfFormat1(e.Event())
	} else if err := core.Decode(note, &e.note); err != nil {
		return e, fmt.Errorf("record %s: event %d in the outbox: %w", record, seq, err)
	}
	return e, nil
}

// Event decodes the event.
func (e Outgoing) Event() (event events.Event) {
	_ = json.Unmarshal(e.JSON, &event) // Echo wrote it
	return event
}

// halved returns the event with about half of its data, unless nothing can be cut.
func (e Outgoing) halved() (_ Outgoing, cut bool) {
	event := e.Event()
	before := len(event.Data)
	event.Data = core.CutData(event.Data, before/2)
	e.JSON, _ = events.Marshal(event) // it was JSON a moment ago
	return e, len(event.Data) < before
}

// eventAt returns one of the events at the front of a record's outbox.
func eventAt(f store.Front, record string, i int) (Outgoing, error) {
	return outgoing(record, f.Published.Seq+uint64(i)+1, f.Payloads[i])
}

// eventsOf returns all of them.
func eventsOf(f store.Front, record string) ([]Outgoing, error) {
	all := make([]Outgoing, len(f.Payloads))
	for i := range all {
		e, err := eventAt(f, record, i)
		if err != nil {
			return nil, err
		}
		all[i] = e
	}
	return all, nil
}

// frontHas says whether an event is one of the front's.
func frontHas(f store.Front, record string, seq uint64, id string) bool {
	at := seq - f.Published.Seq - 1
	if at >= uint64(len(f.Payloads)) {
		return false
	}
	own, err := eventAt(f, record, int(at))
	return err == nil && own.ID == id
}

// extendTrim extends a trim by the next event, which is in the stream at offset.
func extendTrim(t *store.Trim, e Outgoing, offset uint64) {
	if t.Count == 0 {
		t.From, t.Trails = e.Seq-1, core.Trails{}
	}
	t.Count, t.Commit, t.To = t.Count+1, e.commit, core.Place{Seq: e.Seq, Offset: offset}
	t.Trails.Add(e.note, t.To)
}
