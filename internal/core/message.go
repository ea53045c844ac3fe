package core

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// openCall is a tool call that waits for its result.
type openCall struct {
	N     int    `json:"n"`
	Index int    `json:"i,omitempty"`
	ID    string `json:"id,omitempty"`
	Name  string `json:"name"`
}

// maxOpenCalls keeps the head small when calls go unanswered. The result of an
// older call is an orphan.
const maxOpenCalls = events.MaxToolCalls

// addAll appends the messages that are new, and returns the latest position of
// those that are not.
func (s *State) addAll(messages []events.Message) (repeated int, err error) {
	for _, m := range messages {
		m.Role = cmp.Or(m.Role, events.RoleUser)
		toolContext := m.ToolContext
		m.ToolContext = nil
		digest := digestOf(events.Command{Message: m})
		used, found, err := s.repeats(m.ID, digest)
		if err != nil {
			return 0, err
		}
		if found {
			repeated = max(repeated, used.Position)
			continue
		}
		e, err := s.add(m, digest, marks{})
		if err != nil {
			return 0, err
		}
		if e.Role == events.RoleUser {
			s.supersede(e)
		}
		if m.Reply {
			if err := s.request(e, toolContext); err != nil {
				return 0, err
			}
		}
	}
	return repeated, nil
}

// add appends a message that has a role, and whose id is empty or unused. It
// fails only if the message would be one pin too many.
func (s *State) add(m events.Message, digest string, marked marks) (*entry, error) {
	log := edit[logHead](s, PartLog)
	log.Count, log.Updated = log.Count+1, s.Now
	if m.ID == "" {
		sum := sha256.Sum256(fmt.Append(nil, s.Record, log.position(), s.Now.UnixNano()))
		m.ID = fmt.Sprintf("m%d-%x", log.Count, sum[:4])
	}
	if m.Time.IsZero() {
		m.Time.Time = s.Now
	}
	m.Reply = false // a stored message that is imported again must not start a run
	e := newEntry(m, log.Count)
	e.marks, e.Turn = marked, log.User
	if m.Role == events.RoleUser {
		e.Turn, log.User = 0, e.N
	}
	s.pair(e, m)
	log.Tokens += e.Tokens + messageOverhead

	s.putEntry(e)
	if e.More {
		s.write(bodyKey(e.N), m)
	}
	s.write(idKey(m.ID), usedID{N: e.N, Position: log.position(), Digest: digest})
	s.emit(events.MessageAccepted, events.Accepted{ID: e.ID, N: e.N, Role: e.Role, Author: e.Author, Text: m.Text, Tokens: e.Tokens})
	s.sign(signText, e.N)
	s.wake(PartTopic)

	if !m.Pinned && m.Role != events.RoleSystem {
		return e, nil
	}
	if e.isResult() {
		s.appendControl(control{Kind: events.CommandPin, N: e.Unit})
	}
	return e, s.hold(e.leader())
}

func newEntry(m events.Message, n int) *entry {
	e := &entry{
		ID: m.ID, N: n, Role: m.Role, Author: m.Author, Time: m.Time, Pinned: m.Pinned,
		Gist: tokenizer.ClipBytes(m.Text, gistBytes), TextTokens: tokenizer.Count(m.Text), TextBytes: len(m.Text),
	}
	e.More = len(m.Text) > gistBytes || m.Role == events.RoleTool ||
		len(m.Metadata)+len(m.ToolCalls)+len(m.Name)+len(m.Raw) > 0
	e.Tokens = e.TextTokens
	for _, call := range m.ToolCalls {
		e.Tokens += tokenizer.Count(call.Name) + tokenizer.Count(string(call.Arguments))
	}
	return e
}

// pair opens a message's calls, or joins a result to the call that it answers.
func (s *State) pair(e *entry, m events.Message) {
	log := s.log()
	for i, call := range m.ToolCalls {
		e.Unit = e.N
		log.Calls = append(log.Calls, openCall{N: e.N, Index: i, ID: call.ID, Name: call.Name})
	}
	log.Calls = log.Calls[max(0, len(log.Calls)-maxOpenCalls):]
	if m.Role != events.RoleTool {
		return
	}
	at := answered(log.Calls, func(c openCall) bool {
		if m.ToolCallID != "" && c.ID != "" {
			return c.ID == m.ToolCallID
		}
		return c.Name == m.Name
	})
	if at < 0 {
		return
	}
	e.Unit, e.Call = log.Calls[at].N, log.Calls[at].Index
	log.Calls = slices.Delete(log.Calls, at, at+1)
	results, _ := read[[]int](s, resultsKey(e.Unit))
	s.write(resultsKey(e.Unit), append(results, e.N))
}

// answered returns the index of the matching call in the latest message that has
// one. Within a message it takes the first, since results come in call order.
func answered(calls []openCall, matches func(openCall) bool) int {
	at := -1
	for i, c := range calls {
		if matches(c) && (at < 0 || calls[at].N != c.N) {
			at = i
		}
	}
	return at
}
