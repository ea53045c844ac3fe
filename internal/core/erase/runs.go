package erase

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/runs"
	"github.com/echo/echo/internal/jsontree"
	"github.com/echo/echo/pkg/events"
)

// forgetInRuns erases from the runs what they hold of e, which had this text and is being
// removed. A run that answers e is cancelled. A reply that a model is still writing
// cannot land, because the epoch has changed.
func forgetInRuns(tx *core.EraseTx, e core.Entry, text string) {
	runs.CancelQueued(tx.LogTx, func(r core.RunRequest) bool { return r.N == e.N })
	run := tx.Agent.Run
	if run == nil {
		return
	}
	isRequest := e.N == run.N
	for _, reply := range run.Replies {
		if isRequest || e.Leader() == reply || stepQuotes(tx, run, reply, text) {
			eraseStep(tx, run, reply, text)
		}
	}
	if isRequest {
		runs.Stop(tx.LogTx, events.StopCancelled)
	}
	tx.Wake(core.PartAgent)
}

// inputs returns the texts in the arguments of a reply.
func inputs(messages core.Messages, reply int) (texts []string) {
	for _, call := range messages.Original(messages.Entry(reply)).ToolCalls {
		texts = append(texts, jsontree.Texts(call.Arguments, runs.ShortestQuote)...)
	}
	return texts
}

// stepQuotes says whether one of the run's replies or a result of it holds all of erased,
// or whether its calls or their open questions share a text with erased, one within the other.
func stepQuotes(tx *core.EraseTx, run *core.Run, reply int, erased string) bool {
	if len(erased) < runs.ShortestQuote {
		return false
	}
	for _, e := range tx.Messages.Unit(tx.Messages.Entry(reply), tx.Log.Count) {
		if strings.Contains(tx.Messages.Original(e).Text, erased) {
			return true
		}
	}
	texts := inputs(tx.Messages, reply)
	if reply == run.LatestReply() {
		for _, call := range run.Calls {
			for _, q := range call.Questions {
				texts = append(texts, jsontree.Texts(q.Input, runs.ShortestQuote)...)
			}
		}
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		return strings.Contains(erased, text) || strings.Contains(text, erased)
	})
}

// eraseStep empties one of the run's replies, and takes what it held out of its
// results. The results stay, or the model would make the calls again.
func eraseStep(tx *core.EraseTx, run *core.Run, reply int, erased string) {
	tx.Erasure().Run = run.N
	quotes := inputs(tx.Messages, reply)
	if len(erased) >= runs.ShortestQuote {
		quotes = slices.Insert(quotes, 0, erased)
	}
	if leader := tx.Messages.Entry(reply); !leader.Removed {
		results := tx.Messages.Unit(leader, tx.Log.Count)[1:]
		redact(tx, leader, emptied(tx.Messages.Original(leader)))
		for _, e := range results {
			redactResult(tx, e, quotes)
		}
	}
	if reply == run.LatestReply() {
		runs.EraseCalls(tx.LogTx)
	}
}

// emptied leaves of a reply the ids and the names of its calls.
func emptied(reply events.Message) events.Message {
	reply.Text, reply.Format, reply.Raw = "", "", nil
	for i := range reply.ToolCalls {
		reply.ToolCalls[i].Arguments = json.RawMessage(`{}`)
	}
	return reply
}

func redactResult(tx *core.EraseTx, e core.Entry, quotes []string) {
	result := tx.Messages.Original(e)
	kept := runs.WithoutQuotes(result.Text, quotes)
	if kept != result.Text {
		result.Text = kept
		redact(tx, e, result)
	} else {
		unstub(tx, e) // a stub may quote the call
	}
}

// redact replaces a piece of tool traffic, and drops what was made from it.
func redact(tx *core.EraseTx, e core.Entry, m events.Message) {
	tx.Emit(events.MessageRedacted, events.Ref{ID: e.ID})
	eraseEvents(tx, e)
	unstub(tx, tx.Redact(e, m))
	tx.Window.Forget(e.N, e.N)
}

// unstub drops a message's stub, and has its slot show it whole.
func unstub(tx *core.EraseTx, e core.Entry) {
	tx.DropStub(e.N)
	if before, present := tx.Slots.Get(e.N); present {
		after := core.WholeSlot(e)
		after.Pinned, after.Stray = before.Pinned, before.Stray
		tx.Slots.Put(after)
	}
}
