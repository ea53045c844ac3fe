package core

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// maxOpenCalls keeps the head small when calls go unanswered. The result of an
// older call is an orphan.
const maxOpenCalls = events.MaxToolCalls

// Append adds to the log a message that has a role, and whose id is empty or unused.
// It fails only if the message would be one pin too many.
func (tx *LogTx) Append(m events.Message, digest string, traits Traits) (Entry, error) {
	log := tx.Log
	log.Count++
	log.Updated = tx.Now()
	if m.ID == "" {
		sum := sha256.Sum256(fmt.Append(nil, tx.Record(), log.Progress(), tx.Now().UnixNano()))
		m.ID = fmt.Sprintf("m%d-%x", log.Count, sum[:4])
	}
	if m.Time.IsZero() {
		m.Time.Time = tx.Now()
	}
	m.Reply = false // a stored message that is imported again must not start a run

	if m.Role == events.RoleTool && (traits.Recalled || log.answersLookup(m)) {
		traits.Recalled = true
		m, traits.Omitted = withoutMemories(m, traits.Omitted)
	}
	e := newEntry(m, log.Count)
	e.Traits = traits
	e.Attached += traits.Omitted
	if m.Role == events.RoleUser {
		log.User = e.N
	} else {
		e.Turn = log.User
	}
	if len(m.ToolCalls) > 0 {
		e.Unit = e.N
		log.openCalls(e.N, m.ToolCalls)
	}
	if m.Role == events.RoleTool {
		tx.pair(&e, m)
	}
	log.Tokens += e.HistoryTokens()

	tx.Messages.put(e)
	if e.HasBody {
		bodyFields.writable(tx.state).Put(e.N, m)
	}
	tx.IDs.Put(m.ID, UsedID{N: e.N, Progress: log.Progress(), Digest: digest})
	tx.Emit(events.MessageAccepted, events.Accepted{ID: e.ID, N: e.N, Role: e.Role, Author: e.Author, Text: m.Text, Tokens: e.AllTokens()})
	tx.Sign(SignText, e.N)
	tx.Wake(PartTopic)

	if (!m.Pinned && m.Role != events.RoleSystem) || e.RewoundBy(log.Controls) {
		return e, nil
	}
	if e.IsResult() {
		return e, tx.Pin(e.Unit) // the folds have passed its call
	}
	return e, log.pin(e.N)
}

func (log *LogHead) openCalls(n int, calls []events.ToolCall) {
	for i, call := range calls {
		log.Calls = append(log.Calls, OpenCall{N: n, Index: i, ID: call.ID, Name: call.Name})
	}
	log.Calls = last(log.Calls, maxOpenCalls)
}

// pair joins a result to the call that it answers, if there is one.
func (tx *LogTx) pair(e *Entry, result events.Message) {
	log := tx.Log
	at := answered(log.Calls, result)
	if at < 0 {
		return
	}
	e.Unit, e.Call = log.Calls[at].N, log.Calls[at].Index
	log.Calls = slices.Delete(log.Calls, at, at+1)
	if log.Rewound != 0 && tx.Messages.Entry(e.Unit).RewoundBy(log.Controls) {
		e.Rewind = Rewind{Control: tx.Messages.Entry(e.Unit).Rewind.Control, From: e.N}
	}
	results := resultFields.writable(tx.state)
	earlier, _ := results.Get(e.Unit)
	results.Put(e.Unit, append(earlier, e.N))
}

func (log *LogHead) answersLookup(result events.Message) bool {
	tool := result.Name
	if at := answered(log.Calls, result); at >= 0 {
		tool = log.Calls[at].Name
	}
	return tool == events.ToolRecall || tool == events.ToolSearch
}

// withoutMemories leaves of what a search found in other records only the sources, since an
// erasure there cannot reach into this one. It adds the tokens that this takes to omitted.
func withoutMemories(result events.Message, omitted int) (events.Message, int) {
	bare := lookup.WithoutMemories(result.Text)
	if bare == result.Text {
		return result, omitted
	}
	omitted += tokenizer.Count(result.Text) - tokenizer.Count(bare)
	result.Text = bare
	return formats.Rewritten(result), omitted
}

// answered returns the index of the matching call in the latest message that has
// one, or -1. Within a message it takes the first, since results come in call order.
func answered(calls []OpenCall, result events.Message) int {
	at := -1
	for i, c := range calls {
		inLaterMessage := at < 0 || calls[at].N != c.N
		if inLaterMessage && c.answeredBy(result) {
			at = i
		}
	}
	return at
}

func (c OpenCall) compare(other OpenCall) int { return cmp.Or(c.N-other.N, c.Index-other.Index) }

func (c OpenCall) answeredBy(result events.Message) bool {
	if result.ToolCallID != "" && c.ID != "" {
		return c.ID == result.ToolCallID
	}
	return c.Name == result.Name
}

// NoteCopy has the tool result at a position be erased with the message that it repeats.
func (tx *LogTx) NoteCopy(original, result int) {
	if copies, _ := tx.Copies.Get(original); !slices.Contains(copies, result) {
		tx.Copies.Put(original, append(copies, result))
	}
}

// AppendControl adds a control to the log.
func (tx *LogTx) AppendControl(c Control) {
	tx.Log.Controls++
	c.After = tx.Log.Count
	controlFields.writable(tx.state).Put(tx.Log.Controls, c)
	tx.Wake(PartTopic)
}

// Pin pins a unit that is in the log already.
func (tx *LogTx) Pin(leader int) error {
	tx.AppendControl(Control{Kind: events.CommandPin, N: leader})
	return tx.Log.pin(leader)
}

func (log *LogHead) pin(leader int) error {
	if log.IsPinned(leader) {
		return nil
	}
	if len(log.Pinned) >= events.MaxPinned {
		return events.Errorf(events.CodeLimit,
			"the record has %d pinned and system messages, which is the limit; unpin or remove one", events.MaxPinned)
	}
	log.Pinned = append(log.Pinned, leader)
	return nil
}

// last returns at most n from the end.
func last[T any](all []T, n int) []T { return all[max(0, len(all)-n):] }
