package gateway

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/pkg/events"
)

var statuses = map[string]int{
	events.CodeBadJSON:       http.StatusBadRequest,
	events.CodeUnknownField:  http.StatusBadRequest,
	events.CodeBadSubject:    http.StatusBadRequest,
	events.CodeInvalid:       http.StatusBadRequest,
	events.CodeUnauthorized:  http.StatusUnauthorized,
	events.CodeForbidden:     http.StatusForbidden,
	events.CodeNotFound:      http.StatusNotFound,
	events.CodeIDConflict:    http.StatusConflict,
	events.CodeNotIdle:       http.StatusConflict,
	events.CodeLimit:         http.StatusRequestEntityTooLarge,
	events.CodeInvalidAnswer: http.StatusUnprocessableEntity,
	events.CodeOverBudget:    http.StatusUnprocessableEntity,
	events.CodeUnavailable:   http.StatusServiceUnavailable,
	events.CodeTimeout:       http.StatusGatewayTimeout,
}

// statusError is a failure whose status does not follow from its code.
type statusError struct {
	status int
	cause  *events.Error
}

func (e *statusError) Error() string { return e.cause.Error() }
func (e *statusError) Unwrap() error { return e.cause }

// failureOf gives any error Echo's one shape.
func failureOf(err error) *events.Error {
	if known, ok := errors.AsType[*events.Error](err); ok {
		return known
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return events.Errorf(events.CodeTimeout, "NATS did not answer in time; a command may yet be stored, so send it again under the same id")
	case errors.Is(err, context.Canceled):
		return events.Errorf(events.CodeUnavailable, "the gateway is stopping; try again")
	}
	return events.Errorf(events.CodeUnavailable, "cannot reach NATS: %v", err)
}

func (g *gateway) fail(c *call, err error) {
	failure := *failureOf(err)
	status := cmp.Or(statuses[failure.Code], http.StatusInternalServerError)
	if special, ok := errors.AsType[*statusError](err); ok {
		status = special.status
	}
	switch status {
	case http.StatusUnauthorized:
		c.w.Header().Set("WWW-Authenticate", `Bearer realm="echo"`)
	case http.StatusTooManyRequests:
		c.w.Header().Set("Retry-After", "1")
	case http.StatusInternalServerError, http.StatusServiceUnavailable:
		if c.r.Context().Err() == nil { // the URL stays out: it may hold a token or a user's words
			g.Log.Warn("a request failed", zap.String("route", c.r.Pattern), zap.String("record", c.record), zap.Error(err))
		}
		if c.guest != nil {
			failure.Message = withheld
		}
	}
	_ = g.answer(c, status, failure) // two strings
}

// answer fails only before it has written anything.
func (g *gateway) answer(c *call, status int, body any) error {
	data, err := events.Marshal(body)
	if err != nil {
		return events.Errorf(events.CodeInternal, "write the answer: %v", err)
	}
	g.limitWrite(c.w)
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(status)
	_, _ = c.w.Write(append(data, '\n')) // the caller may have left
	return nil
}

func (g *gateway) limitWrite(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(g.limits.write)) // fails only on a closed connection
}
