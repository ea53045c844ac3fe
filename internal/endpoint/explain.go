package endpoint

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/echo/echo/pkg/synapse"
)

// Explain turns any error of a call into a [*synapse.Error] that names the model and
// the cause, and not the key.
func (e Endpoint) Explain(err error) *synapse.Error {
	out := synapse.Error{Message: err.Error()}
	if known, ok := errors.AsType[*synapse.Error](err); ok {
		out = *known
	}
	for _, cause := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, cause) {
			out.Cause = cause
		}
	}
	detail := strings.Trim(advice(&out)+": "+e.redact(out.Message), ": ")
	out.Message = fmt.Sprintf("%s model %q: %.600s", e.Provider, e.Model, detail)
	return &out
}

// maskedKey is how a server quotes the start and the end of a wrong key.
var maskedKey = regexp.MustCompile(`\S*\*{3,}\S*`)

func (e Endpoint) redact(text string) string {
	if e.APIKey != "" {
		text = strings.NewReplacer(e.APIKey, "[key]", url.QueryEscape(e.APIKey), "[key]").Replace(text)
	}
	text = maskedKey.ReplaceAllString(strings.ToValidUTF8(text, " "), "[key]")
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || unicode.IsControl(r) }), " ")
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
	if e.Status == 0 { // the error came in the middle of a stream
		return text
	}
	return text + " (HTTP " + strconv.Itoa(e.Status) + ")"
}
