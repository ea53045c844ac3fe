package reply

import (
	"io"
	"strings"
)

// An output writes frames to the client. Frames may be left out or come from several
// answers, so it mends the punctuation between them.
type output struct {
	w       io.Writer
	framing framing
	// ready is what the next flush writes.
	ready []byte
	// missing is what the latest event lacks to be whole, if more should follow it.
	missing string
	// elements counts those of an array, and closed says that it has ended.
	elements int
	closed   bool
	err      error
}

func (o *output) add(frames ...frame) {
	for _, f := range frames {
		switch o.framing {
		case eventStream:
			o.addEvent(f)
		case jsonArray:
			o.addElement(f)
		case wholeBody:
			o.ready = append(o.ready, f.raw...)
		}
	}
}

func (o *output) addEvent(f frame) {
	o.ready = append(append(o.ready, o.missing...), f.raw...)
	switch {
	case !f.open:
		o.missing = ""
	case strings.HasSuffix(f.raw, "\n"):
		o.missing = "\n"
	default:
		o.missing = "\n\n"
	}
}

func (o *output) addElement(f frame) {
	raw := f.raw
	opens := strings.HasPrefix(strings.TrimLeft(raw, space+byteOrderMark), "[")
	switch {
	case f.open, opens == (o.elements == 0):
	case f.closes && opens:
		raw = "]"
	case f.closes:
		raw = "[]"
	case opens:
		raw = ",\r\n" + f.data
	default:
		raw = "[" + f.data
	}
	o.ready = append(o.ready, raw...)
	o.elements++
	o.closed = f.closes
}

// addFailure adds an error event as the stream's last.
func (o *output) addFailure(name, data string) {
	if o.framing == jsonArray {
		o.add(frame{raw: ",\r\n" + data, data: data}, frame{raw: "]", closes: true})
		return
	}
	if name != "" {
		name = nameField + " " + name + "\n"
	}
	o.add(frame{raw: name + dataField + " " + data + "\n\n"})
}

// flush writes nothing once a write has failed.
func (o *output) flush() error {
	if len(o.ready) > 0 && o.err == nil {
		_, o.err = o.w.Write(o.ready)
	}
	o.ready = o.ready[:0]
	if cap(o.ready) > idleBuffer {
		o.ready = nil
	}
	return o.err
}
