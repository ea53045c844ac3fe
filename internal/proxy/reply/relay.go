// Package reply relays an upstream's answers to a client of the proxy.
//
// A model may call echo_recall, which the client knows nothing of. The proxy answers
// that call and asks again, so one reply may take several rounds. A [Relay] hides
// those calls and splices the rounds, so that the client sees one reply. Until a
// call is hidden, the client gets the upstream's own bytes.
package reply

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/pkg/events"
)

// Errors of a round, beside those of reading and writing.
var (
	// ErrUnfinished is for an answer that ended without a finish reason.
	ErrUnfinished = errors.New("the upstream's answer ended before the reply did")
	// ErrReported is for an answer that holds an error, which the client has got.
	ErrReported = errors.New("the upstream's answer holds an error")

	errUnspliceable = errors.New("the upstream's answer cannot continue the earlier rounds")
)

// Round is what one answer of the upstream came to.
type Round struct {
	// Raw is the provider's reply as one message that can be sent back to it, hidden
	// calls and reasoning included. It is "" if the reply is empty or cannot be read.
	Raw string
	// Recalls are the hidden calls.
	Recalls []events.ToolCall
	// Again says that the reply ended well, with hidden calls and none of the
	// client's. Only then may another round follow.
	Again bool
	// Usage is this round's alone. It is set with an error too.
	Usage Usage
}

// A Relay makes one reply for the client out of one or more answers of the upstream.
// It is for one goroutine.
type Relay struct {
	format  string
	splice  splice
	dialect dialect
	out     output
	rounds  int
	// round is the latest.
	round progress
}

// NewRelay returns a relay for one of the four formats. It expects w to flush each
// Write. With hide false it changes no byte.
func NewRelay(format string, w io.Writer, hide bool) *Relay {
	r := &Relay{format: format, splice: splice{hide: hide}, out: output{w: w}}
	r.dialect = newDialect(format, &r.splice)
	return r
}

// Round relays one answer with the status 200, and reads it to its end. Each event
// goes out as soon as it is whole. The stream's last event waits for [Relay.Close],
// as does a body that is not streamed, and so do the finish reason and the usage of
// a round with hidden calls.
//
// An answer that is not in the API's form is relayed as it is, and is no error.
func (r *Relay) Round(contentType string, body io.Reader) (Round, error) {
	r.splice.begin(r.rounds > 0)
	r.dialect.begin()
	r.round = progress{}
	r.rounds++

	err := r.relay(contentType, &scanner{body: body})
	round := Round{Usage: r.dialect.tokens(gjson.Parse(r.splice.usage))}
	err = cmp.Or(err, r.round.failure(&r.splice))
	if err != nil {
		r.round.held = nil // or the broken reply would look finished
		return round, fmt.Errorf("relay round %d: %w", r.rounds, err)
	}
	// Hidden calls want their answer, even if something else is lost.
	if !r.splice.understood || r.splice.garbled && !r.splice.hid {
		return round, nil
	}
	r.round.isReply = !r.splice.garbled
	round.Raw, round.Recalls = r.dialect.end()
	round.Again = len(round.Recalls) > 0 && r.splice.mayGoOn()
	return round, nil
}

// Seen returns the one message that the client has got from all rounds, as a client
// would send it back. It is "" if that is empty, broken or cannot be read.
func (r *Relay) Seen() string {
	if !r.round.isReply {
		return ""
	}
	seen := r.dialect.seen()
	if seen == "" {
		return ""
	}
	messages, err := formats.Named(r.format).Derive(gjson.Parse(seen))
	if err != nil || len(messages) != 1 || messages[0].Role != events.RoleAssistant {
		return ""
	}
	return seen
}

// Close writes what the latest round has held back, with the usage of all rounds and
// a finish reason that suits what the client has seen. After an error it writes only
// what the upstream has sent.
func (r *Relay) Close() error {
	r.out.add(r.round.held...)
	r.out.add(r.round.last...)
	r.round.held, r.round.last = nil, nil
	return r.out.flush()
}

// Streams reports whether the client's answer has begun as a stream, so that it is
// too late for another status.
func (r *Relay) Streams() bool { return r.out.framing == eventStream || r.out.elements > 0 }

// Fail ends a stream with the API's own error event, in place of [Relay.Close]. The
// status and the body are those of the upstream's refusal, or the body is plain text.
// It adds no error to one that the upstream has sent.
func (r *Relay) Fail(status int, body []byte) error {
	if r.splice.reported {
		return r.Close()
	}
	r.round = progress{}
	if !r.Streams() || r.out.closed {
		return nil
	}
	name, data := r.dialect.failure(status, body)
	r.out.addFailure(name, data)
	r.splice.reported = true
	return r.out.flush()
}
