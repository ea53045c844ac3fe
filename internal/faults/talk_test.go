//go:build unix

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/echo/echo/internal/faults/check"
	"github.com/echo/echo/internal/testenv/procs"
	"github.com/echo/echo/pkg/events"
)

// A talk plays a script against a pipeline, as an application would, and keeps the
// record's history.
type talk struct {
	*pipeline
	*script
	history check.Record
	// played counts the steps that were sent.
	played int
	// pace, if set, is called before each new message.
	pace     func()
	answered map[string]bool
	// waits ends with giveUp, when the store has lost commits that a wait may be for.
	waits  context.Context
	giveUp func()
}

func (p *pipeline) talk(s *script) *talk {
	k := &talk{pipeline: p, script: s, history: check.Record{Name: s.name}, answered: map[string]bool{}}
	k.waits, k.giveUp = context.WithCancel(p.ctx)
	p.talksMu.Lock()
	defer p.talksMu.Unlock()
	p.talks = append(p.talks, k)
	return k
}

// play sends the steps that are left, and waits until the record has settled.
func (k *talk) play() bool { return k.sendSteps() && k.settle() }

// sendSteps waits for nothing but the agent's runs. It gives up on a record that is
// stuck, which the checker then sees.
func (k *talk) sendSteps() bool {
	for k.played < len(k.steps) {
		step := k.steps[k.played]
		k.played++
		if k.pace != nil && !k.repeats(step) {
			for range messagesIn(step.Command) {
				k.pace()
			}
		}
		if !k.send(step) || (step.Command.Reply && !k.cancelled[step.Command.ID] && !k.attend(step.Command.ID)) {
			return false
		}
		if k.played%16 == 8 {
			k.sample(300 + 100*(k.ids%12))
		}
	}
	return true
}

func (k *talk) repeats(step check.Sent) bool {
	for _, sent := range k.history.Sent {
		if sent.Command.ID == step.Command.ID {
			return true
		}
	}
	return false
}

func messagesIn(c events.Command) int {
	if c.Kind() == events.CommandMessage {
		return 1
	}
	return len(c.Messages)
}

// send tries until JetStream has acknowledged the command.
func (k *talk) send(step check.Sent) bool {
	ctx, cancel := context.WithTimeout(k.ctx, defaultPatience)
	defer cancel()
	err := procs.Until(ctx, func() error {
		k.intake.RLock()
		defer k.intake.RUnlock()
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		err := k.client.Send(ctx, k.name, step.Command)
		if err != nil {
			step.Unsure++
		}
		return err
	})
	if err != nil {
		k.t.Errorf("send %s to %s: %v", step.Command.ID, k.name, err)
		return false
	}
	k.history.Sent = append(k.history.Sent, step)
	return true
}

// await is the pipeline's, and true at once if the talk has given up waiting.
func (k *talk) await(done func(events.Event) bool) bool {
	return k.pipeline.await(k.waits, k.name, done) || k.waits.Err() != nil && k.ctx.Err() == nil
}

// attend waits for the end of a request's run. It says no, twice, to each question.
func (k *talk) attend(request string) bool {
	var run string
	return k.await(func(e events.Event) bool {
		var d struct{ Run, Message, ID string }
		_ = json.Unmarshal(e.Data, &d) // what it lacks matches nothing
		switch {
		case e.Type == events.RunStarted && d.Message == request:
			run = d.Run
		case e.Type == events.ElicitationRequested && d.Run == run && !k.answered[d.ID]:
			k.answered[d.ID] = true
			answer := check.Sent{Command: events.Command{
				Type: events.CommandAnswer, Message: events.Message{ID: "answer-" + d.ID}, Elicitation: d.ID, Value: json.RawMessage(`"no"`),
			}}
			k.send(answer)
			k.send(answer)
		}
		return (e.Type == events.RunFinished || e.Type == events.RunFailed) && d.Message == request
	})
}

// settle waits until the last message that was sent has settled.
func (k *talk) settle() bool {
	var last string
	for _, sent := range k.history.Sent {
		if sent.Command.Kind() == events.CommandMessage {
			last = sent.Command.ID
		}
	}
	position := 0
	return k.await(func(e events.Event) bool {
		var d struct {
			ID         string
			N, Through int
		}
		_ = json.Unmarshal(e.Data, &d) // what it lacks matches nothing
		if e.Type == events.MessageAccepted && d.ID == last {
			position = d.N
		}
		return e.Type == events.RecordSettled && position > 0 && d.Through >= position
	})
}

// sample reads the context, however far behind the stages are. A read may fail in
// an outage, or for its budget, but not for a fault in Echo.
func (k *talk) sample(budget int) {
	ctx, cancel := context.WithTimeout(k.ctx, 500*time.Millisecond)
	defer cancel()
	c, err := k.client.Context(ctx, k.name, events.Query{MaxTokens: budget})
	if err == nil {
		k.history.Samples = append(k.history.Samples, check.Sample{Budget: budget, Context: c})
	} else if e, ok := errors.AsType[*events.Error](err); ok && e.Code == events.CodeInternal {
		k.t.Errorf("the context of %s: %v", k.name, err)
	}
}
