package bus

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

// An answer that is too large for one message comes in parts, if the request has
// headerParts. Each part but the last has a reply subject, at which to ask for the
// next. So the asker sets the pace, and each request gets one response.
const headerParts = "Echo-Parts"

// partPatience is how long the rest of an answer is kept for an asker that is silent.
const partPatience = 10 * time.Second

// respondInParts returns when the asker has all of data, or has stopped asking.
func (b *Bus) respondInParts(ctx context.Context, request *nats.Msg, data []byte) error {
	asks, err := b.Conn.SubscribeSync(b.join("part", rand.Text()))
	if err != nil {
		return err
	}
	defer func() { _ = asks.Unsubscribe() }()
	for size := int(b.Conn.MaxPayload()); len(data) > size; data = data[size:] {
		if err := request.RespondMsg(&nats.Msg{Reply: asks.Subject, Data: data[:size]}); err != nil {
			return err
		}
		waiting, cancel := context.WithTimeout(ctx, partPatience)
		request, err = asks.NextMsgWithContext(waiting)
		cancel()
		if err != nil {
			return err
		}
	}
	return request.Respond(data)
}

// gather returns all of the answer that begins with part.
func (b *Bus) gather(ctx context.Context, part *nats.Msg) (data []byte, err error) {
	data = part.Data
	for part.Reply != "" {
		part, err = b.Conn.RequestWithContext(ctx, part.Reply, nil)
		if err != nil {
			return nil, fmt.Errorf("read on after %d bytes of the answer: %w", len(data), err)
		}
		data = append(data, part.Data...)
	}
	return data, nil
}
