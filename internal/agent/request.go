package agent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/contexts"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	// searchedBytes of the message to answer are the query for its context.
	searchedBytes = 2 << 10

	// A note ends its request, and stays in that place in later ones. In the system prompt it
	// would change the prefix. So it must say for how long it holds.
	lastStepNote   = "[Until the user writes again, you can call no more tools. Reply to the user now with what you have, and say what is left undone.]"
	serverDownNote = "[Some of your tools are unavailable in this turn. If the user needs one of them, say so.]"
)

// A request is one step's, to the model.
type request struct {
	llm.Request
	tokens  int
	preface core.Preface
}

// request fits the prompt, the tools and the context together into the budget.
func (s *Stage) request(ctx context.Context, pass *stage.Pass, seen *core.Snapshot, agent *Agent) (request, error) {
	run := seen.Agent.Run
	secrets, err := s.vault(ctx, pass, run)
	if err != nil {
		return request{}, err
	}
	offers, down := agent.Offers(ctx, secrets.toolContext)
	if len(down) > 0 && run.Step == 0 && ctx.Err() == nil {
		s.Log.Warn("a run goes without some of its tools", zap.String("record", pass.Record), zap.String("cause", secrets.hide(errors.Join(down...).Error())))
	}
	r := request{Request: llm.Request{System: agent.prompt(), NoTools: run.Step >= agent.maxSteps()}}
	r.Unsteady = !core.Stepped(*seen.Log.Settings) && seen.Window.Changed > 0
	reserve := provider.PromptTokens(r.System)
	for _, offer := range offers {
		declared := declare(offer.Tool)
		if offer.Description == lookup.SearchDescription(false) {
			declared.Description = lookup.SearchDescription(core.Remembers(*seen.Log.Settings))
		}
		r.Tools = append(r.Tools, declared)
		reserve += costOf(declared)
	}

	options := contexts.Options{Format: agent.Model.Format(), Reserve: reserve, Found: s.found(ctx, seen, agent), Memories: s.memories(ctx, seen)}
	options.Recollect = func(sources []events.Source) (memories []lookup.Memory, err error) {
		err = s.loader.Retry(ctx, "read the user's other records", func() error {
			memories, err = s.others.Recollect(ctx, seen.Record(), *seen.Log.Settings, sources)
			return err
		})
		return memories, err
	}
	c, preface, err := contexts.ForRun(seen, options, noteFor(seen, len(down) > 0, r.NoTools))
	if e, ok := errors.AsType[*events.Error](err); ok && e.Code == events.CodeOverBudget {
		err = events.Errorf(e.Code, "%s (the agent's prompt and its %d tools take %d of those tokens)", e.Message, len(offers), reserve)
	}
	if err != nil {
		return request{}, err
	}
	r.Messages, r.tokens, r.preface = c.Messages, c.Tokens+reserve, preface
	if !awaitsReply(c.Messages) { // providers refuse a request that leaves the model nothing to answer
		r.Messages = append(r.Messages, events.ContextMessage{Message: events.Message{Role: events.RoleUser, Text: provider.Continuation}})
	}
	return r, nil
}

// noteFor returns what the model must be told, and has not been told in this run.
func noteFor(seen *core.Snapshot, serverIsDown, isLastStep bool) string {
	var notes []string
	wasTold := func(reply core.Entry) bool { return reply.Preface.Note == serverDownNote }
	if serverIsDown && !slices.ContainsFunc(seen.Messages.Entries(seen.Agent.Run.Replies), wasTold) {
		notes = append(notes, serverDownNote)
	}
	if isLastStep {
		notes = append(notes, lastStepNote)
	}
	return strings.Join(notes, "\n")
}

func awaitsReply(messages []events.ContextMessage) bool {
	if len(messages) == 0 {
		return false
	}
	last := messages[len(messages)-1].Role
	return last == events.RoleUser || last == events.RoleTool
}

// requestText returns the text of the message that a run answers.
func requestText(messages core.Messages, run *core.Run) string {
	return messages.Original(messages.Entry(run.N)).Text
}

// found returns the positions of old messages that bear on the run's own. A stepped context
// needs them once, since they stay where the first step had them.
func (s *Stage) found(ctx context.Context, seen *core.Snapshot, agent *Agent) []int {
	run := seen.Agent.Run
	hasThem := run.Step > 0 && core.Stepped(*seen.Log.Settings)
	if agent.Forgetful || run.N == 1 || hasThem {
		return nil
	}
	earlier := *seen // the run's own steps would push the finds about from one step to the next
	earlier.Log.Count = run.N - 1
	positions, err := reads.Finds(ctx, s.Finder, &earlier, tokenizer.ClipBytes(requestText(seen.Messages, run), searchedBytes))
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("a run goes without search", zap.String("record", seen.Record()), zap.Error(err))
	}
	return positions
}

// memories returns what bears on the run's message in the user's other records. Later steps have
// them where the first had.
func (s *Stage) memories(ctx context.Context, seen *core.Snapshot) []lookup.Memory {
	run := seen.Agent.Run
	if run.Step > 0 {
		return nil
	}
	found, err := s.others.Remember(ctx, seen.Record(), *seen.Log.Settings, tokenizer.ClipBytes(requestText(seen.Messages, run), searchedBytes), true)
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("a run goes without memory", zap.String("record", seen.Record()), zap.Error(err))
	}
	return found
}
