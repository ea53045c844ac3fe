package core

import (
	"encoding/json"
	"strconv"

	"github.com/echo/echo/pkg/events"
)

// Part names a part of a record, and the stage that works on it.
type Part string

// The parts of a record.
const (
	PartLog    Part = "log"
	PartTopic  Part = "topic"
	PartWindow Part = "window"
	PartAgent  Part = "agent"
)

// The names and the JSON of a record's fields are the stored format. Changing
// their meaning needs a new Format.
const epochKey = "epoch" // changes when text is erased

func headKey(p Part) string    { return "h:" + string(p) }
func versionKey(p Part) string { return "h:" + string(p) + ":v" }

// Ingest writes these.
func entryKey(n int) string        { return "m:" + strconv.Itoa(n) } // entry
func bodyKey(n int) string         { return "b:" + strconv.Itoa(n) } // events.Message, if the entry is not all of it
func resultsKey(n int) string      { return "u:" + strconv.Itoa(n) } // []int, the results of the calls in n
func controlKey(k int) string      { return "c:" + strconv.Itoa(k) } // control
func idKey(id string) string       { return "i:" + id }              // usedID
func rejectedKey(id string) string { return "r:" + id }              // true, if a command or message of this id was rejected

// The topic stage writes these.
func verdictKey(n int) string  { return "v:" + strconv.Itoa(n) } // verdict
func decisionKey(k int) string { return "d:" + strconv.Itoa(k) } // control

// The archive stage writes these.
func stubKey(n int) string        { return "s:" + strconv.Itoa(n) } // stub
func archiveKey(id string) string { return "a:" + id }              // int, the message's position

// messageOverhead is what a provider's framing adds to each message's tokens.
const messageOverhead = 4

// An entry is what the rules need of a message. Only erasure changes it.
type entry struct {
	ID     string      `json:"id"`
	N      int         `json:"n"`
	Role   string      `json:"r"`
	Author string      `json:"a,omitempty"`
	Time   events.Time `json:"t"`
	// Gist is the text's start. More says that the message is stored apart,
	// because the entry does not hold all of it.
	Gist string `json:"g,omitempty"`
	More bool   `json:"m,omitempty"`
	// Tokens counts the text and the calls; TextTokens and TextBytes the text.
	Tokens     int `json:"k"`
	TextTokens int `json:"kt"`
	TextBytes  int `json:"b"`
	// Turn is the user message that this one follows, 0 if none.
	Turn int `json:"u,omitempty"`
	// Unit is set on a message with calls and on their results, to the position
	// of the former. Call is the index of the call that a result answers.
	Unit int `json:"un,omitempty"`
	Call int `json:"c,omitempty"`
	// Pinned says that it arrived pinned.
	Pinned bool `json:"p,omitempty"`
	marks
	Removed bool `json:"x,omitempty"`
	// Continued keeps a removed message's Continues.
	Continued bool `json:"xc,omitempty"`
}

// marks are set by the agent on the messages that it writes.
type marks struct {
	// Answer holds a user's answer to a question, and is never excluded.
	Answer bool `json:"an,omitempty"`
	// Recalled repeats an archived original, and is never archived itself.
	Recalled bool `json:"rc,omitempty"`
}

// leader returns the position that stands for the message's unit.
func (e *entry) leader() int {
	if e.Unit != 0 {
		return e.Unit
	}
	return e.N
}

func (e *entry) isResult() bool { return e.Unit != 0 && e.Unit != e.N }

// counts says whether the message has a say in the topic.
func (e *entry) counts() bool {
	return !e.Removed && e.Unit == 0 && e.Gist != "" && (e.Role == events.RoleUser || e.Role == events.RoleAssistant)
}

func (e *entry) line() Line { return Line{N: e.N, Role: e.Role, Author: e.Author, Text: e.Gist} }

// usedID remembers a command's id. Digest is blurred with an erased text.
type usedID struct {
	N        int    `json:"n,omitempty"`
	Position int    `json:"p,omitempty"`
	Digest   string `json:"d,omitempty"`
}

// A control takes effect after message After and before the next. Ingest writes
// controls for the topic stage, which passes them on among its decisions.
type control struct {
	After int `json:"after"`
	// Kind is a type of command, or kindInclude.
	Kind     string           `json:"kind"`
	N        int              `json:"n,omitempty"`
	Settings *events.Settings `json:"settings,omitempty"`
	// Out says that an unpinned message is excluded again.
	Out bool `json:"out,omitempty"`
}

// kindInclude is the topic stage's decision to include message N after all.
const kindInclude = "include"

type verdict struct {
	// Out says that the rules exclude the message, and Held that a pin
	// overrides them.
	Out    bool   `json:"o,omitempty"`
	Held   bool   `json:"h,omitempty"`
	Reason string `json:"r"`
	// FirstOut is whether it was excluded on arrival. The archive stage goes by
	// this, and learns of later verdicts from the decisions, in their order.
	FirstOut bool `json:"f,omitempty"`
}

func (v verdict) excluded() bool { return v.Out && !v.Held }

func (v verdict) reason() string {
	if v.Out && v.Held {
		return events.ReasonPinned
	}
	return v.Reason
}

type stub struct {
	ArchiveID string `json:"id"`
	Text      string `json:"t"`
	Tokens    int    `json:"k"`
}

// encode marshals one of core's own types, which cannot fail.
func encode(v any) json.RawMessage {
	data, err := events.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func keysOf(key func(int) string, positions []int) []string {
	keys := make([]string, len(positions))
	for i, n := range positions {
		keys[i] = key(n)
	}
	return keys
}

// span returns the numbers from first to last.
func span(first, last int) []int {
	var all []int
	for n := first; n <= last; n++ {
		all = append(all, n)
	}
	return all
}
