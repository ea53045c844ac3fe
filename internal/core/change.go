package core

import (
	"encoding/json"
	"slices"
	"time"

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
	Events []events.Event
	// Wake names the stages that now have work.
	Wake []Part
	// List enters the record in the list of records; Wipe takes it out.
	List bool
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
	for _, p := range s.edited {
		c.Expect[versionKey(p)] = string(s.stored[versionKey(p)])
		c.Set[versionKey(p)] = []byte(version)
		c.Set[headKey(p)] = encode(s.heads[p])
	}
	return c, s.err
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
	s.change.Events = append(s.change.Events, events.Event{
		V: events.Version, Record: s.Record, Type: kind, Time: s.Now, Data: fitEvent(encode(data)),
	})
}

// maxEventData leaves room in a NATS message of 1 MiB for the envelope and the
// headers. An event over that size would block the record's outbox for good.
const maxEventData = 1<<20 - 8<<10

// fitEvent halves the longest field until the data fits, and marks it. A field
// that is not a string becomes one, holding the start of its JSON.
func fitEvent(data json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	for len(data) > maxEventData && json.Unmarshal(data, &fields) == nil {
		longest := ""
		for name, value := range fields {
			if len(value) > len(fields[longest]) {
				longest = name
			}
		}
		var text string
		if json.Unmarshal(fields[longest], &text) != nil {
			text = string(fields[longest])
		}
		fields[longest] = encode(ClipBytes(text, len(text)/2))
		fields["truncated"] = encode(true)
		data = encode(fields)
	}
	return data
}
