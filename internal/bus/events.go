package bus

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/echo/echo/pkg/events"
)

// An event's offset is its sequence number in the stream of all records' events. A
// kind is a type of event, or "" for any.

// sequence turns the offset 0 into the stream's first. NATS takes 0 as no sequence at
// all, and would then purge every event.
func sequence(offset uint64) uint64 {
	if offset == 0 {
		return 1
	}
	return offset
}

// Published is an event in the stream. What is not Echo's reads as an event of no type.
type Published struct {
	events.Event
	ID     string
	Offset uint64
	Stored time.Time
}

// onEvents runs a request on the event stream, and creates that for the next try if
// it is missing.
func (b *Bus) onEvents(ctx context.Context, request func(jetstream.Stream) error) (err error) {
	stream := b.eventStream.Load()
	if stream == nil {
		var found jetstream.Stream
		found, err = b.js.Stream(ctx, b.EventStream())
		if err == nil {
			stream = &found
			b.eventStream.Store(stream)
		}
	}
	if err == nil {
		err = request(*stream)
	}
	if codeOf(err) == jetstream.JSErrCodeStreamNotFound && b.ensured.Load() {
		return errors.Join(err, b.Ensure(ctx))
	}
	return err
}

func (b *Bus) getEvent(ctx context.Context, get func(jetstream.Stream) (*jetstream.RawStreamMsg, error)) (e Published, err error) {
	err = b.onEvents(ctx, func(stream jetstream.Stream) error {
		msg, err := get(stream)
		if err == nil {
			e.ID, e.Offset, e.Stored = msg.Header.Get(jetstream.MsgIDHeader), msg.Sequence, msg.Time
			_ = json.Unmarshal(msg.Data, &e.Event)
		}
		return err
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return Published{}, nil
	}
	return e, err
}

// Last returns a record's latest event, or zero.
func (b *Bus) Last(ctx context.Context, record string) (Published, error) {
	return b.getEvent(ctx, func(stream jetstream.Stream) (*jetstream.RawStreamMsg, error) {
		return stream.GetLastMsgForSubject(ctx, b.Events(record))
	})
}

// Next returns a record's first event of a kind at an offset or after it, or zero.
func (b *Bus) Next(ctx context.Context, record, kind string, offset uint64) (Published, error) {
	return b.getEvent(ctx, func(stream jetstream.Stream) (*jetstream.RawStreamMsg, error) {
		return stream.GetMsg(ctx, sequence(offset), jetstream.WithGetMsgSubject(b.eventsOf(record, kind)))
	})
}

// Seek returns an offset that parts a record's events numbered below seq from the
// others. It bisects, so a long record costs little more than a short one.
func (b *Bus) Seek(ctx context.Context, record string, seq uint64) (uint64, error) {
	last, err := b.Last(ctx, record)
	if err != nil || last.Seq < seq {
		return last.Offset + 1, err
	}
	low, high := uint64(1), last.Offset
	for low < high {
		middle := low + (high-low)/2
		next, err := b.Next(ctx, record, "", middle)
		if err != nil {
			return 0, err
		}
		if next.Offset != 0 && next.Seq < seq {
			low = next.Offset + 1
		} else {
			high = middle
		}
	}
	return low, nil
}

// Delete erases an event unless it is gone already. It does not overwrite it: for that
// NATS writes a block of 8 MB again, while the events of all records wait.
func (b *Bus) Delete(ctx context.Context, offset uint64) error {
	return b.onEvents(ctx, func(stream jetstream.Stream) error {
		return unlessGone(ctx, stream, offset, stream.DeleteMsg(ctx, offset))
	})
}

// Purge erases a record's events of a kind that lie before an offset.
func (b *Bus) Purge(ctx context.Context, record, kind string, before uint64) error {
	return b.onEvents(ctx, func(stream jetstream.Stream) error {
		return stream.Purge(ctx, jetstream.WithPurgeSubject(b.eventsOf(record, kind)), jetstream.WithPurgeSequence(sequence(before)))
	})
}

// LastOffset returns that of the latest event of all records.
func (b *Bus) LastOffset(ctx context.Context) (uint64, error) {
	stream, err := b.js.Stream(ctx, b.EventStream())
	if err != nil {
		return 0, err
	}
	return stream.CachedInfo().State.LastSeq, nil
}

// unlessGone returns the error of erasing a message, unless the message is not there.
func unlessGone(ctx context.Context, stream jetstream.Stream, seq uint64, err error) error {
	if err != nil {
		if _, probe := stream.GetMsg(ctx, seq); errors.Is(probe, jetstream.ErrMsgNotFound) {
			return nil
		}
	}
	return err
}
