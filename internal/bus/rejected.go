package bus

import (
	"context"
	"fmt"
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

// Keep stores the payload of a rejected command under a record, once.
func (c *Command) Keep(ctx context.Context, record string, payload []byte, cause *events.Error) error {
	m := &nats.Msg{Subject: c.bus.rejected(record), Header: nats.Header{
		headerSubject: {strconv.QuoteToASCII(c.bus.In(c.Name))},
		headerCode:    {cause.Code},
		headerError:   {strconv.QuoteToASCII(cause.Message)},
	}}
	const idHeader = 256
	m.Data = payload[:min(len(payload), max(0, int(c.bus.Conn.MaxPayload())-m.Size()-idHeader))]
	if _, err := c.bus.js.PublishMsg(ctx, m, jetstream.WithMsgID(fmt.Sprint(c.Generation, ":", c.Seq))); err != nil {
		_ = c.bus.Ensure(ctx) // in case the stream is missing; the caller tries again
		return err
	}
	return nil
}

// Rejections passes the kept payloads of a record, or of "*", to handle, oldest
// first, until it says false.
func (b *Bus) Rejections(ctx context.Context, record string, handle func(events.Rejection) bool) error {
	stream, err := b.js.Stream(ctx, b.RejectedStream())
	if err != nil {
		return err
	}
	return scan(ctx, stream, b.rejected(record), func(msg *jetstream.RawStreamMsg) bool {
		subject, _ := strconv.Unquote(msg.Header.Get(headerSubject))
		cause, _ := strconv.Unquote(msg.Header.Get(headerError))
		return handle(events.Rejection{
			Record: msg.Subject[len(b.rejected("")):], Subject: subject, Time: msg.Time,
			Code: msg.Header.Get(headerCode), Error: cause, Payload: string(msg.Data),
		})
	})
}
