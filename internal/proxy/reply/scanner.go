package reply

import (
	"bytes"
	"errors"
	"io"
	"strings"
)

const (
	// smallBuffer is all that a stream keeps while its events are small.
	smallBuffer = 2 << 10
	// idleBuffer is the most that is kept once a large event has passed.
	idleBuffer = 8 << 10
	// maxFrame is 64 MiB of data, and room for what surrounds it.
	maxFrame = 65 << 20
)

var errTooLarge = errors.New("an event or a body of the upstream's is larger than 64 MiB")

const (
	byteOrderMark = "\uFEFF"
	space         = " \t\r\n"
)

// A framing is the way in which an answer holds its JSON.
type framing int

const (
	wholeBody framing = iota
	eventStream
	// jsonArray is Gemini's stream without alt=sse.
	jsonArray
)

// A scanner cuts an answer into frames. Together they have all its bytes.
type scanner struct {
	body    io.Reader
	framing framing
	// buffer[start:] has been read, and is in no frame yet.
	buffer []byte
	start  int
	// err ends the reading. It is io.EOF if all went well.
	err error
	cursor
}

// A cursor saves a frame that comes in many reads from being searched many times.
// Its offsets count from the frame's start.
type cursor struct {
	// at is the first byte that has not been looked at.
	at int

	// line is where an event's current line starts, and firstData where its first line
	// of data ends.
	line, firstData int
	multiline       bool

	// depth counts the open brackets of an element, which starts at element.
	depth, element int
	inString       bool
}

func (s *scanner) unread() []byte { return s.buffer[s.start:] }

// rest returns all that is in no frame yet.
func (s *scanner) rest() io.Reader { return io.MultiReader(bytes.NewReader(s.unread()), s.body) }

func (s *scanner) failure() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

// fill reads once.
func (s *scanner) fill() {
	unread := s.unread()
	switch {
	case len(unread) >= maxFrame:
		s.err = errTooLarge
		return
	case len(unread) == cap(s.buffer):
		s.buffer = append(make([]byte, 0, min(max(smallBuffer, 2*len(unread)), maxFrame)), unread...)
	case cap(s.buffer) > idleBuffer && s.start > 0 && len(unread) < smallBuffer:
		s.buffer = append(make([]byte, 0, smallBuffer), unread...)
	case s.start > 0:
		s.buffer = append(s.buffer[:0], unread...)
	}
	s.start = 0
	n, err := s.body.Read(s.buffer[len(s.buffer):cap(s.buffer)])
	s.buffer, s.err = s.buffer[:len(s.buffer)+n], err
}

// detect reads the first bytes that say something. They count for more than the
// content type, which some servers set without looking at what they send.
func (s *scanner) detect(contentType string, arrays bool) {
	head := ""
	starts := func(prefix string) bool { return strings.HasPrefix(head, prefix) }
	mayBecome := func(prefix string) bool { return len(head) < len(prefix) && strings.HasPrefix(prefix, head) }
	for s.err == nil && len(s.buffer) < smallBuffer && (mayBecome(dataField) || mayBecome(nameField) || mayBecome(byteOrderMark)) {
		s.fill()
		content := bytes.TrimLeft(s.buffer, space+byteOrderMark)
		head = string(content[:min(len(content), len(nameField))])
	}
	switch {
	case starts("[") && arrays:
		s.framing = jsonArray
	case starts("{"):
		s.framing = wholeBody
	case starts(dataField), starts(nameField), starts(":"), strings.Contains(strings.ToLower(contentType), "event-stream"):
		s.framing = eventStream
	}
}

// next returns the next frame, if it has been read. When the reading has ended,
// whatever is left is the last frame.
func (s *scanner) next() (frame, bool) {
	switch s.framing {
	case eventStream:
		if n := s.eventLength(); n > 0 {
			return eventFrame(s.cut(n)), true
		}
	case jsonArray:
		if n := s.elementLength(); n > 0 {
			element := s.element
			raw := s.cut(n)
			return frame{raw: raw, data: raw[element:]}, true
		}
	case wholeBody:
	}
	if s.err == nil || errors.Is(s.err, errTooLarge) || len(s.unread()) == 0 {
		return frame{}, false
	}
	return s.lastFrame(s.cut(len(s.unread()))), true
}

func (s *scanner) cut(n int) string {
	raw := string(s.unread()[:n])
	s.start += n
	s.cursor = cursor{}
	return raw
}

func (s *scanner) lastFrame(raw string) frame {
	content := strings.Trim(raw, space+byteOrderMark)
	switch s.framing {
	case eventStream:
		f := eventFrame(raw)
		f.open = true
		return f
	case jsonArray:
		closes := strings.Trim(content, "["+space) == "]"
		return frame{raw: raw, closes: closes, open: !closes}
	default:
		return frame{raw: raw, data: content, open: s.failure() != nil}
	}
}

// eventLength returns the length of the next event, or 0 if it is not whole.
func (s *scanner) eventLength() int {
	unread := s.unread()
	for {
		n := bytes.IndexByte(unread[s.at:], '\n')
		if n < 0 {
			s.at = len(unread)
			return 0
		}
		s.at += n + 1
		line := unread[s.line:s.at]
		s.line = s.at
		switch {
		case string(line) == "\n", string(line) == "\r\n":
			return s.at
		case s.multiline, !bytes.HasPrefix(line, []byte(dataField)):
		case s.firstData == 0:
			s.firstData = s.at
		case isObject(eventFrame(string(unread[:s.firstData])).data):
			return s.firstData // the server leaves out the empty lines
		default:
			s.multiline = true
		}
	}
}

// elementLength returns the length of an array's next object with all that is before
// it, or 0 if it is not whole.
func (s *scanner) elementLength() int {
	unread := s.unread()
	for ; s.at < len(unread); s.at++ {
		switch c := unread[s.at]; {
		case s.inString && c == '\\':
			s.at++
		case c == '"':
			s.inString = !s.inString
		case s.inString:
		case c == '{' && s.depth == 0:
			s.depth, s.element = 1, s.at
		case c == '{':
			s.depth++
		case c == '}' && s.depth == 1:
			return s.at + 1
		case c == '}' && s.depth > 1:
			s.depth--
		}
	}
	return 0
}
