package core

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/echo/echo/pkg/events"
)

// A Source returns a record's fields, nil for those that do not exist. The
// fields of one call are from one moment.
type Source func(keys []string) ([][]byte, error)

// State is one record as a rule sees it: what is stored, under what the rule
// has changed so far.
//
// Fields are fetched as they are needed, and so at different moments. That is
// sound because a commit checks the version of each head that it edits, and the
// epoch; every other field that a rule relies on is written once. A rule that relies
// on a field being absent must first edit the head of the stage that writes it. After
// a failed fetch reads give zero values, and Err reports the failure.
type State struct {
	Record string
	// Now is set by whoever runs a rule that changes the record.
	Now time.Time

	source  Source
	stored  map[string][]byte
	entries map[int]*entry
	err     error

	heads  map[Part]any
	edited []Part
	change Change
	// trace is Delivery.Trace, while a command is applied.
	trace string
}

// NewState returns a view of a record. It fetches the heads of parts, and the
// fields named by also, from one moment.
func NewState(record string, source Source, parts []Part, also ...string) *State {
	s := &State{Record: record, source: source, stored: map[string][]byte{}, entries: map[int]*entry{}}
	s.Reset()
	keys := append([]string{epochKey}, also...)
	for _, p := range parts {
		keys = append(keys, headKey(p), versionKey(p))
	}
	s.fetch(keys...)
	return s
}

// Reset drops all changes, so that a rule can be run again.
func (s *State) Reset() {
	if len(s.change.Set) > 0 {
		for n := range s.entries {
			if _, written := s.change.Set[entryKey(n)]; written {
				delete(s.entries, n)
			}
		}
	}
	s.heads, s.edited = map[Part]any{}, nil
	s.change = Change{Expect: map[string]string{}, Set: map[string][]byte{}}
}

// Err returns the first failure to read a field.
func (s *State) Err() error { return s.err }

// Epoch changes whenever text is erased from the record.
func (s *State) Epoch() string { return s.Stored(epochKey) }

// Stored returns a field that NewState was asked for, as it is stored.
func (s *State) Stored(key string) string { return string(s.stored[key]) }

// Outdated says whether a later view, which has all the heads, shows that the epoch or
// a head that this one has fetched has changed.
func (s *State) Outdated(later *State) bool {
	keys := []string{epochKey}
	for _, p := range ReadParts {
		keys = append(keys, versionKey(p))
	}
	return slices.ContainsFunc(keys, func(key string) bool {
		_, fetched := s.stored[key]
		return fetched && s.Stored(key) != later.Stored(key)
	})
}

func (s *State) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// fetch loads, in one call, those of keys that are not yet at hand.
func (s *State) fetch(keys ...string) {
	var wanted []string
	for _, key := range keys {
		_, loaded := s.stored[key]
		if _, written := s.change.Set[key]; !loaded && !written {
			wanted = append(wanted, key)
		}
	}
	if len(wanted) == 0 || s.err != nil {
		return
	}
	values, err := s.source(wanted)
	if err != nil {
		s.fail(err)
		return
	}
	for i, key := range wanted {
		s.stored[key] = values[i]
	}
}

// read decodes a field, and says whether it exists.
func read[T any](s *State, key string) (value T, ok bool) {
	data, written := s.change.Set[key]
	if !written {
		s.fetch(key)
		data = s.stored[key]
	}
	if data == nil {
		return value, false
	}
	if err := json.Unmarshal(data, &value); err != nil {
		s.fail(fmt.Errorf("record %s: field %s: %w", s.Record, key, err))
		return value, false
	}
	return value, true
}

// need decodes a field that must exist.
func need[T any](s *State, key string) T {
	value, ok := read[T](s, key)
	if !ok {
		s.fail(fmt.Errorf("record %s: field %s is missing", s.Record, key))
	}
	return value
}

func (s *State) write(key string, value any) { s.change.Set[key] = encode(value) }
func (s *State) drop(key string)             { s.change.Set[key] = nil }

// head returns a part's head. Changes to it are kept only after edit.
func head[T any](s *State, p Part) *T {
	if h, ok := s.heads[p]; ok {
		return h.(*T)
	}
	s.fetch(headKey(p), versionKey(p))
	h, _ := read[T](s, headKey(p))
	s.heads[p] = &h
	return &h
}

// edit returns a part's head for changing.
func edit[T any](s *State, p Part) *T {
	if !slices.Contains(s.edited, p) {
		s.edited = append(s.edited, p)
	}
	return head[T](s, p)
}

func (s *State) log() *logHead       { return head[logHead](s, PartLog) }
func (s *State) topic() *topicHead   { return head[topicHead](s, PartTopic) }
func (s *State) window() *windowHead { return head[windowHead](s, PartWindow) }

func (s *State) entry(n int) *entry {
	if e, ok := s.entries[n]; ok {
		return e
	}
	e := need[entry](s, entryKey(n))
	s.entries[n] = &e
	return &e
}

func (s *State) putEntry(e *entry) {
	s.entries[e.N] = e
	s.write(entryKey(e.N), e)
}

// original returns a message as it was sent, but for its tool context.
func (s *State) original(e *entry) events.Message {
	if e.More {
		return need[events.Message](s, bodyKey(e.N))
	}
	return events.Message{ID: e.ID, Role: e.Role, Author: e.Author, Time: e.Time, Text: e.Gist, Pinned: e.Pinned}
}

// unit returns the messages that stand or fall with e, up to position through.
func (s *State) unit(e *entry, through int) []*entry {
	if e.Unit == 0 {
		return []*entry{e}
	}
	results, _ := read[[]int](s, resultsKey(e.Unit))
	positions := append([]int{e.Unit}, slices.DeleteFunc(results, func(n int) bool { return n > through })...)
	return s.entriesAt(positions)
}

func (s *State) entriesAt(positions []int) []*entry {
	s.fetch(keysOf(entryKey, positions)...)
	all := make([]*entry, len(positions))
	for i, n := range positions {
		all[i] = s.entry(n)
	}
	return all
}
