package core

import (
	"bytes"
	"fmt"
	"testing"
)

// An openHead is a head that a transaction has decoded.
type openHead struct {
	part     Part
	writable bool
	// value points to the transaction's own copy.
	value any
	// asStored decodes the head again.
	asStored func() any
	// was is the card of a writable head, as it is stored.
	was card
}

// decodeHead refuses a head that NewState did not fetch, since it would come from
// another moment than the others.
func decodeHead[T any](s *State, p Part) T {
	if _, fetched := s.stored[headKey(p)]; !fetched {
		s.fail(fmt.Errorf("record %s: the head of its %s was not loaded", s.Record, p))
	}
	head, _ := read[T](s, headKey(p))
	return head
}

// writeHead opens a head whose changes are committed.
func writeHead[T any](s *State, p Part) *T {
	head := decodeHead[T](s, p)
	s.heads = append(s.heads, openHead{part: p, writable: true, value: &head, was: cardOf(&head)})
	return &head
}

// readHead opens a head that must not change.
func readHead[T any](s *State, p Part, into *T) {
	*into = decodeHead[T](s, p)
	s.heads = append(s.heads, openHead{part: p, value: into, asStored: func() any { return decodeHead[T](s, p) }})
}

// changedHeads returns the encoded heads that differ from what is stored.
func (s *State) changedHeads() (map[Part][]byte, error) {
	changed := map[Part][]byte{}
	for _, h := range s.heads {
		if !h.writable && !testing.Testing() {
			continue // it is never committed, so only a test needs to hear of a change
		}
		data, stored := Encode(h.value), s.stored[headKey(h.part)]
		stillAbsent := stored == nil && string(data) == "{}"
		if stillAbsent || bytes.Equal(data, stored) {
			continue
		}
		if h.writable {
			changed[h.part] = data
		} else if !bytes.Equal(data, Encode(h.asStored())) { // an older release may have written it otherwise
			return nil, fmt.Errorf("record %s: a rule changed the head of its %s, which it may only read", s.Record, h.part)
		}
	}
	return changed, nil
}
