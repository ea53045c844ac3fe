// Package runs has the rules of the agent's runs. Ingest applies those that a command
// causes, and the agent's stage the others. A rule that names a run or a call which has
// ended does nothing, so a worker that is late does no harm.
package runs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/digest"
	"github.com/echo/echo/pkg/events"
)

// maxQueued requests may wait in one record.
const maxQueued = 1000

// current returns the run of this id, or nil if it has ended.
func current(tx *core.LogTx, id string) *core.Run {
	if run := tx.Agent.Run; run != nil && run.ID == id {
		return run
	}
	return nil
}

// Request queues a run that answers e.
func Request(tx *core.LogTx, e core.Entry, toolContext map[string]any, trace string) error {
	if len(tx.Agent.Queue) >= maxQueued {
		return events.Errorf(events.CodeLimit, "%d replies are waiting in this record, which is the limit; wait, or send cancel", maxQueued)
	}
	r := core.RunRequest{
		ID: "r" + digest.Short(tx.Record(), tx.Log.Progress(), tx.Now().UnixNano(), e.N),
		N:  e.N, Message: e.ID, Agent: tx.Log.Settings.Agent, Trace: trace,
	}
	addToolContext(tx, &r, toolContext)
	tx.Agent.Queue = append(tx.Agent.Queue, r)
	tx.Wake(core.PartAgent)
	return nil
}

// Retry queues another run for e, whose last has failed or was stopped short. A second retry
// meanwhile is refused, so two clicks make one run.
func Retry(tx *core.LogTx, e core.Entry, toolContext map[string]any, trace string) error {
	if _, ended := tx.Endings.Get(e.N); !ended {
		return events.Errorf(events.CodeInvalid, "message %q has no run that has failed or was stopped", e.ID)
	}
	tx.Endings.Drop(e.N)
	return Request(tx, e, toolContext, trace)
}

func addToolContext(tx *core.LogTx, r *core.RunRequest, toolContext map[string]any) {
	if len(toolContext) > 0 {
		name := fmt.Sprintf("%s-context-%d", r.ID, len(r.Contexts))
		r.Contexts = append(r.Contexts, name)
		tx.SetSecret(name, core.Encode(toolContext))
	}
}

func dropToolContexts(tx *core.LogTx, r core.RunRequest) {
	for _, name := range r.Contexts {
		tx.SetSecret(name, nil)
	}
}

// Start starts the request of this id, if it is still the next.
func Start(tx *core.LogTx, id string) {
	r, waiting := tx.Agent.NextRequest()
	if !waiting || r.ID != id {
		return
	}
	tx.Agent.Run, tx.Agent.Queue = &core.Run{RunRequest: r}, tx.Agent.Queue[1:]
	tx.Emit(events.RunStarted, events.Run{Run: r.ID, Message: r.Message})
	tx.Sign(core.SignRun, r.N)
}

// BeginStep notes that the model is about to be asked, so that a worker that
// takes over streams under a higher attempt.
func BeginStep(tx *core.LogTx, id string) {
	if run := current(tx, id); run != nil {
		run.Tries++
	}
}

// Spend adds to what a run has spent on its model.
func Spend(tx *core.LogTx, id string, usage events.Usage) {
	if run := current(tx, id); run != nil {
		run.Usage = run.Usage.Plus(usage)
		tx.Agent.Usage = tx.Agent.Usage.Plus(usage)
	}
}

// Finish ends a run with the assistant's last message, if that has text.
func Finish(tx *core.LogTx, id string, reply events.Message, preface core.Preface, stop string) {
	run := current(tx, id)
	if run == nil {
		return
	}
	if stop != events.StopEnd {
		tx.Endings.Put(run.N, core.Ending{Stop: stop})
	}
	result := events.RunResult{Run: id, Message: run.Message, Usage: run.Usage, Stop: stop}
	if reply.Text == "" {
		end(tx, events.RunFinished, result)
		return
	}
	e := say(tx, events.RoleAssistant, reply, core.Traits{Preface: preface})
	result.Text, result.Reply = reply.Text, e.ID
	end(tx, events.RunFinished, result)
	tx.Sign(core.SignText, e.N)
}

// Fail ends a run that cannot go on.
func Fail(tx *core.LogTx, id, code, cause string) {
	run := current(tx, id)
	if run == nil {
		return
	}
	closeQuestions(tx, events.OutcomeCancelled)
	endCalls(tx, "the run failed", alsoInFlight)
	tx.Endings.Put(run.N, core.Ending{Failure: code})
	end(tx, events.RunFailed, events.RunFailure{Run: id, Message: run.Message, Code: code, Error: cause})
}

// say appends a message of the agent's.
func say(tx *core.LogTx, role string, m events.Message, traits core.Traits) core.Entry {
	m.ID, m.Role, m.Pinned = "", role, false
	e, _ := tx.Append(m, "", traits) // only a pin can fail
	return e
}

// end emits the last event of the run in progress.
func end(tx *core.LogTx, kind string, data any) {
	run := tx.Agent.Run
	dropToolContexts(tx, run.RunRequest)
	for _, secret := range run.Secrets {
		tx.SetSecret(secret.Reference, nil)
	}
	tx.Emit(kind, data)
	tx.Sign(core.SignText, run.N)
	tx.Sign(core.SignRun.End(), run.N)
	tx.Agent.Run = nil
	if len(tx.Agent.Queue) > 0 {
		tx.Wake(core.PartAgent)
	}
}

// stopOutcomes are those of the open questions, by why their run stops.
var stopOutcomes = map[string]string{
	events.StopCancelled:  events.OutcomeCancelled,
	events.StopSuperseded: events.OutcomeSuperseded,
	events.StopExpired:    events.OutcomeExpired,
}

// Stop ends the run in progress, at once unless a call is in flight: its result must
// land. The first reason that is given stands.
func Stop(tx *core.LogTx, reason string) {
	run := tx.Agent.Run
	run.Stop = cmp.Or(run.Stop, reason)
	closeQuestions(tx, stopOutcomes[run.Stop])
	endCalls(tx, "the run was stopped ("+run.Stop+")", butNotInFlight)
	if len(run.Calls) == 0 {
		Finish(tx, run.ID, events.Message{}, core.Preface{}, run.Stop)
	}
	tx.Wake(core.PartAgent)
}

// Supersede stops a run that has open questions, because the user sent a message instead.
func Supersede(tx *core.LogTx) {
	if run := tx.Agent.Run; run != nil && !run.Deadline().IsZero() {
		Stop(tx, events.StopSuperseded)
	}
}

// Expire stops the run if one of its questions has expired.
func Expire(tx *core.LogTx) {
	if run := tx.Agent.Run; run != nil && run.Expired(tx.Now()) {
		Stop(tx, events.StopExpired)
	}
}

// Cancel ends the run and the requests for one.
func Cancel(tx *core.LogTx) {
	if run := tx.Agent.Run; run != nil {
		run.Interrupt = true
		Stop(tx, events.StopCancelled)
	}
	CancelQueued(tx, anyRequest)
}

// Rewind ends the runs that a rewind from this position takes something from. It returns the
// position of a reply whose calls are still in flight, or 0.
func Rewind(tx *core.LogTx, from int) (inFlight int) {
	CancelQueued(tx, func(r core.RunRequest) bool { return r.N >= from })
	run := tx.Agent.Run
	if run == nil || !slices.ContainsFunc(append([]int{run.N}, run.Replies...), func(n int) bool { return reaches(tx, n, from) }) {
		return 0
	}
	run.Interrupt = true
	Stop(tx, events.StopCancelled)
	if len(run.Calls) == 0 {
		return 0
	}
	return run.LatestReply()
}

// reaches says whether a message or one of its results is at a position or later.
func reaches(tx *core.LogTx, n, position int) bool {
	unit := tx.Messages.Unit(tx.Messages.Entry(n), tx.Log.Count)
	return unit[len(unit)-1].N >= position
}

// Abandon emits the last events of all runs, for a record that is about to be wiped.
func Abandon(tx *core.LogTx) {
	if run := tx.Agent.Run; run != nil {
		closeQuestions(tx, events.OutcomeCancelled)
		Finish(tx, run.ID, events.Message{}, core.Preface{}, events.StopCancelled)
	}
	CancelQueued(tx, anyRequest)
}

func anyRequest(core.RunRequest) bool { return true }

// CancelQueued ends the requests that match and have not started.
func CancelQueued(tx *core.LogTx, matches func(core.RunRequest) bool) {
	for _, r := range tx.Agent.Queue {
		if matches(r) {
			dropToolContexts(tx, r)
			tx.Endings.Put(r.N, core.Ending{Stop: events.StopCancelled})
			tx.Emit(events.RunFinished, events.RunResult{Run: r.ID, Message: r.Message, Stop: events.StopCancelled})
		}
	}
	tx.Agent.Queue = slices.DeleteFunc(tx.Agent.Queue, matches)
}
