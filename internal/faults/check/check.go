// Package check holds a history of commands, events and reads to Echo's promises.
// Of Echo it knows the wire alone, so that it cannot share a mistake with the rules.
package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/echo/echo/pkg/events"
)

// A Promise is what a [Violation] breaks.
type Promise string

// The seven promises, and that of remove and delete.
const (
	Order        Promise = "order"
	Once         Promise = "once"
	NothingLost  Promise = "nothing lost, nothing stuck"
	NoBlocking   Promise = "no head-of-line blocking"
	ValidContext Promise = "a valid context"
	NotContent   Promise = "a failure is not content"
	NoRepeat     Promise = "no repeated side effects"
	Erasure      Promise = "erasure"
)

// A Violation is one broken promise.
type Violation struct {
	Promise      Promise
	Record, What string
}

func (v Violation) String() string { return fmt.Sprintf("%s: %s: %s", v.Promise, v.Record, v.What) }

// History is all that was seen of a run from outside.
type History struct {
	Records []*Record
	// Tool has a side effect. Effects counts how often it ran, by its argument
	// "order", which is "order-<record>-…" and which no two runs share.
	Tool    string
	Effects map[string]int
	// Outage is a word that is in each error of the model, and in no message.
	Outage string
}

// A Record is the history of one conversation.
type Record struct {
	Name string
	// Sent is in order: each was acknowledged before the next was sent. Every
	// command and message has an id.
	Sent []Sent
	// Followed came to a JetStream consumer during the run, and Replayed to a new one
	// after it. Heard has the numbers that came to a plain subscriber.
	Followed, Replayed []events.Event
	Heard              []uint64
	// Samples were read during the run, and Final after it.
	Samples []Sample
	Final   Reads
	// Library, if set, is what the in-process library made of Sent.
	Library *Outcome
	// Losses are those that the harness caused. The commands were then sent again.
	Losses []Loss
	// Secret, if set, is a word that only removed or deleted messages had.
	Secret string
	// Released, if set, is when calls that were held were let go. Those
	// were this record's if Held, and else those of other records, and then all of
	// this one's work was to be done before.
	Released time.Time
	Held     bool
}

// Sent is a command that JetStream acknowledged.
type Sent struct {
	Command events.Command
	// Unsure counts the tries before, which failed and yet may have been stored.
	Unsure int
	// Rejected is the code with which the command must be rejected, if any.
	Rejected string
}

// A Sample is a context, and the budget that was asked for.
type Sample struct {
	Budget  int
	Context events.Context
}

// Reads are those of a record at rest.
type Reads struct {
	Record   events.Record
	Messages []events.Stored
	Context  events.Context
	// Recalled has the original behind each archive id.
	Recalled map[string]events.Stored
	// Others are more reads by name, as JSON, that must not have the secret.
	Others map[string]string
}

// An Outcome is what another run of the same commands gave.
type Outcome struct {
	Events []events.Event
	Final  Reads
}

// Check returns the promises that h breaks.
func Check(h History) []Violation {
	var found []Violation
	var lossy []string
	tokens := newCounter()
	for _, r := range h.Records {
		c := &checker{History: h, Record: r, tokens: tokens}
		c.expect()
		c.numbering()
		c.resets()
		if len(r.Losses) > 0 {
			c.mended()
			lossy = append(lossy, "order-"+r.Name+"-")
		} else {
			c.commands()
			c.stages()
			c.reads()
			c.library()
			c.runs()
		}
		c.blocking()
		c.contexts()
		c.failures()
		c.erasure()
		found = append(found, c.found...)
	}
	for order, count := range h.Effects {
		forgotten := slices.ContainsFunc(lossy, func(start string) bool { return strings.HasPrefix(order, start) })
		if count > 1 && !forgotten {
			found = append(found, Violation{NoRepeat, order, fmt.Sprintf("%s ran %d times", h.Tool, count)})
		}
	}
	return found
}

// checker works on one record.
type checker struct {
	History
	*Record
	tokens *counter
	found  []Violation

	// sent and seen are the commands and the followed events since the last delete.
	sent []Sent
	seen []events.Event
	// originals has those commands' messages by id, and kept the ids of the ones that
	// were not removed, in order.
	originals map[string]events.Message
	kept      []string
	// rewound has the ids of those that a rewind took.
	rewound map[string]bool
	// erasedBefore is the number of the last event that announced an erasure. Those
	// before it may be missing. whole says that none of seen may be.
	erasedBefore uint64
	whole        bool
}

func (c *checker) fail(p Promise, format string, args ...any) {
	c.found = append(c.found, Violation{p, c.Name, fmt.Sprintf(format, args...)})
}

// expect works out what the commands must have left.
func (c *checker) expect() {
	c.sent, c.seen, c.originals, c.whole = c.Sent, c.Followed, map[string]events.Message{}, true
	for i, s := range c.Sent {
		if s.Command.Type == events.CommandDelete {
			c.sent = c.Sent[i+1:]
		}
	}
	for i, e := range c.Followed {
		switch e.Type {
		case events.RecordDeleted:
			c.seen, c.erasedBefore, c.whole = c.Followed[i+1:], e.Seq, true
		case events.MessageRemoved, events.MessageRedacted:
			c.erasedBefore, c.whole = e.Seq, false
		}
	}
	taken := map[string]bool{}
	c.rewound = map[string]bool{}
	for _, s := range c.sent {
		if s.Rejected != "" || taken[s.Command.ID] {
			continue
		}
		taken[s.Command.ID] = true
		if at := slices.Index(c.kept, s.Command.Target); s.Command.Type == events.CommandRewind && at >= 0 {
			for _, id := range c.kept[at:] {
				c.rewound[id] = true
			}
		}
		for _, m := range messagesOf(s.Command) {
			if _, repeated := c.originals[m.ID]; !repeated {
				c.originals[m.ID], c.kept = m, append(c.kept, m.ID)
			}
		}
		if s.Command.Type == events.CommandRemove {
			c.kept = slices.DeleteFunc(c.kept, func(id string) bool { return id == s.Command.Target })
		}
	}
}

func messagesOf(c events.Command) []events.Message {
	if c.Kind() == events.CommandMessage {
		return []events.Message{c.Message}
	}
	return c.Messages
}

// data has the fields of any event that the checks use.
type data struct {
	ID, Text, Topic, Reason, Code, Error string
	Run, Message, Call, Name, Outcome    string
	N, Through                           int
	Arguments                            struct{ Order string }
}

func dataOf(e events.Event) data {
	d, _ := events.DataOf[data](e) // a field that cannot be read is empty, and fails its check
	return d
}

// differ says where got first departs from want, or "" if it does not.
func differ(got, want []string) string {
	for i := range max(len(got), len(want)) {
		at := func(list []string) string {
			if i < len(list) {
				return list[i]
			}
			return "nothing"
		}
		if at(got) != at(want) {
			return fmt.Sprintf("item %d is %.400s; want %.400s", i+1, at(got), at(want))
		}
	}
	return ""
}

func jsonOf(value any) string {
	encoded, _ := events.Marshal(value) // all of it came from JSON
	return string(encoded)
}
