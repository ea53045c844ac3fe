package core

import (
	"slices"

	"github.com/echo/echo/pkg/events"
)

// TopicHead is the head of the topic part.
type TopicHead struct {
	// Cursor and Controls say how much of the log is folded.
	Cursor    int             `json:"cursor,omitempty"`
	Controls  int             `json:"controls,omitempty"`
	Decisions int             `json:"decisions,omitempty"`
	Settings  events.Settings `json:"settings,omitzero"`
	// Opening counts the first messages, and Seeds has those that are about something,
	// until the anchor is set.
	Opening int   `json:"opening,omitempty"`
	Seeds   []int `json:"seeds,omitempty"`
	// Anchor is nil until there is a topic. Away is the topic while it is not
	// the anchor.
	Anchor *Topic `json:"anchor,omitempty"`
	Away   *Topic `json:"away,omitempty"`
	// Recent are the latest messages since the topic became current.
	Recent []Recent `json:"recent,omitempty"`
	// Cleared has the sources of a label that was dropped, until the next event.
	Cleared []int `json:"cleared,omitempty"`
	// Shift is the message at which the topic last changed.
	Shift int `json:"shift,omitempty"`
	// Banded says that the record has a list of its bands.
	Banded bool `json:"banded,omitempty"`
	// InStrayTurn says that the latest user message was a stray.
	InStrayTurn bool         `json:"astray,omitempty"`
	Verdicts    events.Usage `json:"verdicts,omitzero"`
	Labels      events.Usage `json:"labels,omitzero"`
}

// Recent is a position, and whether its message is a stray. It is stored as one number.
type Recent int

// NewRecent returns a Recent.
func NewRecent(n int, stray bool) Recent {
	if stray {
		return Recent(-n)
	}
	return Recent(n)
}

// N returns the position.
func (r Recent) N() int { return int(max(r, -r)) }

// Stray says that the message is a stray, or follows one.
func (r Recent) Stray() bool { return r < 0 }

// A Topic is what a stretch of the talk is about.
type Topic struct {
	// Since is the position of its first message, and tells topics apart.
	Since int    `json:"since"`
	Label string `json:"label"`
	// Messages are its first that were not strays. The first Named of them gave the label.
	Messages []int `json:"lines"`
	Named    int   `json:"named"`
	// LabelErased says that one of those was removed, and the label with it.
	LabelErased bool `json:"erased,omitempty"`
}

// Current returns the topic, or nil.
func (t *TopicHead) Current() *Topic {
	if t.Away != nil {
		return t.Away
	}
	return t.Anchor
}

// Topics returns those of Anchor and Away that are set.
func (t *TopicHead) Topics() []*Topic { return without([]*Topic{t.Anchor, t.Away}, nil) }

// LabelOrNone returns the label. The topic may be nil.
func (t *Topic) LabelOrNone() string {
	if t == nil {
		return ""
	}
	return t.Label
}

// Sources returns the messages that the label was made from. The topic may be nil.
func (t *Topic) Sources() []int {
	if t == nil {
		return nil
	}
	return t.Messages[:t.Named]
}

// Forget drops a removed message, and any label that was made from it.
func (t *TopicHead) Forget(n int) {
	t.Seeds = without(t.Seeds, n)
	t.Recent = slices.DeleteFunc(t.Recent, func(r Recent) bool { return r.N() == n })
	for _, topic := range t.Topics() {
		if slices.Contains(topic.Sources(), n) {
			topic.Label, topic.LabelErased = "", true
			topic.Named--
		}
		topic.Messages = without(topic.Messages, n)
	}
}

// A Verdict says whether a message belongs in the window.
type Verdict struct {
	// OffTopic says that the filter excludes the message, and Pinned that a pin
	// overrides the filter.
	OffTopic bool   `json:"o,omitempty"`
	Pinned   bool   `json:"h,omitempty"`
	Reason   string `json:"r"`
	// Judge is that of events.Stored.
	Judge string `json:"j,omitempty"`
	// ExcludedOnArrival never changes. The archive stage goes by it, and learns of
	// later verdicts from the decisions, in their order.
	ExcludedOnArrival bool `json:"f,omitempty"`
	// Included is the number of the decision that has included it after all.
	Included int `json:"i,omitempty"`
	// Shift is set if the topic changed at this message, and never changes.
	Shift *Shift `json:"s,omitempty"`
}

// A Shift is a change of topic, with what a rewind needs to undo it.
type Shift struct {
	// Since is the new topic's first message.
	Since int `json:"since"`
	// Left has the Messages of the topic before, unless that was the anchor.
	Left []int `json:"left,omitempty"`
	// Earlier is TopicHead.Shift as it was.
	Earlier int `json:"earlier,omitempty"`
}

// IncludedBy says whether the message was included once so many decisions were taken. Pins do
// not count.
func (v Verdict) IncludedBy(decisions int) bool {
	return !v.ExcludedOnArrival || (v.Included != 0 && v.Included <= decisions)
}

// Excluded says that the message is kept out of the window.
func (v Verdict) Excluded() bool { return v.OffTopic && !v.Pinned }

// ShownReason returns the reason as events and reads give it.
func (v Verdict) ShownReason() string {
	if v.OffTopic && v.Pinned {
		return events.ReasonPinned
	}
	return v.Reason
}

// A Decision is what the topic stage tells the archive stage between two verdicts: a
// control of the log, or one of its own with KindInclude.
type Decision struct {
	Control
	// OffTopic says that an unpinned unit is excluded again.
	OffTopic bool `json:"out,omitempty"`
}

// KindInclude is the decision to include message N after all.
const KindInclude = "include"
