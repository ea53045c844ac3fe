package core

import (
	"encoding/json"
	"time"

	"github.com/echo/echo/pkg/events"
)

// WindowHead is the head of the window part.
type WindowHead struct {
	// Cursor and Decisions say how much of the topic stage's work is folded.
	// Controls counts the decisions that came from commands.
	Cursor    int             `json:"cursor,omitempty"`
	Decisions int             `json:"decisions,omitempty"`
	Controls  int             `json:"controls,omitempty"`
	Settings  events.Settings `json:"settings,omitzero"`
	// SystemCost is that of the system prompt.
	SystemCost int `json:"system,omitempty"`
	// Ends and Paged are the window. Reach it through Slots.
	Ends  SlotList `json:"slots,omitempty"`
	Paged Paged    `json:"paged,omitzero"`
	// Swept is the position before which a rolling window has no message left to archive.
	Swept int `json:"swept,omitempty"`
	// User is the latest user message, in the window or not.
	User int `json:"user,omitempty"`
	// Evicted is the latest position that was evicted, and EvictedAt where the cursor stood
	// at the last eviction.
	Evicted   int `json:"evicted,omitempty"`
	EvictedAt int `json:"evicted_at,omitempty"`
	// Changed is where the cursor stood when the window last did anything but grow. A
	// reply up to there was written from a context that no longer is.
	Changed int `json:"changed,omitempty"`
	// BoundCall is the latest call with bound reasoning, until its turn has its reply.
	// Binds says that there ever was one.
	BoundCall int  `json:"bound_call,omitempty"`
	Binds     bool `json:"binds,omitempty"`
	// Compacted says that the record has a list of its compactions.
	Compacted bool `json:"compacted,omitempty"`

	Steps Steps `json:"steps,omitzero"`
	Summary
	Usage events.Usage `json:"usage,omitzero"`
}

// Progress is how much of the log is folded, since the last delete.
func (w *WindowHead) Progress() int { return w.Cursor + w.Controls }

// Steps is what a stepped window knows of the talk. A request is a moment at which the model
// is to be asked: a user's message, or the last result of a step.
type Steps struct {
	// Time is that of the latest message. Lapsed says that the provider's cache has lapsed
	// since the last request.
	Time   time.Time `json:"time,omitzero"`
	Lapsed bool      `json:"lapsed,omitempty"`
	// Reply is where the model's latest reply begins, and Replying says that it is the latest
	// message. Awaited counts its calls that have no result.
	Reply    int  `json:"reply,omitempty"`
	Replying bool `json:"replying,omitempty"`
	Awaited  int  `json:"awaited,omitempty"`
	// Request has the user messages that opened the latest turn, one directly after the other, and
	// RequestTokens their cost.
	Request       []int `json:"request,omitempty"`
	RequestTokens int   `json:"request_tokens,omitempty"`
	// Topic is the first message of the current topic, once that has changed.
	Topic    int `json:"topic,omitempty"`
	Requests int `json:"requests,omitempty"`
	// SinceCompaction is what has come since the last compaction, and SinceLook since one was
	// last considered.
	SinceCompaction Growth `json:"since_compaction,omitzero"`
	SinceLook       Growth `json:"since_look,omitzero"`
	// Reserve and Blind are those of the latest Preface that has them.
	Reserve int  `json:"reserve,omitempty"`
	Blind   bool `json:"blind,omitempty"`
	// Thinking is the first message since the last change that has bound reasoning, and Thinks
	// says that there ever was one.
	Thinking int  `json:"thinking,omitempty"`
	Thinks   bool `json:"thinks,omitempty"`
	// Stale is the end of the log when the last change was committed. No reply up to there can
	// have seen that change, however far behind the stage was. This alone depends on timing, and
	// only reads go by it.
	Stale int `json:"stale,omitempty"`
}

// Growth is what has entered a stepped window in some time.
type Growth struct {
	Requests int `json:"requests,omitempty"`
	// Tokens counts all messages, and Loose the tool traffic, the strays and the long ones.
	Tokens   int  `json:"tokens,omitempty"`
	Loose    int  `json:"loose,omitempty"`
	NewTopic bool `json:"new_topic,omitempty"`
}

// A Stub stands for an archived message.
type Stub struct {
	ArchiveID string `json:"id"`
	Text      string `json:"t"`
	Tokens    int    `json:"k"`
	// Arguments replace those of the message's calls, if there are any. The calls then have
	// CallTokens.
	Arguments  []json.RawMessage `json:"a,omitempty"`
	CallTokens int               `json:"ka,omitempty"`
	// At is where the cursor stood when it was made.
	At int `json:"at,omitempty"`
}

// Calls returns a message's calls as the stub shows them.
func (s Stub) Calls(calls []events.ToolCall) []events.ToolCall {
	if len(s.Arguments) != len(calls) {
		return calls
	}
	var shown []events.ToolCall
	for i, call := range calls {
		call.Arguments = s.Arguments[i]
		shown = append(shown, call)
	}
	return shown
}

// Cost returns the tokens in a context of the message that the stub stands for.
func (s Stub) Cost(e Entry) int {
	if len(s.Arguments) == 0 {
		return s.Tokens + e.Tokens - e.TextTokens + MessageOverhead
	}
	return s.Tokens + s.CallTokens + MessageOverhead
}

// ArchivedAs is how a stub, or a line of the summary, ends.
func ArchivedAs(archiveID string) string { return " (Archived " + archiveID + ")" }

// CutArgumentTokens of a call's arguments are shown, once the call is no longer the
// newest, if they are too long for any context.
const CutArgumentTokens = 128

// LeavesRoomForResults says that so many tokens of earlier messages may stay, for the sake
// of bound reasoning, though the newest results must then be cut to fit the room.
func LeavesRoomForResults(earlier, room int) bool { return earlier <= room/4*3 }

// Unsettled says that the archive stage has yet to take some of the log.
func (s *Snapshot) Unsettled() bool { return s.Log.Base+s.Window.Progress() < s.Log.Progress() }

// LongestSettling is about the most that a request waits for the archive stage, where a change
// just after it would cost the reply its bound reasoning, or the provider's cache.
const LongestSettling = 512 * time.Millisecond
