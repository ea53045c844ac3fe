package bus

import (
	"cmp"
	"strconv"
	"strings"
)

// DefaultPrefix is the first token of every subject, unless configured.
const DefaultPrefix = "echo"

// Subjects names the subjects and streams under one prefix.
type Subjects string

func (s Subjects) join(tokens ...string) string { return string(s) + "." + strings.Join(tokens, ".") }

// In is where a record's commands are published.
func (s Subjects) In(record string) string { return s.join("in", record) }

// Events matches a record's events; the record may be "*".
func (s Subjects) Events(record string) string { return s.join("events", record, ">") }

func (s Subjects) eventsOf(record, kind string) string {
	return s.join("events", record, cmp.Or(kind, ">"))
}

// recordOfEvent returns the record in a subject that Events matches.
func (s Subjects) recordOfEvent(subject string) string {
	record, _, _ := strings.Cut(strings.TrimPrefix(subject, s.join("events", "")), ".")
	return record
}

// Stream carries the text of a record's replies.
func (s Subjects) Stream(record string) string { return s.join("stream", record) }

// Read is where a read is requested.
func (s Subjects) Read(record, verb string) string { return s.join("read", record, verb) }

// Admin is where an operator's request goes.
func (s Subjects) Admin(verb string) string { return s.join("admin", verb) }

// partition is where the command stream keeps what came to In.
func (s Subjects) partition(p int) string { return s.join("cmd", strconv.Itoa(p)) + "." }

// emit is where workers publish events. The stream drops duplicates before it
// republishes under Events, so plain subscribers see none either.
func (s Subjects) emit(record, kind string) string { return s.join("emit", record, kind) }
func (s Subjects) wake(stage string) string        { return s.join("wake", stage) }
func (s Subjects) rejected(record string) string   { return s.join("rejected", record) }

// CommandStream is the name of the work queue of commands.
func (s Subjects) CommandStream() string { return strings.ToUpper(string(s)) + "_COMMANDS" }

// EventStream is the name of the stream of events.
func (s Subjects) EventStream() string { return strings.ToUpper(string(s)) + "_EVENTS" }

// RejectedStream is the name of the stream of rejected payloads.
func (s Subjects) RejectedStream() string { return strings.ToUpper(string(s)) + "_REJECTED" }
