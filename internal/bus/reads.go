package bus

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/echo/echo/pkg/events"
)

const (
	readTimeout     = 30 * time.Second
	concurrentReads = 256
)

// A ReadFunc answers a read with JSON, or with an *events.Error.
type ReadFunc func(ctx context.Context, record, verb string, q events.Query) (json.RawMessage, error)

// ServeReads answers a share of the reads until stop is called, which waits for
// those that are under way. Ending ctx cancels them.
func (b *Bus) ServeReads(ctx context.Context, read ReadFunc) (stop func(), err error) {
	return b.serve(ctx, b.join("read", ">"), func(ctx context.Context, m *nats.Msg) (json.RawMessage, error) { return b.answer(ctx, m, read) })
}

func (b *Bus) serve(ctx context.Context, subject string, answer func(context.Context, *nats.Msg) (json.RawMessage, error)) (stop func(), err error) {
	var running sync.WaitGroup
	slots := make(chan struct{}, concurrentReads)
	sub, err := b.Conn.QueueSubscribe(subject, "reads", func(m *nats.Msg) {
		select {
		case slots <- struct{}{}:
			running.Go(func() {
				defer func() { <-slots }()
				limited, cancel := context.WithTimeout(ctx, readTimeout)
				defer cancel()
				data, err := answer(limited, m)
				b.respondToRead(ctx, m, data, err)
			})
		default:
			respond(m, nil, events.Errorf(events.CodeUnavailable, "%d reads are under way; try again", concurrentReads))
		}
	})
	if err != nil {
		return nil, err
	}
	closed := make(chan struct{})
	sub.SetClosedHandler(func(string) { close(closed) })
	return func() {
		_ = sub.Unsubscribe() // fails only if the connection has closed it already
		<-closed
		running.Wait()
	}, nil
}

func (b *Bus) answer(ctx context.Context, m *nats.Msg, read ReadFunc) (json.RawMessage, error) {
	tokens := strings.Split(strings.TrimPrefix(m.Subject, b.join("read", "")), ".")
	if len(tokens) != 2 {
		return nil, events.Errorf(events.CodeBadSubject, "want the subject %s", b.Read("<record>", "<verb>"))
	}
	var q events.Query
	if err := decodeBody(m.Data, &q); err != nil {
		return nil, events.Errorf(events.CodeInvalid, `the read's body: %v; want a JSON object such as {"limit":10}, or nothing`, err)
	}
	return read(ctx, tokens[0], tokens[1], q)
}

// decodeBody takes an empty body for an empty object.
func decodeBody(data []byte, into any) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func (b *Bus) respondToRead(ctx context.Context, m *nats.Msg, data []byte, err error) {
	switch {
	case err != nil || int64(len(data)) <= b.Conn.MaxPayload():
		respond(m, data, err)
	case m.Header.Get(headerParts) != "":
		_ = b.respondInParts(ctx, m, data) // the asker times out, if it is still there
	default:
		respond(m, nil, events.Errorf(events.CodeLimit,
			"the answer has %d bytes, more than a NATS message holds; ask for less, send the header %s, or use the gateway", len(data), headerParts))
	}
}

func respond(m *nats.Msg, data []byte, err error) {
	reply := &nats.Msg{Data: data}
	if err != nil {
		failure, ok := errors.AsType[*events.Error](err)
		if !ok {
			failure = events.Errorf(events.CodeInternal, "%v", err)
		}
		reply.Header = nats.Header{headerCode: {failure.Code}}
		reply.Data, _ = events.Marshal(failure) // two strings
	}
	_ = m.RespondMsg(reply) // the asker times out, if it is still there
}

// Ask requests a read.
func (b *Bus) Ask(ctx context.Context, record, verb string, q events.Query) (json.RawMessage, error) {
	return b.request(ctx, b.Read(record, verb), q)
}

func (b *Bus) request(ctx context.Context, subject string, q any) (json.RawMessage, error) {
	body, err := events.Marshal(q)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	reply, err := b.Conn.RequestMsgWithContext(ctx, &nats.Msg{Subject: subject, Header: nats.Header{headerParts: {"true"}}, Data: body})
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return nil, events.Errorf(events.CodeUnavailable, "nobody answers %s; start ingest or the gateway, with this prefix", subject)
	case err != nil:
		return nil, err
	case reply.Header.Get(headerCode) != "":
		failure := &events.Error{}
		if err := json.Unmarshal(reply.Data, failure); err != nil {
			return nil, err
		}
		return nil, failure
	}
	return b.gather(ctx, reply)
}
