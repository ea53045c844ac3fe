package llm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Kind is the cause of a failure. Its value is fit for an event's code.
type Kind string

// Kinds of failure. The first four may pass, so they are retried.
const (
	Unavailable  Kind = "unavailable"   // no connection, a server's fault or a broken stream
	Timeout      Kind = "timeout"       // no answer in time
	RateLimited  Kind = "rate_limited"  // too many calls for now
	Malformed    Kind = "malformed"     // the model garbled a tool call, or wrote nothing
	Quota        Kind = "quota"         // the day's quota or the credit is spent
	Unauthorized Kind = "unauthorized"  // the key is wrong, or may not use the model
	UnknownModel Kind = "unknown_model" // no such model at this URL
	BadRequest   Kind = "bad_request"   // the provider refuses this request, as too long for instance
	Blocked      Kind = "blocked"       // the provider's filter stopped the prompt or the reply
	BadReply     Kind = "bad_reply"     // the model answered, but with nothing of use
	Panicked     Kind = "panicked"      // the model's client panicked
)

// Retryable reports whether the same call may work a moment later.
func (k Kind) Retryable() bool {
	return k == Unavailable || k == Timeout || k == RateLimited || k == Malformed
}

// ofOneCall reports whether the failure says nothing of other calls.
func (k Kind) ofOneCall() bool {
	return k == BadRequest || k == Blocked || k == BadReply || k == Malformed || k == Panicked
}

// Failure is a classified error of a model. Its text holds no key.
type Failure struct {
	Kind Kind
	// Delay is how long the server asked to be left alone, 0 if it did not say.
	Delay time.Duration
	Err   error
}

// Failf returns a [*Failure] with a formatted message.
func Failf(kind Kind, format string, args ...any) *Failure {
	return &Failure{Kind: kind, Err: fmt.Errorf(format, args...)}
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// Classify finds the cause of an error, which must not be nil. An error that is
// no [*Failure] may tell it by any of these methods, and is otherwise taken for
// [Unavailable]:
//
//	FailureKind() string       // a Kind, or "" to go by the status
//	HTTPStatus() int           // 0 if there was no response
//	RetryAfter() time.Duration // 0 if the server did not say
func Classify(err error) *Failure {
	f := &Failure{Kind: Unavailable, Err: err}
	if known, ok := errors.AsType[*Failure](err); ok {
		f.Kind, f.Delay = known.Kind, known.Delay
		return f
	}
	var (
		kind   interface{ FailureKind() string }
		status interface{ HTTPStatus() int }
		delay  interface{ RetryAfter() time.Duration }
	)
	switch {
	case errors.As(err, &kind) && kind.FailureKind() != "":
		f.Kind = Kind(kind.FailureKind())
	case errors.Is(err, context.DeadlineExceeded):
		f.Kind = Timeout
	case errors.As(err, &status):
		f.Kind = kindOfStatus(status.HTTPStatus())
	}
	if errors.As(err, &delay) {
		f.Delay = max(delay.RetryAfter(), 0)
	}
	return f
}

func kindOfStatus(status int) Kind {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return Unauthorized
	case http.StatusPaymentRequired:
		return Quota
	case http.StatusNotFound:
		return UnknownModel
	case http.StatusRequestTimeout, http.StatusGatewayTimeout:
		return Timeout
	case http.StatusTooManyRequests:
		return RateLimited
	case http.StatusConflict:
		return Unavailable
	}
	if status >= 400 && status < 500 {
		return BadRequest
	}
	return Unavailable
}
