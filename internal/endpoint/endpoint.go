// Package endpoint is what the clients of model providers share: a strict HTTP
// client, and errors that are plain and hold no key.
package endpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/echo/echo/pkg/synapse"
)

const (
	maxReplyBytes = 32 << 20
	maxErrorBytes = 64 << 10
)

// Endpoint is one model on one server. It gives a provider's SDK an HTTP client,
// and makes that SDK's errors plain and safe to log.
type Endpoint struct {
	Provider, Model, BaseURL, APIKey string
}

// Check says what is wrong with the endpoint, without calling it.
func (e Endpoint) Check() error {
	u, err := url.Parse(e.BaseURL)
	switch {
	case e.Model == "":
		return fmt.Errorf("%s: no model is named", e.Provider)
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "":
		return fmt.Errorf("%s: base URL: want http:// or https:// and a host", e.Provider)
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return fmt.Errorf("%s: base URL: want no user, query or fragment; set the API key apart from it", e.Provider)
	case strings.ContainsFunc(e.APIKey, func(r rune) bool { return r <= ' ' || r > '~' }):
		return fmt.Errorf("%s: the API key has a space, a line end or another character that no key has", e.Provider)
	}
	return nil
}

// Client returns an HTTP client for which any status but 2xx is a [*synapse.Error].
// An SDK behind it sees no response to retry, and no redirect that would take
// the key elsewhere.
func (Endpoint) Client() *http.Client { return &http.Client{Transport: strict{}} }

// pool keeps more connections to one host than the default two.
var pool = &http.Transport{
	Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
	MaxIdleConnsPerHost: 64, IdleConnTimeout: 90 * time.Second, TLSHandshakeTimeout: 10 * time.Second,
}

type strict struct{}

func (strict) RoundTrip(req *http.Request) (*http.Response, error) {
	res, err := pool.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if res.StatusCode < http.StatusMultipleChoices {
		res.Body = http.MaxBytesReader(nil, res.Body, maxReplyBytes)
		return res, nil
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorBytes)) // the status is enough
	return nil, errorOf(res.StatusCode, res.Header, body)
}

// Explain turns an error from an SDK into a [*synapse.Error] that names the model and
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

// ExplainEvent does the same for the JSON of an error in the middle of a stream.
func (e Endpoint) ExplainEvent(data []byte) *synapse.Error { return e.Explain(errorOf(0, nil, data)) }

// maskedKey is how a server quotes the start and the end of a wrong key.
var maskedKey = regexp.MustCompile(`\S*\*{3,}\S*`)

func (e Endpoint) redact(text string) string {
	if e.APIKey != "" {
		text = strings.NewReplacer(e.APIKey, "[key]", url.QueryEscape(e.APIKey), "[key]").Replace(text)
	}
	text = maskedKey.ReplaceAllString(strings.ToValidUTF8(text, " "), "[key]")
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || unicode.IsControl(r) }), " ")
}
