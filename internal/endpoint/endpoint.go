// Package endpoint is what the clients of model providers share: a strict HTTP
// client, a reader of streams, and errors that are plain and hold no key.
package endpoint

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/echo/echo/pkg/synapse"
)

const (
	maxReplyBytes = 32 << 20
	maxErrorBytes = 64 << 10
)

// Endpoint is one model on one server.
type Endpoint struct {
	Provider, Model, BaseURL, APIKey string
	// Problem reads the body of an error.
	Problem func(status int, body []byte) *synapse.Error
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
// So it follows no redirect that would take the key elsewhere, and an SDK behind it
// sees no response to retry.
func (e Endpoint) Client() *http.Client { return &http.Client{Transport: strict{e}} }

// pool keeps more connections to one host than the default two.
var pool = &http.Transport{
	Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
	MaxIdleConnsPerHost: 64, IdleConnTimeout: 90 * time.Second, TLSHandshakeTimeout: 10 * time.Second,
}

type strict struct{ endpoint Endpoint }

func (s strict) RoundTrip(req *http.Request) (*http.Response, error) {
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
	problem := s.endpoint.Problem(res.StatusCode, body)
	problem.Delay = max(problem.Delay, RetryAfter(res.Header))
	return nil, problem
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
