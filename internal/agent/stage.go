package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/telemetry"
	"github.com/echo/echo/pkg/events"
)

// Codes of a failed run, beside over_budget and the kinds of a model's failure.
const (
	CodeNoModel      = "no_model"
	CodeUnknownAgent = "unknown_agent"
)

// watchEvery is how soon slow work learns of a cancel, an erasure or an answer.
// The wake-up for those may go to another worker.
const watchEvery = 200 * time.Millisecond

// Config is what a [Stage] works with.
type Config struct {
	Store  store.Store
	Log    *zap.Logger
	Finder reads.Finder
	// Agents are by name.
	Agents map[string]*Agent
	// Stream gets the text of replies as it comes. It must not block.
	Stream func(record string, delta events.Delta)
}

// Stage is the agent's stage.
type Stage struct {
	Config
	// loader only reads. Commits go through a step.
	loader *stage.Runner
	// self tells this process from others, for calls that it holds.
	self string

	mu    sync.Mutex
	holds []held
	// checked is when the sweep, which alone uses it, last looked at the holds.
	checked time.Time
}

// New returns the stage. Its worker must sweep [Stage.Sweeping], and the caller
// must Close it.
func New(config Config) *Stage {
	return &Stage{Config: config, loader: &stage.Runner{Store: config.Store, Log: config.Log}, self: rand.Text()}
}

// Part implements [stage.Stage].
func (l *Stage) Part() core.Part { return core.PartAgent }

// Reads implements [stage.Stage].
func (l *Stage) Reads() []core.Part { return core.ReadParts }

var again = stage.Next{Now: true}

// Step implements [stage.Stage]. It starts a run, asks the model once, or makes
// the calls that can be made.
func (l *Stage) Step(ctx context.Context, step *stage.Step) (stage.Next, error) {
	run := step.Run()
	if run == nil {
		return l.start(step)
	}
	if run.Expired(step.Now) {
		step.Expire()
		return again, nil
	}
	if due, wait := l.dueCalls(run, step.Now); len(run.Calls) > 0 && len(due) == 0 {
		return stage.Next{At: wait}, nil
	}
	if !step.Claimed() {
		return stage.Next{}, stage.ErrNeedsClaim
	}
	agent := l.Agents[run.Agent]
	if code, cause := l.unfit(run.Agent); code != "" {
		step.FailRun(run.ID, code, cause)
		return again, nil
	}
	// Whatever woke this step, its work belongs to the trace of the run's message.
	ctx = telemetry.WithTraceparent(ctx, run.Trace)
	if len(run.Calls) > 0 {
		return again, l.call(ctx, step, agent)
	}
	return again, l.think(ctx, step, agent)
}

// start begins the next run, and ends it at once if it needs no model.
func (l *Stage) start(step *stage.Step) (stage.Next, error) {
	request, ok := step.NextRequest()
	if !ok {
		return stage.Next{}, nil
	}
	if code, cause := l.unfit(request.Agent); code != "" {
		step.StartRun(request.ID)
		step.FailRun(request.ID, code, cause)
		return again, nil
	}
	agent, refused := l.Agents[request.Agent], false
	if agent.Refuse {
		if refused, ok = step.OffTopic(request); !ok {
			return stage.Next{}, nil // the verdict wakes this stage
		}
	}
	if step.StartRun(request.ID); refused {
		step.FinishRun(request.ID, events.Message{Text: cmp.Or(agent.Refusal, DefaultRefusal)}, events.StopOffTopic)
	}
	return again, nil
}

// unfit says why the agent of this name cannot reply, if it cannot.
func (l *Stage) unfit(name string) (code, cause string) {
	agent, ok := l.Agents[name]
	switch {
	case !ok:
		return CodeUnknownAgent, fmt.Sprintf("there is no agent %q: add it under agents in the configuration, or set the record's agent to one of: %s",
			name, strings.Join(slices.Sorted(maps.Keys(l.Agents)), ", "))
	case agent.Model == nil:
		return CodeNoModel, fmt.Sprintf("agent %q has no model: in the file given to --config, set agents.%s.model to "+
			"{provider: gemini} with GEMINI_API_KEY in the environment, or to {provider: openai, base_url: URL, model: NAME}; "+
			"anthropic and openai-responses are providers too", name, name)
	}
	return "", ""
}

// glance loads no more than the runs and the epoch.
func (l *Stage) glance(ctx context.Context, record string) *core.State {
	return l.loader.Load(ctx, record, []core.Part{core.PartAgent})
}

func (l *Stage) vault(ctx context.Context, step *stage.Step, run *core.Run) (vault, error) {
	if len(run.Contexts)+len(run.Secrets) == 0 && !slices.ContainsFunc(run.Calls, func(c core.Call) bool { return c.State != "" }) {
		return newVault(run, nil), nil
	}
	stored, err := step.Secrets(ctx)
	return newVault(run, stored), err
}

// land commits what was paid for. It outlasts ctx by a moment, so that a worker
// that is stopping does not throw it away.
func land(ctx context.Context, step *stage.Step, rule func(*core.State)) error {
	landing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })()
	return step.Update(landing, func(s *core.State) error {
		rule(s)
		return nil
	})
}
