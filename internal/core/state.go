package core

import (
	"fmt"
	"time"
)

// A Fetch returns a record's fields, nil for those that do not exist. The
// fields of one call are from one moment.
type Fetch func(keys []string) ([][]byte, error)

// State is a cache of one record's fields, and the change that a rule has made so far.
//
// The heads and the epoch come from one moment. Other fields are fetched as they are
// needed, and so later. That is sound for two reasons. Only an erasure takes a field
// away or rewrites a message, and it advances the epoch, which every commit checks. And
// a field that is added comes with a new version of its part's head, which a commit
// checks if it may write that part. So a rule may rely on a field being absent only in
// a part that it may write.
//
// The exceptions see to themselves: a page of the window knows its version, and a rewind's
// marks their control. A later stub or system prompt than the heads know is as good as theirs.
type State struct {
	Record string
	// Now is set by whoever runs a rule that changes the record.
	Now time.Time

	source  Fetch
	stored  map[string][]byte
	entries map[int]Entry
	err     error
	// assumed are the fields that were taken to be absent, and foreseen those that are likely to be read next time.
	assumed, foreseen []string

	// heads and change belong to the transaction that was begun last.
	heads  []openHead
	change Change
}

// NewState fetches the heads of parts, and the fields named by also, from one moment.
func NewState(record string, source Fetch, parts []Part, also ...string) *State {
	keys := append(headKeys(parts), also...)
	s := &State{Record: record, source: source, stored: make(map[string][]byte, len(keys)), entries: map[int]Entry{}}
	s.begin()
	s.fetch(keys)
	return s
}

func headKeys(parts []Part) []string {
	keys := append(make([]string, 0, 16), epochKey)
	for _, p := range parts {
		keys = append(keys, headKey(p), versionKey(p))
	}
	return keys
}

// AssumeState is NewState for a LogTx, with nothing fetched. It takes over the Heads of an earlier
// State, and takes some fields to be absent. Its change can be committed only if all that is true,
// and nothing else that a rule makes of it can be trusted.
func AssumeState(record string, source Fetch, heads map[string][]byte, absent []string) *State {
	s := &State{Record: record, source: source, stored: heads, entries: map[int]Entry{}, assumed: absent}
	for _, key := range absent {
		s.stored[key] = nil
	}
	s.begin()
	return s
}

// Heads returns the epoch and the heads of the LogParts, as they are once fields have been set.
func (s *State) Heads(set map[string][]byte) map[string][]byte {
	heads := map[string][]byte{}
	for _, key := range headKeys(LogParts) {
		value, written := set[key]
		if !written {
			value = s.stored[key]
		}
		heads[key] = value
	}
	return heads
}

// Foreseen returns the fields that a rule has said it is likely to read next time.
func (s *State) Foreseen() []string { return s.foreseen }

// begin drops all changes.
func (s *State) begin() {
	if len(s.change.Set) > 0 {
		for n := range s.entries {
			if _, written := s.change.Set[entryFields.key(n)]; written {
				delete(s.entries, n)
			}
		}
	}
	s.heads = nil
	s.change = Change{Expect: map[string]string{}, Set: map[string][]byte{}}
}

// Err returns the first failure to read a field.
func (s *State) Err() error { return s.err }

// Epoch changes whenever text is erased from the record.
func (s *State) Epoch() string { return s.Stored(epochKey) }

// Stored returns a field that NewState was asked for, as it is stored.
func (s *State) Stored(key string) string { return string(s.stored[key]) }

// Outdated says whether a later State, which has all the heads, shows that the epoch or
// one of this one's heads has changed.
func (s *State) Outdated(later *State) bool {
	keys := []string{epochKey}
	for _, p := range AllParts {
		keys = append(keys, versionKey(p))
	}
	for _, key := range keys {
		_, fetched := s.stored[key]
		if fetched && s.Stored(key) != later.Stored(key) {
			return true
		}
	}
	return false
}

func (s *State) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// fetch loads, in one call, those of keys that are not yet at hand.
func (s *State) fetch(keys []string) {
	wanted := make([]string, 0, len(keys))
	for _, key := range keys {
		_, loaded := s.stored[key]
		_, written := s.change.Set[key]
		if !loaded && !written {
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
		s.fetch([]string{key})
		data = s.stored[key]
	}
	if data == nil {
		return value, false
	}
	if err := Decode(data, &value); err != nil {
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

func (s *State) write(key string, value any) { s.change.Set[key] = Encode(value) }
