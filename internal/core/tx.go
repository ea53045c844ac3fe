package core

import (
	"slices"
	"time"

	"github.com/echo/echo/pkg/events"
)

// A Reader is what every kind of access has.
type Reader struct{ state *State }

// Record returns the record's id.
func (r Reader) Record() string { return r.state.Record }

// Err returns the first failure to read a field.
func (r Reader) Err() error { return r.state.err }

// Epoch changes whenever text is erased from the record.
func (r Reader) Epoch() string { return r.state.Epoch() }

// Prefetch loads fields with one call to the store.
func (r Reader) Prefetch(keys ...[]string) { r.state.fetch(slices.Concat(keys...)) }

// Foresee names fields that the rule is likely to read the next time that it runs on this record.
// They may then come with the heads.
func (r Reader) Foresee(keys []string) { r.state.foreseen = keys }

// A Tx is what every kind of transaction has. It cannot write a field.
type Tx struct {
	Reader
	log *LogHead
}

// Now is the time of the change.
func (tx Tx) Now() time.Time { return tx.state.Now }

// Emit adds an event to the change.
func (tx Tx) Emit(kind string, data any) {
	change := &tx.state.change
	change.Events = append(change.Events, NewEvent(tx.Record(), kind, tx.Now(), data))
}

// Wake tells a stage that it has work.
func (tx Tx) Wake(p Part) {
	change := &tx.state.change
	if !slices.Contains(change.Wake, p) {
		change.Wake = append(change.Wake, p)
	}
}

// Expect makes the change depend on fields that have been read.
func (tx Tx) Expect(keys []string) { tx.state.Expect(keys...) }

// Emitted counts the events so far.
func (tx *LogTx) Emitted() int { return len(tx.state.change.Events) }

// Stamp lets whoever sent a request tell its events, those after the first so many, from
// the record's others. The request has settled once the archive stage has reached progress.
func (tx *LogTx) Stamp(after int, request string, progress int) {
	if request == "" {
		return
	}
	own := tx.state.change.Events[after:]
	for i := range own {
		own[i].Request, own[i].Position = request, progress
		own[i].Last = i == len(own)-1
	}
}

// SecretLife is how long secrets outlast the last one set, should their run never end.
const SecretLife = 24 * time.Hour

// SetSecret stores a value that only tools may see. A nil value erases it.
func (tx *LogTx) SetSecret(name string, value []byte) {
	change := &tx.state.change
	if change.Secrets == nil {
		change.Secrets = map[string][]byte{}
	}
	change.Secrets[name] = value
	if value != nil {
		change.SecretTTL = SecretLife
	}
}

// Create gives a new record its first settings.
func (tx *LogTx) Create(settings events.Settings) {
	tx.state.write(formatKey, Format)
	tx.Configure(settings)
}
