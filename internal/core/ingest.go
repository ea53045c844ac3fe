package core

import (
	"errors"
	"slices"
	"time"

	"github.com/echo/echo/pkg/events"
)

// logHead is the head of the log. It is ahead of the other parts, so a read
// takes the settings and the pins from here.
type logHead struct {
	tombstone
	// Settings is nil until the record's first command.
	Settings *events.Settings `json:"settings,omitempty"`
	Count    int              `json:"count,omitempty"`
	Controls int              `json:"controls,omitempty"`
	// User is the latest user message.
	User int `json:"user,omitempty"`
	// Pinned has the leaders of the system and pinned units.
	Pinned []int `json:"pinned,omitempty"`
	// Calls are those that have no result, oldest first.
	Calls   []openCall `json:"calls,omitempty"`
	Tokens  int        `json:"tokens,omitempty"`
	Updated time.Time  `json:"updated,omitzero"`
}

// tombstone is what outlives a delete.
type tombstone struct {
	Marks map[int]mark `json:"marks,omitempty"`
	// Base is the position at the last delete.
	Base int `json:"base,omitempty"`
	// Deletes are the ids of the latest deletes, so that one sent again does not
	// erase what came after it.
	Deletes []string `json:"deletes,omitempty"`
}

func (log *logHead) position() int { return log.Base + log.Count + log.Controls }

// Delivery is a command and how it arrived.
type Delivery struct {
	// Command is valid, and its raw messages are expanded.
	Command events.Command
	Origin  Origin
	// Request is repeated on the command's events.
	Request string
	// Trace is the W3C traceparent of the command, kept for a run that it requests.
	Trace string
	// Defaults are the settings of a record that this command creates.
	Defaults events.Settings
	// StoreIsBehind says that the stream has events of commits that the store has lost.
	StoreIsBehind bool
}

// IDKeys returns the fields that say whether a command's ids were used before.
func IDKeys(c events.Command) []string {
	var keys []string
	add := func(id string) {
		if id != "" {
			keys = append(keys, idKey(id))
		}
	}
	add(c.ID)
	add(c.Target)
	for _, m := range c.Messages {
		add(m.ID)
	}
	return keys
}

// Apply takes a command into the record. Messages may be applied one after another
// to one State. After an error all changes are dropped, those of earlier commands
// too, and the caller passes the error to Reject.
func (s *State) Apply(d Delivery) *events.Error {
	log := edit[logHead](s, PartLog)
	log.take(d.Origin)
	s.trace = d.Trace
	before, earlier := log.position(), len(s.change.Events)
	repeated, err := s.apply(d)
	if err != nil {
		s.Reset()
		if refusal, ok := errors.AsType[*events.Error](err); ok {
			return refusal
		}
		return events.Errorf(events.CodeInternal, "%v", err)
	}
	position := repeated
	if log.position() != before {
		position = log.position()
	} else if repeated != 0 && repeated <= log.Base+s.window().position() {
		position = 0
	}
	stamp(s.change.Events[earlier:], d.Request, position)
	return nil
}

// Reject ends a command in command.rejected.
func (s *State) Reject(d Delivery, cause *events.Error) {
	edit[logHead](s, PartLog).take(d.Origin)
	s.emit(events.CommandRejected, events.Rejected{ID: d.Command.ID, Code: cause.Code, Error: cause.Message})
	stamp(s.change.Events, d.Request, 0)
	for _, m := range append([]events.Message{d.Command.Message}, d.Command.Messages...) {
		if m.ID != "" && !s.Has(m.ID) {
			s.write(rejectedKey(m.ID), true)
		}
	}
}

// stamp lets whoever sent a request tell its events from the record's others.
func stamp(own []Event, request string, position int) {
	for i := range own {
		if e := &own[i]; request != "" {
			e.Request, e.Position, e.Last = request, position, i == len(own)-1
		}
	}
}

// apply returns the latest position of anything that the command repeats.
func (s *State) apply(d Delivery) (repeated int, err error) {
	c, log := d.Command, s.log()
	if c.Kind() == events.CommandDelete {
		return 0, s.deleteAs(c)
	}
	if log.Settings == nil {
		s.change.List = true
		s.write(formatKey, Format)
		s.configure(d.Defaults)
	}
	log.Updated = s.Now
	if c.Kind() == events.CommandMessage {
		return s.addAll([]events.Message{c.Message})
	}
	c.ToolContext, c.Value = nil, nil // a digest would let a short secret be guessed
	digest := digestOf(c)
	if used, found, err := s.repeats(c.ID, digest); found {
		return used.Position, err
	}
	if repeated, err = s.execute(d); err == nil && c.ID != "" {
		s.write(idKey(c.ID), usedID{Position: log.position(), Digest: digest})
	}
	return repeated, err
}

func (s *State) execute(d Delivery) (repeated int, err error) {
	c := d.Command
	switch c.Type {
	case events.CommandBatch:
		if c.ID != "" && slices.ContainsFunc(c.Messages, func(m events.Message) bool { return m.ID == c.ID }) {
			return 0, events.Errorf(events.CodeIDConflict, "id %q names both the batch and a message in it", c.ID)
		}
		return s.addAll(c.Messages)
	case events.CommandConfigure:
		s.configure(s.log().Settings.With(*c.Options))
		s.emit(events.RecordConfigured, events.Configured{Options: *s.log().Settings})
		return 0, nil
	case events.CommandAnswer:
		return 0, s.answer(c)
	case events.CommandCancel:
		s.emit(events.CancelAccepted, struct{}{})
		s.cancel()
		return 0, nil
	case events.CommandRemove:
		return 0, s.removeByID(c.Target, d.StoreIsBehind)
	}
	target, err := s.find(c.Target)
	switch {
	case err != nil:
		return 0, err
	case target.Removed:
		return 0, events.Errorf(events.CodeNotFound, "message %q was removed", c.Target)
	case c.Type == events.CommandUnpin:
		return 0, s.unpin(target)
	case c.Type == events.CommandRestore:
		return 0, s.pin(target, events.MessageRestored)
	default:
		return 0, s.pin(target, events.MessagePinned)
	}
}

// repeats looks for an earlier use of id. It emits message.duplicate for the
// same content, and returns an error for other content.
func (s *State) repeats(id, digest string) (used usedID, found bool, err error) {
	if id == "" {
		return used, false, nil
	}
	if used, found = read[usedID](s, idKey(id)); !found {
		return used, false, nil
	}
	if !sameDigest(digest, used.Digest) {
		return used, true, events.Errorf(events.CodeIDConflict, "id %q was used before, for other content", id)
	}
	s.emit(events.MessageDuplicate, events.Ref{ID: id})
	return used, true, nil
}

func (s *State) find(id string) (*entry, error) {
	used, _ := read[usedID](s, idKey(id))
	if used.N == 0 {
		return nil, events.Errorf(events.CodeNotFound, "record %s has no message %.140q", s.Record, id)
	}
	return s.entry(used.N), nil
}

func (s *State) appendControl(c control) {
	log := s.log()
	log.Controls++
	c.After = log.Count
	s.write(controlKey(log.Controls), c)
	s.wake(PartTopic)
}

func (s *State) configure(settings events.Settings) {
	s.log().Settings = &settings
	s.appendControl(control{Kind: events.CommandConfigure, Settings: &settings})
}

// pin serves restore too: the two differ only in their event.
func (s *State) pin(e *entry, event string) error {
	if err := s.hold(e.leader()); err != nil {
		return err
	}
	s.appendControl(control{Kind: events.CommandPin, N: e.leader()})
	s.emitForUnit(e, event)
	return nil
}

func (s *State) hold(leader int) error {
	log := s.log()
	if slices.Contains(log.Pinned, leader) {
		return nil
	}
	if len(log.Pinned) >= events.MaxPinned {
		return events.Errorf(events.CodeLimit,
			"the record has %d pinned and system messages, which is the limit; unpin or remove one", events.MaxPinned)
	}
	log.Pinned = append(log.Pinned, leader)
	return nil
}

func (s *State) unpin(e *entry) error {
	if e.Role == events.RoleSystem {
		return events.Errorf(events.CodeInvalid, "message %q is a system message, which always stays; remove it instead", e.ID)
	}
	log := s.log()
	log.Pinned = without(log.Pinned, e.leader())
	s.appendControl(control{Kind: events.CommandUnpin, N: e.leader()})
	s.emitForUnit(e, events.MessageUnpinned)
	return nil
}

func (s *State) emitForUnit(e *entry, event string) {
	for _, member := range s.unit(e, s.log().Count) {
		s.emit(event, events.Ref{ID: member.ID})
	}
}

func without(positions []int, n int) []int {
	return slices.DeleteFunc(positions, func(p int) bool { return p == n })
}
