package events

import (
	"encoding/json"
	"fmt"
	"time"
)

// Version is the "v" of every event.
const Version = 1

// Types of event. Each comment names the type of the event's data.
const (
	MessageAccepted      = "message.accepted"      // Accepted
	MessageIncluded      = "message.included"      // Verdict
	MessageExcluded      = "message.excluded"      // Verdict
	MessageArchived      = "message.archived"      // Archived
	MessageEvicted       = "message.evicted"       // Ref
	MessagePinned        = "message.pinned"        // Ref
	MessageUnpinned      = "message.unpinned"      // Ref
	MessageRetried       = "message.retried"       // Ref
	MessageRestored      = "message.restored"      // Ref
	MessageRemoved       = "message.removed"       // Ref
	MessageRedacted      = "message.redacted"      // Ref, for a run's step that lost what it quoted from a removed message
	MessageDuplicate     = "message.duplicate"     // Ref, also for a repeated command of another type
	TopicSet             = "topic.set"             // Topic
	TopicChanged         = "topic.changed"         // Topic
	SummaryUpdated       = "summary.updated"       // Summary
	ContextCompacted     = "context.compacted"     // Compacted
	RecordRewound        = "record.rewound"        // Rewound
	ExchangeRecorded     = "exchange.recorded"     // Exchanged
	RecordSettled        = "record.settled"        // Settled
	RecordConfigured     = "record.configured"     // Configured
	RecordDeleted        = "record.deleted"        // no data
	RecordReset          = "record.reset"          // Reset
	CommandRejected      = "command.rejected"      // Rejected
	CancelAccepted       = "cancel.accepted"       // no data
	RunStarted           = "run.started"           // Run
	RunFinished          = "run.finished"          // RunResult
	RunFailed            = "run.failed"            // RunFailure
	ToolStarted          = "tool.started"          // Tool
	ToolFinished         = "tool.finished"         // ToolResult
	ElicitationRequested = "elicitation.requested" // Elicitation
	ElicitationClosed    = "elicitation.closed"    // Closed
)

// Event is what Echo publishes on echo.events.<record>.<type>.
type Event struct {
	V      int    `json:"v"`
	Record string `json:"record"`
	// Seq counts the record's events from 1, without gaps.
	Seq  uint64    `json:"seq"`
	Type string    `json:"type"`
	Time time.Time `json:"time"`
	// Data is decoded by [DataOf]. It has "truncated": true if a field was cut
	// to fit the event into one NATS message.
	Data json.RawMessage `json:"data"`
	// Request repeats the command's [HeaderRequest] on the events that took it
	// in or rejected it.
	Request string `json:"request,omitempty"`
	// Position is set on those same events if the command has yet to settle.
	// It has once a [Settled] reports this position or a later one.
	Position int `json:"position,omitempty"`
	// Last marks the last of the events that have this Request.
	Last bool `json:"last,omitempty"`
}

// DataOf decodes an event's data:
//
//	verdict, err := events.DataOf[events.Verdict](e)
func DataOf[T any](e Event) (T, error) {
	var data T
	if err := json.Unmarshal(e.Data, &data); err != nil {
		return data, fmt.Errorf("data of %s event %d: %w", e.Type, e.Seq, err)
	}
	return data, nil
}

// Ref names a message.
type Ref struct {
	ID string `json:"id"`
}

// Accepted says that a message is stored, at position N.
type Accepted struct {
	ID        string `json:"id"`
	N         int    `json:"n"`
	Role      string `json:"role"`
	Author    string `json:"author"`
	Text      string `json:"text"`
	Tokens    int    `json:"tokens"`
	Truncated bool   `json:"truncated,omitempty"`
}

// Reasons for a verdict.
const (
	ReasonOnTopic      = "on_topic"      // it fits the topic or the anchor
	ReasonOffTopic     = "off_topic"     // it fits neither, or follows a user message that does not
	ReasonAnchor       = "anchor"        // it is one of the messages that the topic comes from
	ReasonFollows      = "follows"       // it follows an included user message
	ReasonTopicChanged = "topic_changed" // it belongs to the new topic
	ReasonNoTopic      = "no_topic"      // topics are off, or the topic has no subject
	ReasonFilterOff    = "filter_off"    // it is a stray, but the filter is off
	ReasonSystem       = "system"        // system messages are never excluded
	ReasonPinned       = "pinned"        // it is pinned or restored
	ReasonAnswer       = "answer"        // it holds an answer to the agent's question
	ReasonUnjudged     = "unjudged"      // no judge could tell, so it is kept
)

// Verdict says whether a message is in the window. The latest one holds.
type Verdict struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
	Topic  string `json:"topic"`
	// Judge is who decided: "local" or "llm". It is "local" also when the
	// local judge stood in for a failed model, and then Fallback is set.
	Judge    string `json:"judge"`
	Fallback bool   `json:"fallback,omitempty"`
}

// Topic says that the topic is set or has changed.
type Topic struct {
	Topic string `json:"topic"`
	// Previous is the label before a change, and Since the id of the new
	// topic's first message.
	Previous string `json:"previous,omitempty"`
	Since    string `json:"since,omitempty"`
	// From has the ids of the messages that the label was made from.
	From []string `json:"from,omitempty"`
}

// Archived says that the window shows the stub Text in place of a message.
type Archived struct {
	ID        string `json:"id"`
	ArchiveID string `json:"archive_id"`
	Text      string `json:"text"`
}

// Summary is the running summary of evicted messages.
type Summary struct {
	Text string `json:"text"`
}

// Reasons for a compaction.
const (
	CompactedForBudget   = "budget"   // the context was near max_tokens
	CompactedForCapacity = "capacity" // the window was over its capacity
	CompactedForSavings  = "savings"  // the reads that it saves outweigh writing the cache again
	CompactedAfterLapse  = "lapsed"   // the cache had lapsed, so it cost nothing
)

// Compacted says that a stepped context has changed otherwise than by growing, after the
// message at position Through.
type Compacted struct {
	Through      int    `json:"through"`
	Reason       string `json:"reason"`
	TokensBefore int    `json:"tokens_before"`
	TokensAfter  int    `json:"tokens_after"`
	// Archived counts the messages that it gave a stub or a shorter one, and Dropped those that it
	// took out. First is the position of the earliest of them.
	Archived int `json:"archived,omitempty"`
	Dropped  int `json:"dropped,omitempty"`
	First    int `json:"first,omitempty"`
}

// Rewound says that the message ID, at position N, and all up to position Through have
// left the conversation.
type Rewound struct {
	ID      string `json:"id"`
	N       int    `json:"n"`
	Through int    `json:"through"`
}

// Settled says that messages up to position Through are judged, archived and
// evicted as due.
type Settled struct {
	Through int `json:"through"`
	// Position counts other commands too: see [Event.Position].
	Position int `json:"position"`
}

// Configured has the settings in force from here on.
type Configured struct {
	Options Settings `json:"options"`
}

// Reset says that the store has gone back in time, as after a failover. What the
// events numbered From to Through told is undone, but for their erasures. Read the
// record, and send again what it lacks.
type Reset struct {
	From    uint64 `json:"from"`
	Through uint64 `json:"through"`
}

// Rejected says why a command had no effect.
type Rejected struct {
	ID    string `json:"id"`
	Code  string `json:"code"`
	Error string `json:"error"`
}
