package stage

import (
	"context"
	"errors"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

// Errors of an event that was refused. Any other error is an outage, and the event
// may or may not have been stored.
var (
	ErrOvertaken = errors.New("the record's latest event is not the expected one")
	ErrTooLarge  = errors.New("the event is larger than the stream takes")
)

// An Outlet is where a commit's effects leave the store.
type Outlet interface {
	// Publish stores one record's events in order, each directly after the one before. The first
	// follows the event at the offset after, or none if that is 0. It returns the offsets of
	// those that are durable, and an error is that of the next.
	Publish(ctx context.Context, all []Outgoing, after uint64) (offsets []uint64, err error)
	// Wake tells a stage that a record has work. It may be lost.
	Wake(ctx context.Context, record string, p core.Part)
}

// A Stream keeps what an Outlet has published. A kind is a type of event, or "" for
// any. Where there is no event to return, the result is zero.
type Stream interface {
	// Last returns a record's latest event.
	Last(ctx context.Context, record string) (Published, error)
	// Next returns a record's first event of a kind at an offset or after it.
	Next(ctx context.Context, record, kind string, offset uint64) (Published, error)
	// Seek returns an offset that parts the events numbered below seq from the others.
	Seek(ctx context.Context, record string, seq uint64) (offset uint64, err error)

	// Delete erases one event, unless it is gone already.
	Delete(ctx context.Context, offset uint64) error
	// Purge erases a record's events of a kind that lie before an offset.
	Purge(ctx context.Context, record, kind string, before uint64) error
	// PurgeRejected erases the payloads of a record's rejected commands.
	PurgeRejected(ctx context.Context, record string) error
}

// Published is an event in a Stream.
type Published struct {
	events.Event
	// ID is that of the Outgoing.
	ID     string
	Offset uint64
	// Stored is when it was published, by the stream's clock.
	Stored time.Time
}

func (p Published) place() core.Place { return core.Place{Seq: p.Seq, Offset: p.Offset} }

// A recordStream is one record's share of the Stream. It waits out outages.
type recordStream struct {
	runner *Runner
	record string
}

func (s recordStream) last(ctx context.Context) (Published, error) {
	return retried(ctx, s.runner, "read the event stream", func() (Published, error) { return s.runner.Stream.Last(ctx, s.record) })
}

func (s recordStream) next(ctx context.Context, kind string, offset uint64) (Published, error) {
	return retried(ctx, s.runner, "read the event stream", func() (Published, error) { return s.runner.Stream.Next(ctx, s.record, kind, offset) })
}

// seek is Stream.Seek, with one look if the place's offset is right.
func (s recordStream) seek(ctx context.Context, to core.Place) (offset uint64, err error) {
	if to.Seq <= 1 {
		return 1, nil
	}
	if to.Offset > 0 {
		found, err := s.next(ctx, "", to.Offset)
		if err != nil || found.Seq == to.Seq {
			return found.Offset, err
		}
	}
	return retried(ctx, s.runner, "read the event stream", func() (uint64, error) { return s.runner.Stream.Seek(ctx, s.record, to.Seq) })
}

// each visits the events of a kind from an offset on, until visit says false.
func (s recordStream) each(ctx context.Context, kind string, offset uint64, visit func(Published) (more bool, err error)) error {
	for {
		e, err := s.next(ctx, kind, offset)
		if err != nil || e.Offset == 0 {
			return err
		}
		if more, err := visit(e); err != nil || !more {
			return err
		}
		offset = e.Offset + 1
	}
}
