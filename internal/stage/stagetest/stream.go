// Package stagetest has a stream of events in memory, for tests of the stages.
package stagetest

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/pkg/events"
)

// A Stream is a stage.Stream, and the Publish of a stage.Outlet. Unlike JetStream it
// knows no duplicate by its id, so a publisher cannot lean on that. The zero value is
// ready to use.
type Stream struct {
	// MaxBytes, if set, bounds an event.
	MaxBytes int
	// Heard, if set, is given each event once it is stored, as a subscriber would be.
	Heard func(events.Event)

	mu     sync.Mutex
	kept   []stage.Published
	offset uint64
}

// Kept returns the events that a replay would give.
func (s *Stream) Kept() (all []events.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.kept {
		all = append(all, e.Event)
	}
	return all
}

// Recreate empties the stream, which then counts from 1 again.
func (s *Stream) Recreate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept, s.offset = nil, 0
}

// Publish implements stage.Outlet.
func (s *Stream) Publish(_ context.Context, all []stage.Outgoing, after uint64) ([]uint64, error) {
	return OneByOne(all, after, s.PublishOne)
}

// OneByOne is a stage.Outlet's Publish, made of one for a single event.
func OneByOne(all []stage.Outgoing, after uint64, publish func(stage.Outgoing, uint64) (uint64, error)) (offsets []uint64, err error) {
	for _, e := range all {
		if after, err = publish(e, after); err != nil {
			break
		}
		offsets = append(offsets, after)
	}
	return offsets, err
}

// PublishOne stores an event if the record's latest is at the offset after.
func (s *Stream) PublishOne(e stage.Outgoing, after uint64) (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.MaxBytes > 0 && len(e.JSON) > s.MaxBytes {
		return 0, stage.ErrTooLarge
	}
	if s.last(e.Record).Offset != after {
		return 0, stage.ErrOvertaken
	}
	s.offset++
	s.kept = append(s.kept, stage.Published{Event: e.Event(), ID: e.ID, Offset: s.offset, Stored: time.Now()})
	if s.Heard != nil {
		s.Heard(e.Event())
	}
	return s.offset, nil
}

func (s *Stream) last(record string) stage.Published {
	for _, e := range slices.Backward(s.kept) {
		if e.Record == record {
			return e
		}
	}
	return stage.Published{}
}

func (s *Stream) first(matches func(stage.Published) bool) stage.Published {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.IndexFunc(s.kept, matches); at >= 0 {
		return s.kept[at]
	}
	return stage.Published{}
}

func (s *Stream) erase(matches func(stage.Published) bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = slices.DeleteFunc(s.kept, matches)
	return nil
}

func is(e stage.Published, record, kind string) bool {
	return e.Record == record && (kind == "" || e.Type == kind)
}

// Last implements stage.Stream.
func (s *Stream) Last(_ context.Context, record string) (stage.Published, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last(record), nil
}

// Next implements stage.Stream.
func (s *Stream) Next(_ context.Context, record, kind string, offset uint64) (stage.Published, error) {
	return s.first(func(e stage.Published) bool { return is(e, record, kind) && e.Offset >= offset }), nil
}

// Seek implements stage.Stream.
func (s *Stream) Seek(_ context.Context, record string, seq uint64) (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range slices.Backward(s.kept) {
		if e.Record == record && e.Seq < seq {
			return e.Offset + 1, nil
		}
	}
	return 1, nil
}

// Delete implements stage.Stream.
func (s *Stream) Delete(_ context.Context, offset uint64) error {
	return s.erase(func(e stage.Published) bool { return e.Offset == offset })
}

// Purge implements stage.Stream.
func (s *Stream) Purge(_ context.Context, record, kind string, before uint64) error {
	return s.erase(func(e stage.Published) bool { return is(e, record, kind) && e.Offset < before })
}

// PurgeRejected implements stage.Stream. No payloads are kept here.
func (*Stream) PurgeRejected(context.Context, string) error { return nil }
