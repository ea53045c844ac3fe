package runs

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/digest"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

// maxAsked questions in one run stop a tool that never ends asking.
const maxAsked = 256

func isAnswered(q core.Question) bool { return q.Answer != nil }
func isOpen(q core.Question) bool     { return q.Answer == nil }

// Asking is a call's pause for answers. See [core.Call] for its fields.
type Asking struct {
	Questions     []tool.Question
	State, Keeper string
	Confirming    bool
	Life          time.Duration
}

// Ask opens a call's questions. In a run that is ending it ends the call instead.
func Ask(tx *core.LogTx, ref core.CallRef, a Asking) {
	run := tx.Agent.Run
	call := run.Call(ref)
	if call == nil {
		return
	}
	if run.Stop != "" || run.Erased || run.Asked+len(a.Questions) > maxAsked {
		FinishCall(tx, ref, CallResult{Text: "The call was not completed: its question could not be put to the user.", Outcome: events.OutcomeError})
		return
	}
	call.Phase, call.Tries, call.Questions = core.CallAsking, 0, nil
	call.Keeper, call.Confirming = a.Keeper, a.Confirming
	setToolState(tx, ref.Index, a.State)
	for _, question := range a.Questions {
		run.Asked++
		q := core.Question{ID: fmt.Sprintf("%s-q%d", run.ID, run.Asked), Question: question, Expires: tx.Now().Add(a.Life)}
		call.Questions = append(call.Questions, q)
		tx.Emit(events.ElicitationRequested, q.Event(run.ID))
		tx.Sign(core.SignText, run.LatestReply())
	}
}

// setToolState keeps a tool's state among the secrets. An empty one erases it.
func setToolState(tx *core.LogTx, index int, state string) {
	call := &tx.Agent.Run.Calls[index]
	if state != "" {
		call.State = fmt.Sprintf("%s-state-%d", tx.Agent.Run.ID, index)
		tx.SetSecret(call.State, []byte(state))
	} else if call.State != "" {
		tx.SetSecret(call.State, nil)
		call.State = ""
	}
}

// closeQuestions announces the end of the open questions. Their calls must end too.
func closeQuestions(tx *core.LogTx, outcome string) {
	for q := range tx.Agent.Run.OpenQuestions() {
		tx.Emit(events.ElicitationClosed, events.Closed{ID: q.ID, Outcome: outcome})
	}
}

var answerOutcomes = map[string]string{
	events.ActionAccept:  events.OutcomeAccepted,
	events.ActionDecline: events.OutcomeDeclined,
	events.ActionCancel:  events.OutcomeCancelled,
}

// Answer is the command that closes an open question.
func Answer(tx *core.LogTx, c events.Command) error {
	if run := tx.Agent.Run; run != nil && !run.Expired(tx.Now()) {
		for q, call := range run.OpenQuestions() {
			if q.ID == c.Elicitation {
				return takeAnswer(tx, call, q, c)
			}
		}
	}
	return events.Errorf(events.CodeNotFound, "record %s has no open question %q", tx.Record(), c.Elicitation)
}

func takeAnswer(tx *core.LogTx, call *core.Call, q *core.Question, c events.Command) error {
	run := tx.Agent.Run
	answer := tool.Answer{Action: cmp.Or(c.Action, events.ActionAccept)}
	if answer.Accepted() {
		if err := q.Check(c.Value); err != nil {
			return events.Errorf(events.CodeInvalidAnswer, "question %s stays open: %v", q.ID, err)
		}
		if !q.Secret {
			answer.Value = c.Value
		} else if len(c.Value) > 0 {
			answer.Reference = "echo_secret_" + digest.Short(q.ID)[:8]
			run.Secrets = append(run.Secrets, core.Secret{Reference: answer.Reference})
			tx.SetSecret(answer.Reference, c.Value)
		}
	}
	q.Answer = &answer
	addToolContext(tx, &run.RunRequest, c.ToolContext)
	tx.Emit(events.ElicitationClosed, events.Closed{ID: q.ID, Outcome: answerOutcomes[answer.Action]})
	if !slices.ContainsFunc(call.Questions, isOpen) {
		call.Phase, call.Answered = core.CallReady, tx.Now()
		tx.Wake(core.PartAgent)
	}
	return nil
}
