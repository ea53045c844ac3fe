package reply

import (
	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/pkg/events"
)

// A dialect reads and rewrites one API's answers, for all rounds of one reply. It
// notes what it finds in their [splice]. It is given JSON objects only.
type dialect interface {
	// begin starts a round.
	begin()
	// read takes the next event of a stream.
	read(event gjson.Result)
	// undecided reports whether a call has begun and its name has yet to come.
	undecided() bool
	// show returns what the client gets for an event. It is called once for each
	// that was read, in order, but perhaps after later ones were read.
	show(event gjson.Result) shown
	// whole takes an answer that is not streamed, and returns the body that the client
	// gets if no round follows.
	whole(body gjson.Result) string
	// end returns the message and the hidden calls of a round that has finished.
	end() (raw string, recalls []events.ToolCall)
	// seen returns the message that the client has got from the rounds that have ended.
	seen() string

	// tokens reads the API's usage object.
	tokens(usage gjson.Result) Usage
	// failure returns the name and the data of an error event.
	failure(status int, body []byte) (name, data string)
}

func newDialect(format string, s *splice) dialect {
	switch format {
	case events.FormatResponses:
		return &responsesDialect{splice: s}
	case events.FormatAnthropic:
		return &anthropicDialect{splice: s}
	case events.FormatGemini:
		return &geminiDialect{splice: s}
	}
	return &chatDialect{splice: s}
}

// shown is the data of the events that stand for one of the upstream's. If all are
// empty, that event is dropped.
type shown struct {
	// now goes out at once.
	now string
	// held finishes the reply. It goes out only if no round follows.
	held string
	// last is held too, and ends the answer.
	last string
}

// An ending says how a round has ended.
type ending int

const (
	unfinished ending = iota
	// complete: the model has said all that it wanted to.
	complete
	// stopped: a limit or a filter has ended the reply, which is still one.
	stopped
)

// endingOf reads a finish reason. A server that gave up has not finished.
func endingOf(reason string) ending {
	if reason == "" {
		return unfinished
	}
	switch provider.EndingOf(reason) {
	case provider.Finished:
		return complete
	case provider.Interrupted:
		return unfinished
	default:
		return stopped
	}
}

// A splice is what the relay and its dialect both know of the rounds.
type splice struct {
	hide bool
	// later says that this round is not the first.
	later bool
	// earlierUsage is the sum of the earlier rounds' usage objects.
	earlierUsage string
	// garbled says that the client has got something that is missing from the message.
	garbled bool
	findings
}

// findings are those of one round.
type findings struct {
	// understood says that the answer is in the API's form.
	understood bool
	// reported says that the answer holds an error.
	reported bool
	// hid says that a call is hidden, and called that the client has one.
	hid, called bool
	ending      ending
	// usage is the API's own object.
	usage string
}

func (s *splice) begin(later bool) {
	s.later = later
	s.earlierUsage = sum(s.earlierUsage, s.usage)
	s.findings = findings{}
}

// altered reports whether the client's reply differs from the upstream's answer.
// While it does not, events must keep their bytes.
func (s *splice) altered() bool { return s.hid || s.later }

// hides reports whether the client must not see a tool, or a call to it.
func (s *splice) hides(tool string) bool { return s.hide && tool == events.ToolRecall }

// noteCall notes a call to a tool, and reports whether it is hidden.
func (s *splice) noteCall(tool string) (hidden bool) {
	hidden = s.hides(tool)
	s.hid = s.hid || hidden
	s.called = s.called || !hidden
	return hidden
}

// mayGoOn reports whether another round may follow this one.
func (s *splice) mayGoOn() bool { return s.hid && !s.called && s.ending == complete }

// recall returns a hidden call.
func recall(id, arguments gjson.Result) events.ToolCall {
	return events.ToolCall{ID: id.Str, Name: events.ToolRecall, Arguments: []byte(provider.ArgumentObject([]byte(arguments.Raw)))}
}
