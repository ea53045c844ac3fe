package core

import (
	"cmp"
	"encoding/json"
	"math"

	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	// MessageOverhead is what a provider's framing adds to each message's tokens.
	MessageOverhead = 4
	// Batch is the most items that one call of a fold takes.
	Batch = 64
	// Ahead is how many messages a fold expects to find the next time.
	Ahead = 4

	gistBytes = 1000
	// A text must have so many tokens and bytes for a stub to be shorter.
	stubbableTokens, stubbableBytes = 32, 64
)

// Limit returns a setting's limit, for which 0 stands for none.
func Limit(setting int) int { return cmp.Or(setting, math.MaxInt32) }

// An Entry is what the rules need of a message. Only an erasure or a rewind changes it.
type Entry struct {
	ID string `json:"id"`
	// N is its position among the record's messages, from 1.
	N      int         `json:"n"`
	Role   string      `json:"r"`
	Author string      `json:"a,omitempty"`
	Time   events.Time `json:"t"`
	// Gist is the text's start. HasBody says that the message is stored apart too,
	// because the entry does not hold all of it.
	Gist    string `json:"g,omitempty"`
	HasBody bool   `json:"m,omitempty"`
	// Tokens counts the text and the calls; TextTokens and TextBytes the text.
	Tokens     int `json:"k"`
	TextTokens int `json:"kt"`
	TextBytes  int `json:"b"`
	// Attached, Reasoning and Bound are the provider.Weight of its Raw. They are zero
	// in an entry from format 1, so a read weighs the message itself.
	Attached  int  `json:"ka,omitempty"`
	Reasoning int  `json:"kr,omitempty"`
	Bound     bool `json:"bo,omitempty"`
	// Turn is the user message that this one follows, 0 if none.
	Turn int `json:"u,omitempty"`
	// Unit is set on a message with calls and on their results, to the position
	// of the former. Call is the index of the call that a result answers.
	Unit int `json:"un,omitempty"`
	Call int `json:"c,omitempty"`
	// Calls counts its own calls. It is zero in an entry from format 1.
	Calls int `json:"cs,omitempty"`
	// SentPinned says how it arrived. LogHead.Pinned says how it stands.
	SentPinned bool `json:"p,omitempty"`
	Traits
	Rewind  Rewind `json:"w,omitzero"`
	Removed bool   `json:"x,omitempty"`
	// Continued keeps a removed message's Continues.
	Continued bool `json:"xc,omitempty"`
}

// Traits are set by the agent and the proxy on the messages that they write.
type Traits struct {
	// Answer holds a user's answer to a question, and is never excluded.
	Answer bool `json:"an,omitempty"`
	// Recalled repeats an archived original, and is never archived itself.
	Recalled bool `json:"rc,omitempty"`
	// Preface belongs to a reply.
	Preface Preface `json:"pf,omitzero"`
	// Link is that of a message in the Thread. Omitted is the share of Attached that is left out
	// of it: the proxy's media, or the text of memories.
	Link    string `json:"l,omitempty"`
	Omitted int    `json:"ko,omitempty"`
}

// A Preface is what a request of the agent or the proxy ended in, beyond the conversation. Later
// requests have it in the same place, just before the reply, so that their prefix stays the same.
type Preface struct {
	// Found are the positions that it quoted, each in up to Limit tokens.
	Found []int `json:"found,omitempty"`
	Limit int   `json:"limit,omitempty"`
	// Memories are what it quoted from the user's other records, and Searches what the model found
	// there in its Rounds. Their text is read from those records each time, and so goes when that is erased.
	Memories []events.Source   `json:"memories,omitempty"`
	Searches [][]events.Source `json:"searches,omitempty"`
	// Note is Echo's own word to the model.
	Note string `json:"note,omitempty"`
	// Rounds are the provider's replies that the proxy's client saw as one. Their recalls share Limit.
	Rounds []json.RawMessage `json:"rounds,omitempty"`
	// Tokens counts what those add, and Reserve the request's prompt and tools.
	Tokens  int `json:"k,omitempty"`
	Reserve int `json:"reserve,omitempty"`
	// Blind comes with Reserve, and says that those tools cannot open a stub.
	Blind bool `json:"blind,omitempty"`
}

func newEntry(m events.Message, n int) Entry {
	weight := formats.Weigh(m)
	e := Entry{
		ID: m.ID, N: n, Role: m.Role, Author: m.Author, Time: m.Time, SentPinned: m.Pinned, Calls: len(m.ToolCalls),
		Gist: tokenizer.ClipBytes(m.Text, gistBytes), TextTokens: tokenizer.Count(m.Text), TextBytes: len(m.Text),
		Attached: weight.Attached, Reasoning: weight.Reasoning, Bound: weight.Bound,
	}
	hasOtherFields := m.Role == events.RoleTool || len(m.Metadata)+len(m.ToolCalls)+len(m.Name)+len(m.Raw) > 0
	e.HasBody = len(m.Text) > gistBytes || hasOtherFields
	e.Tokens = e.TextTokens + CallTokens(m.ToolCalls)
	return e
}

// CallTokens counts the names and the arguments of calls.
func CallTokens(calls []events.ToolCall) int {
	tokens := 0
	for _, call := range calls {
		tokens += tokenizer.Count(call.Name) + tokenizer.Count(string(call.Arguments))
	}
	return tokens
}

// AllTokens counts all that its own provider would be sent of the message.
func (e Entry) AllTokens() int { return e.Tokens + e.Attached + e.Reasoning }

// HistoryTokens is its share of LogHead.Tokens.
func (e Entry) HistoryTokens() int {
	if e.Removed || e.Rewind.Control != 0 {
		return 0
	}
	return e.AllTokens() + MessageOverhead
}

// ownTurn is Turn, but for a user's message its own position.
func (e Entry) ownTurn() int {
	if e.Role == events.RoleUser {
		return e.N
	}
	return e.Turn
}

// Leader returns the position that stands for the message's unit.
func (e Entry) Leader() int { return cmp.Or(e.Unit, e.N) }

// IsResult says that it answers a call.
func (e Entry) IsResult() bool { return e.Unit != 0 && e.Unit != e.N }

// IsToolTraffic says that it has calls, or is a result, with a call or without.
func (e Entry) IsToolTraffic() bool { return e.Unit != 0 || e.Role == events.RoleTool }

// Stubbable says that a stub could stand for the message, and be shorter.
func (e Entry) Stubbable() bool {
	return !e.Recalled && e.TextTokens >= stubbableTokens && e.TextBytes >= stubbableBytes
}

// Line is a message's text as a judge or a summariser sees it.
type Line struct {
	N      int
	Role   string
	Author string
	// Text is the message's first 1,000 bytes, but all of a user's for the summary.
	Text string
	// Stray says that the message was found off topic, or follows a user
	// message that was.
	Stray bool
}

// Line returns the message as a Line.
func (e Entry) Line() Line { return Line{N: e.N, Role: e.Role, Author: e.Author, Text: e.Gist} }
