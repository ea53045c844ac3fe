package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/reads"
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
		return events.Errorf(events.CodeTimeout, "NATS did not answer in time; if this was a command, it may yet be stored, so send it again under the same id")
	case errors.Is(err, context.Canceled):
		return events.Errorf(events.CodeUnavailable, "the gateway is stopping; try again")
	}
	return events.Errorf(events.CodeUnavailable, "cannot reach NATS: %v", err)
}

// failureFor returns a failure as a caller is to see it. Only the operator learns what is wrong
// with the servers.
func failureFor(tenant string, isGuest bool, err error) events.Error {
	failure := *failureOf(err)
	failure.Message = reads.TextFor(tenant, failure.Message)
	isOurs := failure.Code == events.CodeInternal || failure.Code == events.CodeUnavailable
	if isOurs && (isGuest || tenant != "") && !errors.Is(err, errUncheckable) {
		failure.Message = withheld
	}
	return failure
}

// statusOf returns the status of a failure, and sets the headers that go with that.
func statusOf(header http.Header, err error) int {
	if special, ok := errors.AsType[*statusError](err); ok {
		return special.status
	}
	if limited, ok := errors.AsType[*tooMany](err); ok {
		header.Set("Retry-After", limited.retryAfter())
		return http.StatusTooManyRequests
	}
	return cmp.Or(statuses[failureOf(err).Code], http.StatusInternalServerError)
}

func (g *gateway) fail(c *call, err error) {
	status := statusOf(c.w.Header(), err)
	switch status {
	case http.StatusUnauthorized:
		c.w.Header().Set("WWW-Authenticate", `Bearer realm="echo"`)
	case http.StatusInternalServerError, http.StatusServiceUnavailable:
		if c.r.Context().Err() == nil { // the URL stays out: it may hold a token or a user's words
			g.Log.Warn("a request failed", zap.String("route", c.r.Pattern), zap.String("record", c.record), zap.Error(err))
		}
	}
	_ = g.answer(c, status, failureFor(c.Tenant, c.guest != nil, err)) // two strings
}

// answer fails only before it has written anything.
func (g *gateway) answer(c *call, status int, body any) error {
	data, marshalled := body.(json.RawMessage)
	if !marshalled {
		var err error
		if data, err = events.Marshal(body); err != nil {
			return events.Errorf(events.CodeInternal, "write the answer: %v", err)
		}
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
