package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"
)

const (
	// maxMessage bounds one message from a server, on every transport.
	maxMessage = 32 << 20
	// maxOutline bounds what is remembered of a message that is dropped.
	maxOutline = 4 << 10
	// standInCode marks the error that takes a dropped reply's place. It is
	// outside the range that JSON-RPC reserves.
	standInCode = -41300
)

var errTooLarge = fmt.Errorf("its reply is over the limit of %d MiB, and was dropped", maxMessage>>20)

// A boundedStream passes on the messages of a stream that all calls share, and
// holds at most limit bytes of one. A longer message is read to its end and
// dropped. If it was a reply, a stand-in with its id is passed on, so that its
// call ends and no other is disturbed.
type boundedStream struct {
	source *bufio.Reader
	limit  int
	// events says that a message is a server-sent event, and not a line.
	events bool

	ready []byte // the unread part of a message
	err   error  // what follows it
}

func boundLines(source io.Reader, limit int) io.Reader {
	return &boundedStream{source: bufio.NewReader(source), limit: limit}
}

func boundEvents(source io.Reader, limit int) io.Reader {
	return &boundedStream{source: bufio.NewReader(source), limit: limit, events: true}
}

func (b *boundedStream) Read(p []byte) (int, error) {
	for len(b.ready) == 0 {
		if b.err != nil {
			return 0, b.err
		}
		b.ready, b.err = b.next()
	}
	n := copy(p, b.ready)
	b.ready = b.ready[n:]
	if len(b.ready) == 0 {
		b.ready = nil // an idle connection must not keep its last message
	}
	return n, nil
}

// next returns a message, its stand-in or nothing.
func (b *boundedStream) next() ([]byte, error) {
	m := message{limit: b.limit}
	last, err := b.readLine(&m)
	for !last && err == nil {
		last, err = b.readLine(&m)
	}
	if !m.dropped {
		return quoteSchemaIn(m.text.Bytes()), err
	}
	id := m.outline.replyID()
	if id == nil {
		return nil, err
	}
	standIn := fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, id, standInCode, errTooLarge)
	if b.events {
		return []byte("data: " + standIn + "\n\n"), err
	}
	return []byte(standIn + "\n"), err
}

// readLine adds a line to m, piece by piece, and reports whether it ends m.
func (b *boundedStream) readLine(m *message) (last bool, err error) {
	piece, err := b.source.ReadSlice('\n')
	content, isJSON := piece, true
	last = true
	if b.events {
		content, isJSON = bytes.CutPrefix(piece, []byte("data:"))
		last = len(bytes.TrimRight(piece, "\r\n")) == 0
	}
	for {
		m.keep(piece)
		if isJSON {
			m.outline.add(content)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return last, err
		}
		piece, err = b.source.ReadSlice('\n')
		content = piece
	}
}

func isStandIn(response *transport.JSONRPCResponse) bool {
	return response != nil && response.Error != nil &&
		response.Error.Code == standInCode && response.Error.Message == errTooLarge.Error()
}

// A message is one that is being read.
type message struct {
	limit   int
	text    bytes.Buffer
	dropped bool
	outline outline
}

func (m *message) keep(piece []byte) {
	if m.dropped || m.text.Len()+len(piece) > m.limit {
		m.dropped, m.text = true, bytes.Buffer{}
		return
	}
	m.text.Write(piece)
}

// An outline is a JSON object with its inner objects and arrays emptied, as in
// {"result":{},"id":7}. The id may well come last, so a message's start does not
// tell whose it is.
type outline struct {
	text              []byte
	depth             int
	inString, escaped bool
}

func (o *outline) add(piece []byte) {
	for _, c := range piece {
		before := o.depth
		o.step(c)
		outer := before <= 1 || o.depth <= 1
		if outer && len(o.text) < maxOutline {
			o.text = append(o.text, c)
		}
	}
}

func (o *outline) step(c byte) {
	switch {
	case o.escaped:
		o.escaped = false
	case c == '"':
		o.inString = !o.inString
	case o.inString:
		o.escaped = c == '\\'
	case c == '{' || c == '[':
		o.depth++
	case c == '}' || c == ']':
		o.depth--
	}
}

// replyID returns nil for what is not a reply. A server numbers its own requests,
// so one of them may have the id of a call in flight.
func (o *outline) replyID() json.RawMessage {
	var fields struct {
		ID     json.RawMessage `json:"id"`
		Method string          `json:"method"`
	}
	if json.Unmarshal(o.text, &fields) != nil || fields.Method != "" {
		return nil
	}
	return fields.ID
}

// boundedEvents bounds streams of events. At an event over the limit the library
// stops reading one, and on the SSE transport leaves every call waiting.
type boundedEvents struct{ next http.RoundTripper }

func (b boundedEvents) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := b.next.RoundTrip(req)
	if err != nil || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return response, err
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{boundEvents(response.Body, maxMessage), response.Body}
	return response, nil
}
