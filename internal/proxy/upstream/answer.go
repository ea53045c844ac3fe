package upstream

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
)

const (
	// streamBytes is small, because every open stream holds a buffer of it.
	streamBytes = 4 << 10
	// pieceBytes is how much a client must take within its patience.
	pieceBytes = 32 << 10
)

// Header returns the headers of the answer to the client. What is set here before the
// answer begins wins over the upstream's.
func (c *Call) Header() http.Header { return c.w.Header() }

// Answer returns a writer that, at its first Write, sends the upstream's status and its
// headers without its length, and that flushes each Write. For an event stream the headers go
// at once. Until they have gone, the call may still get another answer.
func (c *Call) Answer(resp *http.Response) io.Writer {
	a := &answer{call: c, status: resp.StatusCode, header: resp.Header.Clone()}
	a.header.Del("Content-Length")
	if isEventStream(resp) {
		_, _ = a.Write(nil) // the next Write fails too
	}
	return a
}

// Relay sends an answer as it is, and closes its body. If that breaks, or another answer has
// begun, it calls Abort.
func (c *Call) Relay(resp *http.Response) {
	defer resp.Body.Close()
	if c.answered {
		c.Abort()
	}
	a := &answer{call: c, status: resp.StatusCode, header: resp.Header}
	size := min(pieceBytes, resp.ContentLength+1)
	if resp.ContentLength < 0 {
		size = streamBytes
		_, _ = a.Write(nil) // the next Write fails too
	}
	_, err := io.CopyBuffer(a, resp.Body, make([]byte, size))
	if err != nil {
		c.Fail(err)
		return
	}
	a.begin() // it may have no body
}

// Fail answers 502, unless the client has left. If an answer has begun, it calls Abort.
func (c *Call) Fail(err error) {
	hasLeft := c.Request.Context().Err() != nil || errors.Is(err, errNotTaken)
	cause := causeOf(err, c.Request)
	if !hasLeft {
		c.log.Warn("a call to an upstream failed", zap.String("upstream", c.Upstream.Name), zap.String("error", cause))
	}
	if c.answered {
		c.Abort()
	}
	if !hasLeft {
		c.refuse(http.StatusBadGateway, fmt.Sprintf("the call to the upstream %s failed: %.300s", c.Upstream.Name, cause))
	}
}

// Abort breaks the client's connection, so that a broken stream looks broken. It does so by a
// panic that net/http recovers, and does not return.
func (c *Call) Abort() { panic(http.ErrAbortHandler) }

func (c *Call) refuse(status int, message string) {
	c.prepareStatus()
	Refuse(c.w, c.Request, status, message)
}

// prepareStatus comes before any status is sent.
func (c *Call) prepareStatus() {
	c.answered = true
	c.limitWrite()
	if !c.upload.complete.Load() {
		c.w.Header().Set("Connection", "close") // or net/http would first wait for the rest of the body
	}
}

// finish keeps net/http from ending a call that got no answer with an empty 200.
func (c *Call) finish() {
	switch {
	case c.answered:
		c.limitWrite() // for the end of the body
	case c.Request.Context().Err() != nil:
		c.refuse(http.StatusServiceUnavailable, "the gateway is stopping; try again") // or nobody is there to read it
	default:
		c.Fail(errors.New("its answer was empty"))
	}
}

func (c *Call) limitWrite() {
	_ = c.control.SetWriteDeadline(time.Now().Add(c.patience)) // fails only on a closed connection
}

func isEventStream(resp *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/event-stream")
}

var errNotTaken = errors.New("the client does not take the answer")

// An answer writes an upstream's status and headers, and then a body, to the client.
type answer struct {
	call   *Call
	status int
	header http.Header
}

func (a *answer) begin() {
	if a.call.answered {
		return
	}
	addAnswerHeaders(a.call.w.Header(), a.header)
	a.call.prepareStatus()
	a.call.w.WriteHeader(a.status)
}

func (a *answer) Write(data []byte) (written int, err error) {
	a.begin()
	for piece := range slices.Chunk(data, pieceBytes) {
		a.call.limitWrite()
		n, err := a.call.w.Write(piece)
		written += n
		if err != nil {
			return written, fmt.Errorf("%w: %w", errNotTaken, err)
		}
	}
	if err := a.call.control.Flush(); err != nil {
		return written, fmt.Errorf("%w: %w", errNotTaken, err)
	}
	return written, nil
}
