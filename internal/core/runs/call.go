package runs

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/digest"
	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// AddCalls stores a reply that calls tools.
func AddCalls(tx *core.LogTx, id string, reply events.Message, preface core.Preface) {
	run := current(tx, id)
	if run == nil {
		return
	}
	run.Step++
	run.Tries, run.Erased = 0, false
	run.Replies = append(run.Replies, say(tx, events.RoleAssistant, reply, core.Traits{Preface: preface}).N)
	for i, call := range reply.ToolCalls {
		key := fmt.Sprintf("%s-%d-%d", id, run.Step, i)
		run.Calls = append(run.Calls, core.Call{ID: call.ID, Name: call.Name, Key: key, Digest: digest.Call(call)})
	}
}

// Arguments returns those of a call of the run in progress, as the model wrote
// them. After an erasure there are none.
func Arguments(tx *core.LogTx, index int) json.RawMessage {
	if run := tx.Agent.Run; !run.Erased {
		calls := tx.Messages.Original(tx.Messages.Entry(run.LatestReply())).ToolCalls
		if index < len(calls) && len(calls[index].Arguments) > 0 {
			return calls[index].Arguments
		}
	}
	return json.RawMessage(`{}`)
}

// StartCall commits the intent to call the tool of this source. Of the
// references, it gives the tool those that no other has.
func StartCall(tx *core.LogTx, ref core.CallRef, source string, references []string) {
	run := tx.Agent.Run
	call := run.Call(ref)
	if call == nil || call.Phase == core.CallAsking {
		return
	}
	if call.Source == "" {
		tx.Emit(events.ToolStarted, toolEvent(tx, ref.Index))
		tx.Sign(core.SignText, run.LatestReply())
	}
	call.Phase, call.Source = core.CallRunning, source
	call.Tries++
	if key, inDoubt := run.Doubts[call.Digest]; inDoubt {
		call.Key = key
	}
	for i, secret := range run.Secrets {
		if secret.Owner == "" && slices.Contains(references, secret.Reference) {
			run.Secrets[i].Owner = source
		}
	}
}

func toolEvent(tx *core.LogTx, index int) events.Tool {
	run := tx.Agent.Run
	return events.Tool{Run: run.ID, Call: run.Calls[index].ID, Name: run.Calls[index].Name, Arguments: Arguments(tx, index)}
}

// CallResult is how a call ended.
type CallResult struct {
	Text, Outcome string
	// Quotes are the positions of the record's messages that Text repeats.
	Quotes []int
	// Remembers says that Text has memories, which no event may repeat.
	Remembers bool
	// Inputs are texts that the tool was given and may repeat. They are taken
	// out if the call's reply has been erased meanwhile.
	Inputs []string
	// Conclusive says that the call ran to its end, which lifts a doubt about it.
	Conclusive bool
}

// FinishCall stores a call's result. One that quotes a message since removed is
// dropped, and the call stays in flight, to be made again.
func FinishCall(tx *core.LogTx, ref core.CallRef, result CallResult) {
	run := tx.Agent.Run
	if run.Call(ref) == nil {
		return // before the quotes are read: after a delete they lead nowhere
	}
	if slices.ContainsFunc(tx.Messages.Entries(result.Quotes), func(e core.Entry) bool { return e.Removed }) {
		return
	}
	addResult(tx, ref.Index, result)
	if run.Stop != "" {
		Stop(tx, run.Stop)
	} else {
		closeStep(run)
	}
}

// addResult appends a call's result to the log, and ends the call.
func addResult(tx *core.LogTx, index int, result CallResult) {
	run := tx.Agent.Run
	call := &run.Calls[index]
	text := resultText(result, run.Erased)
	noteDoubt(run, call, result)
	if started := call.Source != ""; started {
		told := text
		if result.Remembers {
			told = lookup.WithoutMemories(text)
		}
		tx.Emit(events.ToolFinished, events.ToolResult{Tool: toolEvent(tx, index), Result: told, Outcome: result.Outcome})
		tx.Sign(core.SignText, run.LatestReply(), tx.Log.Count+1) // the result is the next message
	}
	message := events.Message{Text: text, ToolCallID: call.ID, Name: call.Name, IsError: result.Outcome != events.OutcomeOK}
	traits := core.Traits{Answer: slices.ContainsFunc(call.Questions, isAnswered), Recalled: len(result.Quotes) > 0 || result.Remembers}
	e := say(tx, events.RoleTool, message, traits)
	for _, n := range result.Quotes {
		tx.NoteCopy(n, e.N)
	}
	setToolState(tx, index, "")
	*call = core.Call{Phase: core.CallDone}
}

func resultText(result CallResult, erased bool) string {
	const note = "\n[cut at 512 KiB]"
	text := strings.ToValidUTF8(result.Text, "\uFFFD")
	if erased {
		text = WithoutQuotes(text, result.Inputs)
	}
	if len(text) > events.MaxTextBytes {
		text = tokenizer.ClipBytes(text, events.MaxTextBytes-len(note)) + note
	}
	return text
}

func noteDoubt(run *core.Run, call *core.Call, result CallResult) {
	switch {
	case result.Outcome == events.OutcomeUnknown && call.Digest != "":
		if run.Doubts == nil {
			run.Doubts = map[string]string{}
		}
		run.Doubts[call.Digest] = call.Key
	case result.Conclusive:
		delete(run.Doubts, call.Digest)
	}
}

// closeStep lets the model be asked again, once all calls have their results.
func closeStep(run *core.Run) {
	if !slices.ContainsFunc(run.Calls, func(c core.Call) bool { return c.Phase != core.CallDone }) {
		run.Calls = nil
	}
}

// Which calls endCalls ends.
const alsoInFlight, butNotInFlight = true, false

// endCalls gives each call a result that says why it has no other.
func endCalls(tx *core.LogTx, why string, inFlightToo bool) {
	run := tx.Agent.Run
	for i, call := range run.Calls {
		inFlight := call.Phase == core.CallRunning
		if call.Phase == core.CallDone || (inFlight && !inFlightToo) {
			continue
		}
		result := CallResult{Text: "The call was not completed: " + why + ".", Outcome: events.OutcomeError}
		if inFlight {
			result = CallResult{Text: "The call may or may not have taken effect: " + why + ".", Outcome: events.OutcomeUnknown}
		}
		for _, q := range call.Questions {
			if isAnswered(q) && !q.Secret && !run.Erased {
				result.Text += "\n" + q.Answer.String()
			}
		}
		addResult(tx, i, result)
	}
	closeStep(run)
}

// ShortestQuote is the least text, in bytes, that counts as taken from a message.
const ShortestQuote = 6

// WithoutQuotes returns text with a note in place of each quote.
func WithoutQuotes(text string, quotes []string) string {
	for _, quote := range quotes {
		text = strings.ReplaceAll(text, quote, "[removed]")
	}
	return text
}

// EraseCalls is for a run whose latest reply has been emptied. Of the calls that have
// no result, only those in flight go on.
func EraseCalls(tx *core.LogTx) {
	run := tx.Agent.Run
	if len(run.Calls) == 0 {
		return
	}
	run.Erased = true
	closeQuestions(tx, events.OutcomeCancelled)
	endCalls(tx, "a message that it came from was removed", butNotInFlight)
	for i := range run.Calls {
		run.Calls[i].Questions = nil
		setToolState(tx, i, "")
	}
}
