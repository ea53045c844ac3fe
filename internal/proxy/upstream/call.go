package upstream

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/pkg/events"
)

// A Call is a POST to one of the four APIs, whose body has been read. It gets one answer: by
// Pass, Answer, Relay or Fail. Its methods are for the goroutine that it was given to.
type Call struct {
	Upstream *Upstream
	Format   string
	// Body is decoded, if it came compressed.
	Body string
	// Request is for its context, headers and path.
	Request *http.Request
	// Tenant is the Handler's.
	Tenant string
	// Record, User and Options are from the Echo- headers, and valid. Record is as the tenant calls
	// it, and Options has the User too.
	Record, User string
	Options      *events.Options

	target *url.URL
	upload *upload
	// raw is the body as it came.
	raw string

	w        http.ResponseWriter
	control  *http.ResponseController
	patience time.Duration
	log      *zap.Logger
	// answered says that the status has been sent.
	answered bool
}

// transport follows no redirect, adds no header, and has no limit that would queue a call.
// Nothing bounds the wait for an answer, since a model may think for many minutes; a dead
// connection shows in the keep-alives and pings.
var transport = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
	TLSHandshakeTimeout: 10 * time.Second,
	DisableCompression:  true,
	MaxIdleConnsPerHost: 1024,
	IdleConnTimeout:     90 * time.Second,
	ForceAttemptHTTP2:   true,
	HTTP2:               &http.HTTP2Config{MaxReceiveBufferPerStream: 128 << 10, SendPingTimeout: time.Minute},
}

// Credential returns the caller's keys for the provider, wherever they came, or "".
func (c *Call) Credential() string { return strings.Join(keysOf(c.Request), "\n") }

// Pass forwards the very bytes that came, and relays the answer unbuffered.
func (c *Call) Pass() {
	resp, err := roundTripWith(c.outgoing(), c.raw)
	if err != nil {
		c.Fail(err)
		return
	}
	c.Relay(resp)
}

// stream is Pass for a request whose body is yet to be read.
func (c *Call) stream() {
	out := c.outgoing()
	if c.Request.ContentLength != 0 {
		out.Body, out.ContentLength = io.NopCloser(c.upload), c.Request.ContentLength
	}
	resp, err := roundTrip(out)
	if err == nil {
		c.Relay(resp)
		return
	}
	if !c.upload.complete.Load() {
		c.w.Header().Set("Connection", "close")
	}
	if failure := c.upload.stop(); failure != nil {
		c.refuseBody(failure)
		return
	}
	c.Fail(err)
}

// Send forwards the request with this body, and with the headers as edit leaves them, if it
// is not nil. The answer's body is plain, and the caller closes it. The call is cancelled
// when the client hangs up.
func (c *Call) Send(body string, edit func(http.Header)) (*http.Response, error) {
	out := c.outgoing()
	for _, ofTheOldBody := range []string{"Content-Encoding", "Content-Md5", "Content-Digest"} {
		delete(out.Header, ofTheOldBody)
	}
	if out.Header["Accept-Encoding"] != nil {
		out.Header.Set("Accept-Encoding", "identity") // a compressor holds a stream's events back
	}
	if edit != nil {
		edit(out.Header)
	}
	resp, err := roundTripWith(out, body)
	if err != nil {
		return nil, err
	}
	if err := decodeAnswer(resp); err != nil {
		resp.Body.Close()
		return nil, err
	}
	return resp, nil
}

func (c *Call) outgoing() *http.Request {
	out := &http.Request{Method: c.Request.Method, URL: c.target, Header: forUpstream(c.Request.Header)}
	return out.WithContext(c.Request.Context())
}

// roundTripWith lets go of the body once it is sent, though the answer may stream for minutes.
func roundTripWith(out *http.Request, body string) (*http.Response, error) {
	if body != "" {
		// With GetBody the transport tries again if a connection ends before it took the request.
		// A MultiReader forgets what it has read to the end.
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(io.MultiReader(strings.NewReader(body))), nil }
		out.Body, _ = out.GetBody() // it cannot fail
		out.ContentLength = int64(len(body))
	}
	defer func() { body = "" }()
	return roundTrip(out)
}

func roundTrip(out *http.Request) (*http.Response, error) {
	resp, err := transport.RoundTrip(out)
	if err == nil && resp.StatusCode < http.StatusOK {
		resp.Body.Close()
		return nil, errors.New("it switched protocols unasked")
	}
	return resp, err
}
