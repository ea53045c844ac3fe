package bus

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/echo/echo/pkg/events"
)

// Headers of a kept payload. Users' text in them is quoted.
const (
	headerSubject = "Echo-Subject"
	headerCode    = "Echo-Code"
	headerError   = "Echo-Error"
)

// Keep stores the payload of a rejected command under a record, once, or as much of
// it as the stream takes.
func (c *Command) Keep(ctx context.Context, record string, payload []byte, cause *events.Error) error {
	m := &nats.Msg{Subject: c.bus.rejected(record), Header: nats.Header{
		headerSubject: {strconv.QuoteToASCII(c.bus.In(c.Name))},
		headerCode:    {cause.Code},
		headerError:   {strconv.QuoteToASCII(cause.Message)},
	}}
	const idHeader = 256
	room := max(0, int(c.bus.Conn.MaxPayload())-m.Size()-idHeader)
	m.Data = payload[:min(len(payload), room)]
	for {
		_, err := c.bus.js.PublishMsg(ctx, m, jetstream.WithMsgID(fmt.Sprint(c.Generation, ":", c.Seq)))
		switch {
		case err == nil, tooLarge(err) && len(m.Data) == 0:
			return nil
		case !tooLarge(err):
			_ = c.bus.Ensure(ctx) // in case the stream is missing; the caller tries again
			return explained(err)
		}
		m.Data = m.Data[:len(m.Data)/2]
	}
}

// PurgeRejected erases a record's kept payloads.
func (b *Bus) PurgeRejected(ctx context.Context, record string) error {
	stream, err := b.js.Stream(ctx, b.RejectedStream())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSubject(b.rejected(record)), jetstream.WithPurgeSequence(stream.CachedInfo().State.LastSeq+1))
}

// RecordsWithRejections returns those of a tenant's records that have a kept payload.
func (b *Bus) RecordsWithRejections(ctx context.Context, tenant string) ([]string, error) {
	held, err := b.heldOf(ctx, b.RejectedStream(), b.rejected("*"), tenant)
	return slices.Sorted(maps.Keys(held)), err
}

// Rejections passes the kept payloads of a record, or of "*", to handle, oldest
// first, until it says false.
func (b *Bus) Rejections(ctx context.Context, record string, handle func(events.Rejection) bool) error {
	stream, err := b.js.Stream(ctx, b.RejectedStream())
	if err != nil {
		return err
	}
	for seq := uint64(1); ; {
		msg, err := stream.GetMsg(ctx, seq, jetstream.WithGetMsgSubject(b.rejected(record)))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if !handle(b.rejection(msg)) {
			return nil
		}
		seq = msg.Sequence + 1
	}
}

func (b *Bus) rejection(msg *jetstream.RawStreamMsg) events.Rejection {
	subject, _ := strconv.Unquote(msg.Header.Get(headerSubject))
	cause, _ := strconv.Unquote(msg.Header.Get(headerError))
	return events.Rejection{
		Record: msg.Subject[len(b.rejected("")):], Subject: subject, Time: msg.Time,
		Code: msg.Header.Get(headerCode), Error: cause, Payload: string(msg.Data),
	}
}
