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
	"github.com/echo/echo/internal/core/query"
	"github.com/echo/echo/internal/core/runs"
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
	// Users is nil if runs have no memory.
	Users reads.UserFinder
	// Agents are by name.
	Agents map[string]*Agent
	// Stream gets the text of replies as it comes. It must not block.
	Stream func(record string, delta events.Delta)
}

// Stage is the agent's stage.
type Stage struct {
	Config
	// loader only reads. Commits go through a pass.
	loader *stage.Runner
	// others reads the other records of a user.
	others *reads.Reader
	// self tells this process from others, for calls that it keeps.
	self string

	mu   sync.Mutex
	kept []keptCall
	// checked is when the sweep, which alone uses it, last looked at those.
	checked time.Time
}

// New returns the stage, which the caller must Close.
func New(config Config) *Stage {
	return &Stage{
		Config: config, loader: &stage.Runner{Store: config.Store, Log: config.Log}, self: rand.Text(),
		others: &reads.Reader{Store: config.Store, Users: config.Users},
	}
}

// Part implements [stage.Stage].
func (s *Stage) Part() core.Part { return core.PartAgent }

// Reads implements [stage.Stage].
func (s *Stage) Reads() []core.Part { return core.AllParts }

var again = stage.Next{Now: true}

// Pass implements [stage.Stage]. It starts a run, asks the model once, or makes
// the calls that can be made.
func (s *Stage) Pass(ctx context.Context, pass *stage.Pass) (stage.Next, error) {
	run := pass.Run()
	if run == nil {
		return s.start(pass)
	}
	if run.Expired(pass.Now) {
		runs.Expire(pass.BeginLog())
		return again, nil
	}
	due, wait := s.dueCalls(run, pass.Now)
	if len(run.Calls) > 0 && len(due) == 0 {
		return stage.Next{At: wait}, nil
	}
	if !pass.Claimed() {
		return stage.Next{}, stage.ErrNeedsClaim
	}
	agent := s.Agents[run.Agent]
	if code, cause := s.unfit(run.Agent); code != "" {
		runs.Fail(pass.BeginLog(), run.ID, code, cause)
		return again, nil
	}
	// Whatever woke this pass, its work belongs to the trace of the run's message.
	ctx = telemetry.WithTraceparent(ctx, run.Trace)
	if len(run.Calls) > 0 {
		return again, s.call(ctx, pass, agent)
	}
	return again, s.think(ctx, pass, agent)
}

// start begins the next run, and ends it at once if it needs no model.
func (s *Stage) start(pass *stage.Pass) (stage.Next, error) {
	seen := pass.Snapshot()
	request, waiting := seen.Agent.NextRequest()
	if !waiting {
		return stage.Next{}, nil
	}
	agent := s.Agents[request.Agent]
	code, cause := s.unfit(request.Agent)
	refused := false
	if code == "" && agent.Refuse {
		excluded, judged := query.Excluded(seen, request.N)
		if !judged {
			return stage.Next{}, nil // the verdict wakes this stage
		}
		refused = excluded
	}

	tx := pass.BeginLog()
	runs.Start(tx, request.ID)
	switch {
	case code != "":
		runs.Fail(tx, request.ID, code, cause)
	case refused:
		runs.Finish(tx, request.ID, events.Message{Text: cmp.Or(agent.Refusal, DefaultRefusal)}, core.Preface{}, events.StopOffTopic)
	}
	return again, nil
}

// unfit says why the agent of this name cannot reply, if it cannot.
func (s *Stage) unfit(name string) (code, cause string) {
	agent, ok := s.Agents[name]
	switch {
	case !ok:
		return CodeUnknownAgent, fmt.Sprintf("there is no agent %q: add it under agents in the configuration, or set the record's agent to one of: %s",
			name, strings.Join(slices.Sorted(maps.Keys(s.Agents)), ", "))
	case agent.Model == nil:
		return CodeNoModel, fmt.Sprintf("agent %q has no model: in the file given to --config, set agents.%s.model to "+
			"{provider: gemini} with GEMINI_API_KEY in the environment, or to {provider: openai, base_url: URL, model: NAME}; "+
			"anthropic and openai-responses are providers too", name, name)
	}
	return "", ""
}

// glance loads no more than the runs and the epoch.
func (s *Stage) glance(ctx context.Context, record string) *core.State {
	return s.loader.Load(ctx, record, []core.Part{core.PartAgent})
}

func (s *Stage) vault(ctx context.Context, pass *stage.Pass, run *core.Run) (vault, error) {
	if len(run.Contexts)+len(run.Secrets) == 0 && !slices.ContainsFunc(run.Calls, func(c core.Call) bool { return c.State != "" }) {
		return newVault(run, nil), nil
	}
	stored, err := pass.Secrets(ctx)
	return newVault(run, stored), err
}

// land commits what was paid for. It outlasts ctx by a moment, so that a worker
// that is stopping does not throw it away.
func land(ctx context.Context, pass *stage.Pass, rule func(*core.LogTx)) error {
	landing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })()
	return pass.Update(landing, rule)
}
