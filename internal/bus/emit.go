package bus

import (
	"context"
	"errors"
	"maps"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Errors of an event that the stream has refused.
var (
	ErrOvertaken = errors.New("the record's latest event is at another offset")
	ErrTooLarge  = errors.New("the event is too large")
)

// Outgoing is an event to store. Its ID is the same each time that it is sent.
type Outgoing struct {
	Kind, ID string
	Data     []byte
}

// Stored is where an event is. Repeat says that it was there already.
type Stored struct {
	Offset uint64
	Repeat bool
}

// An emission is the events of one record that wait to be stored.
type emission struct {
	record string
	events []Outgoing
	// after is the offset of the event that the next must follow directly.
	after  uint64
	trace  nats.Header
	stored []Stored
}

func (e *emission) left() []Outgoing { return e.events[len(e.stored):] }

func (e *emission) note(s Stored) { e.stored, e.after = append(e.stored, s), s.Offset }

// Emit stores a record's events in order, if its latest is at the offset after, or if it has
// none and after is 0. After an error, it returns those that are known to be stored. If an event of
// the same id was stored a moment ago, that may count instead, as a Repeat.
func (b *Bus) Emit(ctx context.Context, record string, all []Outgoing, after uint64) ([]Stored, error) {
	e := &emission{record: record, events: all, after: after, trace: traced(ctx, nats.Header{})}
	for len(e.left()) > 0 {
		before := e.stored
		if err := b.rounds.Do(ctx, e); err != nil {
			return before, err
		}
		if len(e.stored) == len(before) {
			err := b.emitAlone(ctx, e)
			return e.stored, err
		}
	}
	return e.stored, nil
}

// emitAlone takes over whatever went wrong in a round, and finds the cause. It waits for each
// event, since of several in flight one could be lost and overtaken.
func (b *Bus) emitAlone(ctx context.Context, e *emission) error {
	for len(e.left()) > 0 {
		ack, err := b.js.PublishMsg(ctx, b.eventMsg(e, 0))
		code := codeOf(err)
		switch {
		case err == nil:
			e.note(Stored{ack.Sequence, ack.Duplicate})
		case code == jetstream.JSErrCodeStreamWrongLastSequence || code == jetstream.JSErrCodeStreamWrongLastSequenceConstant:
			return ErrOvertaken
		case tooLarge(err):
			return ErrTooLarge
		case errors.Is(err, jetstream.ErrNoStreamResponse):
			return errors.Join(err, b.Ensure(ctx))
		default:
			return explained(err)
		}
	}
	return nil
}

// eventMsg returns one of the events that are left. The first names the event that it must
// follow. Any other may be sent only in an atomic batch with it.
func (b *Bus) eventMsg(e *emission, i int) *nats.Msg {
	event := e.left()[i]
	m := &nats.Msg{Subject: b.emit(e.record, event.Kind), Data: event.Data, Header: maps.Clone(e.trace)}
	m.Header.Set(jetstream.MsgIDHeader, event.ID)
	if i == 0 {
		m.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(e.after, 10))
		m.Header.Set(jetstream.ExpectedLastSubjSeqSubjHeader, b.Events(e.record))
	}
	return m
}

func tooLarge(err error) bool {
	return errors.Is(err, nats.ErrMaxPayload) || codeOf(err) == jetstream.JSErrCodeStreamMessageExceedsMaximum
}
