package reply

import (
	"strings"

	"github.com/echo/echo/internal/rawjson"
)

// Fields of an event.
const (
	dataField = "data:"
	nameField = "event:"
)

// A frame is an event of a stream, an element of an array with the punctuation before
// it, or a whole body.
type frame struct {
	raw string
	// data is what raw carries, without white space around it. A comment has none.
	data     string
	isObject bool
	// open says that the answer ended before the frame did. An event's data may be
	// whole all the same.
	open bool
	// closes says that this is the end of an array.
	closes bool
}

func eventFrame(raw string) frame {
	var first string
	var more []string
	found := false
	for line := range strings.Lines(strings.TrimPrefix(raw, byteOrderMark)) {
		value, isData := strings.CutPrefix(line, dataField)
		switch {
		case isData && found:
			more = append(more, value)
		case isData:
			first, found = value, true
		}
	}
	return frame{raw: raw, data: strings.Trim(first+strings.Join(more, ""), space)}
}

// with returns the frame with other data. All else in it stays.
func (f frame) with(data string, framing framing) frame {
	if data == f.data {
		return f
	}
	if framing == eventStream {
		f.raw = eventWith(f.raw, data)
	} else {
		f.raw = strings.Replace(f.raw, f.data, data, 1)
	}
	f.data = data
	return f
}

// eventWith puts data, on one line, in the place of an event's first line of data.
func eventWith(event, data string) string {
	if strings.ContainsAny(data, "\r\n") {
		data = rawjson.Compact(data)
	}
	var out strings.Builder
	written := false
	for line := range strings.Lines(strings.TrimPrefix(event, byteOrderMark)) {
		switch {
		case !strings.HasPrefix(line, dataField):
			out.WriteString(line)
		case !written:
			lineEnd := line[len(strings.TrimRight(line, "\r\n")):]
			out.WriteString(dataField + " " + data + lineEnd)
			written = true
		}
	}
	return out.String()
}
