package transcript

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/pkg/events"
)

// maxValueBytes bounds one conversation, which is all that a reader holds.
const maxValueBytes = 256 << 20

// A scanner cuts a stream into JSON values, or into lines, and counts lines.
// Arrays at the top are opened, so that an export is never held whole.
type scanner struct {
	in   *bufio.Reader
	line int
	// tabs counts those that peek has passed over in this line.
	tabs int
	// opened is the line of the array that is being read, or 0.
	opened int
	// needComma says that an element of that array was the last thing read.
	needComma bool
	// again repeats a result of next that was unread.
	again func() (value, error)
}

// A value is valid JSON and where it stood.
type value struct {
	text string
	line int
	// breaks has the offsets of the line breaks in text.
	breaks []int
}

// lineAt returns the line of an offset in the value.
func (v value) lineAt(offset int) int {
	before, _ := slices.BinarySearch(v.breaks, offset)
	return v.line + before
}

func atLine(line int, err error) error {
	if _, ok := errors.AsType[*events.Error](err); ok {
		return provider.Within(fmt.Sprintf("line %d", line), err)
	}
	return fmt.Errorf("line %d: %w", line, err)
}

func badJSON(line int, format string, args ...any) error {
	return atLine(line, events.Errorf(events.CodeBadJSON, format, args...))
}

// peek returns the next byte that is not white space, and leaves it unread.
func (s *scanner) peek() (byte, error) {
	for {
		c, err := s.in.ReadByte()
		switch {
		case errors.Is(err, io.EOF):
			return 0, io.EOF
		case err != nil:
			return 0, atLine(s.line, err)
		case c == '\n':
			s.line, s.tabs = s.line+1, 0
		case c == '\t':
			s.tabs = min(s.tabs+1, mostColumns)
		case c != ' ' && c != '\r':
			return c, s.in.UnreadByte()
		}
	}
}

// next returns the next object, or the next element of an array at the top.
func (s *scanner) next() (value, error) {
	if again := s.again; again != nil {
		s.again = nil
		return again()
	}
	for afterComma := false; ; {
		c, err := s.peek()
		switch {
		case errors.Is(err, io.EOF) && s.opened > 0:
			return value{}, badJSON(s.line, "the file ends inside the list that starts on line %d", s.opened)
		case err != nil:
			return value{}, err
		case c == '[' && s.opened == 0:
			s.opened = s.line
		case c == ']' && s.opened > 0 && !afterComma:
			s.opened, s.needComma = 0, false
		case c == ',' && s.needComma:
			s.needComma, afterComma = false, true
		case s.needComma:
			return value{}, badJSON(s.line, "want , or ] but found %s", s.found())
		case c == '{' || c == '[':
			s.needComma = s.opened > 0
			return s.value()
		case afterComma:
			return value{}, badJSON(s.line, "want a JSON object after the comma but found %s", s.found())
		default:
			return value{}, badJSON(s.line, "want a JSON object but found %s; if this is plain text, give the format text", s.found())
		}
		_, _ = s.in.Discard(1) // peek has seen it
	}
}

func (s *scanner) unread(v value, err error) { s.again = func() (value, error) { return v, err } }

func (s *scanner) found() string {
	r, _, _ := s.in.ReadRune() // peek has seen its first byte
	return fmt.Sprintf("%q", r)
}

// value reads to the bracket that closes the one at hand.
func (s *scanner) value() (value, error) {
	v := value{line: s.line}
	var data []byte
	var b brackets
	for !b.done && len(data) <= maxValueBytes {
		if _, err := s.in.Peek(1); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return v, atLine(s.line, err)
		}
		chunk, _ := s.in.Peek(s.in.Buffered()) // it is buffered
		n := b.feed(chunk)
		data = append(data, chunk[:n]...)
		_, _ = s.in.Discard(n) // likewise
	}
	v.text, v.breaks = string(data), b.breaks
	s.line += len(v.breaks)
	return v, v.check(data)
}

func (v value) check(data []byte) error {
	if !json.Valid(data) {
		syntax, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
		if len(data) > maxValueBytes && int(syntax.Offset) >= len(data) {
			return atLine(v.line, events.Errorf(events.CodeLimit, "one conversation may have %d MiB", maxValueBytes>>20))
		}
		if line := v.lineAt(int(syntax.Offset) - 1); line != v.line {
			return badJSON(line, "%v, in the value that starts on line %d", syntax, v.line)
		}
		return badJSON(v.line, "%v", syntax)
	}
	if !utf8.Valid(data) {
		for i, line := range bytes.Split(data, []byte("\n")) {
			if !utf8.Valid(line) {
				return badJSON(v.line+i, notUnicode)
			}
		}
	}
	return nil
}

const notUnicode = "the file is not UTF-8, or UTF-16 with a byte-order mark; save it as UTF-8"

// brackets finds the end of a JSON value. It checks nothing else.
type brackets struct {
	offset, depth         int
	quoted, escaped, done bool
	breaks                []int
}

// feed returns how much of chunk belongs to the value.
func (b *brackets) feed(chunk []byte) int {
	for i, c := range chunk {
		switch {
		case c == '\n':
			b.breaks = append(b.breaks, b.offset+i)
			b.done = b.quoted // no string holds a line break, so the value is broken
		case b.escaped:
			b.escaped = false
		case c == '"':
			b.quoted = !b.quoted
		case b.quoted:
			b.escaped = c == '\\'
		case c == '{' || c == '[':
			b.depth++
		case c == '}' || c == ']':
			b.depth--
			b.done = b.depth == 0
		}
		if b.done {
			return i + 1
		}
	}
	b.offset += len(chunk)
	return len(chunk)
}

// textLine returns the next line that is not blank. It keeps the tabs that begin it, which in a
// table are empty cells.
func (s *scanner) textLine() (string, error) {
	for {
		if _, err := s.peek(); err != nil {
			return "", err
		}
		line := bytes.Repeat([]byte("\t"), s.tabs)
		for {
			c, err := s.in.ReadByte()
			if err != nil && !errors.Is(err, io.EOF) {
				return "", atLine(s.line, err)
			}
			if err != nil {
				break
			}
			if c == '\n' || c == '\r' {
				_ = s.in.UnreadByte() // for peek to count; it follows a read
				break
			}
			if line = append(line, c); len(line) > events.MaxTextBytes {
				return "", atLine(s.line, events.Errorf(events.CodeLimit, "a line of text may have 512 KiB"))
			}
		}
		if bytes.HasPrefix(line, []byte(zipMagic)) {
			return "", atLine(s.line, provider.Invalid("this is a zip, which must be whole and be named as a file"))
		}
		if !utf8.Valid(line) {
			return "", atLine(s.line, provider.Invalid(notUnicode))
		}
		if bytes.IndexByte(line, 0) >= 0 {
			return "", atLine(s.line, provider.Invalid("a NUL byte: the file is binary, or UTF-16 without a byte-order mark; save it as UTF-8"))
		}
		if len(bytes.TrimSpace(line)) > 0 {
			return string(line), nil
		}
	}
}
