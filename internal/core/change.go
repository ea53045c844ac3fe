package core

import (
	"encoding/json"
	"maps"
	"time"

	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// A Change is what a rule decided. A store applies all of it or none.
type Change struct {
	// Expect has the values that fields must still hold; "" is absent.
	Expect map[string]string
	// Wipe erases the record's fields and secrets before Set is applied.
	Wipe bool
	// Set writes fields; a nil value deletes one.
	Set map[string][]byte
	// Secrets are set and deleted likewise, but kept apart, and all expire
	// SecretTTL after the last one was set.
	Secrets   map[string][]byte
	SecretTTL time.Duration
	// Events get their numbers from the store.
	Events []Event
	// Wake names the stages that now have work.
	Wake []Part
	// Listing is what the lists of records are to learn.
	Listing Listing
	// Overdraw has a full store take the change all the same.
	Overdraw bool
}

// An Event is one for the outbox, with a note that is not published.
type Event struct {
	events.Event
	Note Note
}

// A Note tells whoever publishes an event what else to do.
type Note struct {
	// Erasure is carried out before the event is published.
	Erasure *Erasure `json:"erasure,omitempty"`
	// Signs are appended afterwards, each to the trail that its key names.
	Signs map[string]Sign `json:"signs,omitempty"`
}

// Empty says whether committing the change would do nothing.
func (c Change) Empty() bool {
	return !c.Wipe && len(c.Set)+len(c.Secrets)+len(c.Events)+len(c.Wake) == 0
}

// Change returns what the latest transaction has changed. The version must never have
// been used before.
//
// The commit will fail if the epoch has changed, or any head that the transaction may
// write. The first of those heads gets the new version even if it is unchanged, so that
// a commit which is sent twice fails the second time.
func (s *State) Change(version string) (Change, error) {
	if s.err != nil {
		return Change{}, s.err
	}
	heads, err := s.changedHeads()
	if err != nil {
		return Change{}, err
	}
	c := s.change
	c.Set, c.Expect = maps.Clone(c.Set), maps.Clone(c.Expect)
	c.Expect[epochKey] = s.Epoch()
	for _, key := range s.assumed {
		c.Expect[key] = ""
	}
	for part, data := range heads {
		c.Set[headKey(part)] = data
	}
	if c.Empty() {
		return c, nil
	}
	c.Listing = s.listing()
	for i, h := range s.heads {
		if h.writable {
			c.Expect[versionKey(h.part)] = s.Stored(versionKey(h.part))
		}
		own := i == 0 // each Begin opens its own part first
		if own || heads[h.part] != nil {
			c.Set[versionKey(h.part)] = []byte(version)
		}
	}
	return c, nil
}

// Expect makes the change depend on fields that have been fetched.
func (s *State) Expect(keys ...string) {
	for _, key := range keys {
		s.change.Expect[key] = s.Stored(key)
	}
}

// ExpectHead makes the change depend on a head, even if the change is empty.
func (s *State) ExpectHead(p Part) { s.Expect(versionKey(p)) }

// NewEvent returns an event that has no number yet.
func NewEvent(record, kind string, now time.Time, data any) Event {
	return Event{Event: events.Event{
		V: events.Version, Record: record, Type: kind, Time: now.UTC(), Data: CutData(Encode(data), maxEventData),
	}}
}

// maxEventData leaves room in a NATS message of 1 MiB for the envelope and the
// headers.
const maxEventData = 1<<20 - 8<<10

// shortField is too short to be worth cutting, and longer than any id.
const shortField = 256

// CutData halves the longest field of an event's data until that has at most limit
// bytes or only short fields, and marks it. A field that is not a string becomes one,
// holding the start of its JSON.
func CutData(data json.RawMessage, limit int) json.RawMessage {
	var fields map[string]json.RawMessage
	for len(data) > limit && json.Unmarshal(data, &fields) == nil {
		longest := ""
		for name, value := range fields {
			if len(value) > len(fields[longest]) {
				longest = name
			}
		}
		if len(fields[longest]) <= shortField {
			break
		}
		var text string
		if json.Unmarshal(fields[longest], &text) != nil {
			text = string(fields[longest])
		}
		fields[longest] = Encode(tokenizer.ClipBytes(text, len(text)/2))
		fields["truncated"] = Encode(true)
		data = Encode(fields)
	}
	return data
}
