package core

import (
	"encoding/json"
	"maps"
	"slices"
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
	// List enters the record in the list of records; Wipe takes it out.
	List bool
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
	Signs map[string]string `json:"signs,omitempty"`
}

// Empty says whether committing the change would do nothing.
func (c Change) Empty() bool {
	return !c.Wipe && len(c.Set)+len(c.Secrets)+len(c.Events)+len(c.Wake) == 0
}

// Change returns what the rules have changed. The edited heads get version,
// which must never have been used before.
func (s *State) Change(version string) (Change, error) {
	c := s.change
	c.Expect = map[string]string{epochKey: s.Epoch()}
	maps.Copy(c.Expect, s.change.Expect)
	for _, p := range s.edited {
		c.Expect[versionKey(p)] = string(s.stored[versionKey(p)])
		c.Set[versionKey(p)] = []byte(version)
		c.Set[headKey(p)] = encode(s.heads[p])
	}
	return c, s.err
}

// Expect makes the change depend on fields that have been fetched.
func (s *State) Expect(keys ...string) {
	for _, key := range keys {
		s.change.Expect[key] = s.Stored(key)
	}
}

// ExpectHead makes the change depend on a head, even if it is not edited.
func (s *State) ExpectHead(p Part) { s.Expect(versionKey(p)) }

// expectLast makes a fold depend on the last of the items that it has taken, if it took
// any. Items are written once, but a store that has gone back in time lacks the latest,
// or has others in their place.
func (s *State) expectLast(key func(int) string, before, after int) {
	if after > before {
		s.Expect(key(after))
	}
}

func (s *State) wake(p Part) {
	if !slices.Contains(s.change.Wake, p) {
		s.change.Wake = append(s.change.Wake, p)
	}
}

// setSecret stores a value that only tools may see; nil erases it.
func (s *State) setSecret(name string, value []byte, ttl time.Duration) {
	if s.change.Secrets == nil {
		s.change.Secrets = map[string][]byte{}
	}
	s.change.Secrets[name] = value
	s.change.SecretTTL = max(s.change.SecretTTL, ttl)
}

func (s *State) emit(kind string, data any) {
	s.change.Events = append(s.change.Events, NewEvent(s.Record, kind, s.Now, data))
}

// NewEvent returns an event that has no number yet.
func NewEvent(record, kind string, now time.Time, data any) Event {
	return Event{Event: events.Event{
		V: events.Version, Record: record, Type: kind, Time: now.UTC(), Data: CutData(encode(data), maxEventData),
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
		fields[longest] = encode(tokenizer.ClipBytes(text, len(text)/2))
		fields["truncated"] = encode(true)
		data = encode(fields)
	}
	return data
}
