package bus

import (
	"cmp"
	"context"

	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel/propagation"
)

const headerTrace = "traceparent"

// traced adds the span of ctx, if it has one, to a header.
func traced(ctx context.Context, header nats.Header) nats.Header {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	if carrier[headerTrace] != "" {
		header.Set(headerTrace, carrier[headerTrace])
	}
	return header
}

// Traceparent returns the sender's span. NATS keeps a header's letter case, and
// senders that go through net/http's type capitalise it.
func (c *Command) Traceparent() string {
	return cmp.Or(c.Header.Get(headerTrace), c.Header.Get("Traceparent"))
}
