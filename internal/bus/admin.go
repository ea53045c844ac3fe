package bus

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/echo/echo/pkg/events"
)

// An AdminFunc answers an operator's request with JSON, or with an *events.Error.
type AdminFunc func(ctx context.Context, verb string, r events.Admin) (json.RawMessage, error)

// ServeAdmin is ServeReads for an operator's requests.
func (b *Bus) ServeAdmin(ctx context.Context, do AdminFunc) (stop func(), err error) {
	return b.serve(ctx, b.Admin("*"), func(ctx context.Context, m *nats.Msg) (json.RawMessage, error) {
		var r events.Admin
		if err := decodeBody(m.Data, &r); err != nil {
			return nil, events.Errorf(events.CodeInvalid, `the request's body: %v; want a JSON object such as {"tenant":"acme"}`, err)
		}
		return do(ctx, strings.TrimPrefix(m.Subject, b.Admin("")), r)
	})
}

// AskAdmin sends an operator's request.
func (b *Bus) AskAdmin(ctx context.Context, verb string, r events.Admin) (json.RawMessage, error) {
	return b.request(ctx, b.Admin(verb), r)
}
