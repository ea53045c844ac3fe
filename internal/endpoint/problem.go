package endpoint

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/echo/echo/pkg/synapse"
)

// problem has the fields of Google's and of OpenAI's error object.
type problem struct {
	Message string
	Code    any
	Details []struct {
		Reason     string
		RetryDelay string
		Violations []struct{ QuotaID string }
	}
}

// readProblem takes {"error":{…}}, {"error":"…"}, the bare object, or plain text.
func readProblem(body []byte) problem {
	var outer struct{ Error json.RawMessage }
	if json.Unmarshal(body, &outer) == nil && outer.Error != nil {
		body = outer.Error
	}
	var p problem
	if json.Unmarshal(body, &p.Message) != nil {
		_ = json.Unmarshal(body, &p) // a field of another type leaves the rest readable
	}
	if p.Message == "" && !strings.HasPrefix(strings.TrimSpace(string(body)), "<") {
		p.Message = string(body)
	}
	return p
}

// errorOf reads a refusal. A status of 0 is taken from the body.
func errorOf(status int, header http.Header, body []byte) *synapse.Error {
	p := readProblem(body)
	code, _ := p.Code.(float64)
	e := &synapse.Error{Message: p.Message, Status: cmp.Or(status, int(code)), Delay: RetryAfter(header)}
	if p.Code == "insufficient_quota" {
		e.Kind = "quota"
	}
	for _, detail := range p.Details {
		if detail.Reason == "API_KEY_INVALID" { // Gemini gives this a 400
			e.Kind = "unauthorized"
		}
		if delay, err := time.ParseDuration(detail.RetryDelay); err == nil {
			e.Delay = max(e.Delay, delay)
		}
		for _, violation := range detail.Violations {
			if strings.Contains(violation.QuotaID, "PerDay") { // whatever delay it names
				e.Kind = "quota"
			}
		}
	}
	return e
}

// RetryAfter returns how long an answer asks its client to wait, or 0.
func RetryAfter(header http.Header) time.Duration {
	if delay, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return max(delay, 0)
	}
	if delay, err := time.ParseDuration(header.Get("Retry-After") + "s"); err == nil {
		return max(delay, 0)
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}

// advice says in plain words what the failure means, if its cause is known.
func advice(e *synapse.Error) string {
	var text string
	switch {
	case e.Kind == "unauthorized" || e.Status == http.StatusUnauthorized:
		text = "the API key is wrong or missing"
	case e.Status == http.StatusForbidden:
		text = "the API key may not use this model"
	case e.Status == http.StatusNotFound:
		text = "no such model: check its name and the base URL"
	case e.Kind == "quota":
		text = "the quota is spent"
	case e.Status == http.StatusTooManyRequests:
		text = "too many requests"
	case e.Status >= 300 && e.Status < 400:
		text = "redirects are not followed: check the base URL"
	case e.Status >= 400:
		text = "the call failed"
	default:
		return ""
	}
	return text + " (HTTP " + strconv.Itoa(e.Status) + ")"
}
