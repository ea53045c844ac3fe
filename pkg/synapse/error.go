// Package synapse has the error of the model clients in its subpackages. A
// Synapse of your own may return one too, to tell Echo whether and when to try
// again.
package synapse

import "time"

// Error is a failed call to a model. It holds no key.
type Error struct {
	Message string
	// Status is the HTTP status, 0 if there was none.
	Status int
	// Kind names a cause that the status does not tell: "unauthorized",
	// "quota", "blocked" or "bad_reply". None of these is retried.
	// "unavailable" and "malformed" are, as is any error that has neither a
	// kind nor a status.
	Kind string
	// Delay is how long the server asked to be left alone, 0 if it did not say.
	Delay time.Duration
	// Cause is the context's error, if that ended the call. Echo's clients keep no
	// other, since it may quote the key.
	Cause error
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns e.Cause.
func (e *Error) Unwrap() error { return e.Cause }

// HTTPStatus returns e.Status.
func (e *Error) HTTPStatus() int { return e.Status }

// FailureKind returns e.Kind.
func (e *Error) FailureKind() string { return e.Kind }

// RetryAfter returns e.Delay.
func (e *Error) RetryAfter() time.Duration { return e.Delay }
