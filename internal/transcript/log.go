package transcript

import (
	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/pkg/events"
)

// An agentLog is a coding agent's, with an entry on each line. Most entries are no messages, and
// each version adds kinds, so it passes over those that it does not know. A later entry can take
// back an earlier one, so no conversation is given before the log's end.
//
// Where the agent has compacted its history, a new conversation begins with what it kept. Each is
// thus a history that was really sent, and an estimate takes no credit for the agent's own savings.
type agentLog interface {
	take(entry gjson.Result, line int) error
	conversations() []conversation
}

// readLog reads to the end of the file. It gives what precedes an error too, since a log that is
// still being written may end within a line.
func readLog(scan *scanner, v value, log agentLog) (_ []conversation, err error) {
	for err == nil {
		if err = log.take(gjson.Parse(v.text), v.line); err != nil {
			err = atLine(v.line, err)
			break
		}
		v, err = scan.next()
	}
	all := log.conversations()
	for i := range all {
		all[i].items = withoutLargeMedia(all[i].items)
	}
	return all, err
}

// withoutLargeMedia keeps only the text and the tool traffic of a message that a screenshot or a
// document has made too large for a command.
func withoutLargeMedia(items []Item) (kept []Item) {
	for _, item := range items {
		m := item.Message
		if len(m.Raw) <= events.MaxCommandBytes-events.MaxMetadataBytes {
			kept = append(kept, item)
			continue
		}
		pieces, err := formats.Expand(m)
		if err != nil {
			pieces = nil
			kept = append(kept, item) // to be refused, with its line
		}
		for _, piece := range pieces {
			piece.Format, piece.Raw, piece.Continues = "", nil, false
			kept = append(kept, Item{Message: piece, Line: item.Line})
		}
	}
	return kept
}
