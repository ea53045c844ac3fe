package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"github.com/echo/echo/internal/agent"
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/commands"
	"github.com/echo/echo/internal/core/query"
	"github.com/echo/echo/internal/core/topic"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/stage/stagetest"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/store/memory"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

const record = "chat"

// rig is a pipeline on the memory store, with agent-workers that can be killed.
type rig struct {
	*stagetest.Stream
	t      testing.TB
	agent  *agent.Agent
	db     store.Store
	runner *stage.Runner
	reader *reads.Reader
	// patience bounds a wait for an event.
	patience time.Duration
	// trace goes with each command.
	trace string
	log   *observer.ObservedLogs
	logs  zapcore.Core

	mu       sync.Mutex
	work     sync.WaitGroup
	workers  []*worker
	events   []events.Event
	taken    map[string]int // events awaited, by type
	more     chan struct{}
	deltas   []events.Delta
	requests []llm.Request
}

type worker struct {
	store.Store
	loop   *agent.Stage
	runner *stage.Runner
	ctx    context.Context
	cancel context.CancelFunc
	dead   atomic.Bool
}

// Commit fails once the worker is dead, so that it saves nothing on its way out.
func (w *worker) Commit(ctx context.Context, record string, c store.Commit) (store.Receipt, error) {
	if w.dead.Load() {
		return store.Receipt{}, store.ErrClaimLost
	}
	return w.Store.Commit(ctx, record, c)
}

// bubble runs a test on a false clock, with a model that gives these replies in
// order and then repeats the last.
func bubble(t *testing.T, a agent.Agent, replies []reply, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, &a)
		r.patience = time.Hour
		if replies != nil {
			a.Model = script{r, replies}
		}
		r.start()
		test(r)
	})
}

func newRig(t testing.TB, a *agent.Agent) *rig {
	r := &rig{t: t, agent: a, db: memory.New(), patience: time.Minute, taken: map[string]int{}, more: make(chan struct{})}
	r.Stream = &stagetest.Stream{Heard: r.hear}
	r.runner = &stage.Runner{Store: r.db, Outlet: r, Stream: r, Log: zap.NewNop()}
	r.logs, r.log = observer.New(zap.DebugLevel)
	r.reader = &reads.Reader{Store: r.db, Finder: plain{}}
	a.Guard, a.Tools = llm.NewGuard(llm.Limits{}), append(agent.Builtins(r.reader), a.Tools...)
	if err := a.Validate(); err != nil {
		t.Fatal(err)
	}
	r.work.Go(r.sweep)
	t.Cleanup(func() {
		workers := r.alive()
		for range workers {
			r.kill()
		}
		r.work.Wait()
		if r.patience == time.Hour {
			time.Sleep(time.Minute) // on the false clock, for timers to run out
		}
	})
	return r
}

func (r *rig) start() {
	w := &worker{Store: r.db}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	w.runner = &stage.Runner{Store: w, Outlet: r, Stream: r, Log: zap.NewNop()}
	w.loop = agent.New(agent.Config{
		Store: w, Log: zap.New(r.logs),
		Finder: plain{}, Agents: map[string]*agent.Agent{"default": r.agent},
		Stream: func(_ string, d events.Delta) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.deltas = append(r.deltas, d)
		},
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.workers = append(r.workers, w)
}

// kill ends the oldest worker.
func (r *rig) kill() {
	r.mu.Lock()
	w := r.workers[0]
	r.workers = r.workers[1:]
	r.mu.Unlock()
	w.dead.Store(true)
	w.cancel()
	w.loop.Close()
}

func (r *rig) restart() { r.kill(); r.start() }

func (r *rig) alive() []*worker {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.workers)
}

func (r *rig) sweep() {
	for {
		select {
		case <-r.t.Context().Done():
			return
		case <-time.After(500 * time.Millisecond):
		}
		for _, w := range slices.Backward(r.alive()) {
			due, _ := w.Due(r.t.Context(), core.PartAgent, 0, time.Second, 100)
			for _, id := range append(due, w.loop.DueHere(r.t.Context())...) {
				r.drain(w.ctx, w.runner, id, w.loop)
			}
		}
	}
}

// Wake gives the agent's work to the newest worker.
func (r *rig) Wake(_ context.Context, id string, p core.Part) {
	switch workers := r.alive(); {
	case p == core.PartTopic:
		r.drain(r.t.Context(), r.runner, id, stage.Topic{Judge: plain{}, Log: zap.NewNop()})
	case p == core.PartWindow:
		r.drain(r.t.Context(), r.runner, id, stage.Archive{Summariser: plain{}, Log: zap.NewNop()})
	case len(workers) > 0:
		w := workers[len(workers)-1]
		r.drain(w.ctx, w.runner, id, w.loop)
	}
}

func (r *rig) drain(ctx context.Context, runner *stage.Runner, id string, work stage.Stage) {
	r.work.Go(func() {
		if err := runner.Drain(ctx, id, work); err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrClaimLost) {
			r.t.Errorf("%s: %v", work.Part(), err)
		}
	})
}

func (r *rig) hear(e events.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, e)
	close(r.more)
	r.more = make(chan struct{})
}

// sendTo ingests a command, and returns the code of its rejection.
func (r *rig) sendTo(id, format string, args ...any) string {
	r.t.Helper()
	in := stage.Intake{Record: id, Delivery: commands.Delivery{Defaults: events.DefaultSettings(), Trace: r.trace}}
	in.Parse(fmt.Appendf(nil, format, args...))
	done, refusal, err := r.runner.Ingest(r.t.Context(), in)
	if err = errors.Join(err, r.runner.Announce(r.t.Context(), done)); err != nil {
		r.t.Fatal(err)
	}
	if refusal != nil {
		return refusal.Code
	}
	return ""
}

func (r *rig) send(format string, args ...any) {
	r.t.Helper()
	if code := r.sendTo(record, format, args...); code != "" {
		r.t.Fatalf("%s: rejected as %s", format, code)
	}
}

func (r *rig) ask(text string) { r.t.Helper(); r.send(`{"text":%q,"reply":true}`, text) }

func (r *rig) answer(q events.Elicitation, value string) {
	r.t.Helper()
	r.send(`{"type":"answer","elicitation":%q,"value":%s}`, q.ID, value)
}

func (r *rig) all(kind string) []events.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(e events.Event) bool { return kind != "" && e.Type != kind })
}

// next waits for the next event of a type, and returns its data.
func next[T any](r *rig, kind string) T {
	r.t.Helper()
	limit := time.After(r.patience)
	for {
		r.mu.Lock()
		more := r.more
		r.mu.Unlock()
		if all := r.all(kind); len(all) > r.taken[kind] {
			data, _ := events.DataOf[T](all[r.taken[kind]])
			r.taken[kind]++
			return data
		}
		select {
		case <-more:
		case <-limit:
			r.t.Fatalf("no %s in %.6000s", kind, dump(r.all("")))
		}
	}
}

func (r *rig) question() events.Elicitation {
	r.t.Helper()
	return next[events.Elicitation](r, events.ElicitationRequested)
}

func (r *rig) result(outcome, text string) events.ToolResult {
	r.t.Helper()
	got := next[events.ToolResult](r, events.ToolFinished)
	if got.Outcome != outcome || !strings.Contains(got.Result, text) {
		r.t.Errorf("%s ended %s with %q, want %s with %q", got.Name, got.Outcome, got.Result, outcome, text)
	}
	return got
}

func (r *rig) finished(stop string) events.RunResult {
	r.t.Helper()
	got := next[events.RunResult](r, events.RunFinished)
	if got.Stop != stop {
		r.t.Errorf("the run stopped with %s, want %s", got.Stop, stop)
	}
	return got
}

func (r *rig) asked() []llm.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// stored returns the record's reads and its run's state, as text.
func (r *rig) stored() string {
	var out []any
	for _, verb := range []string{events.ReadRecord, events.ReadMessages, events.ReadContext} {
		answer, _ := r.reader.Read(r.t.Context(), record, verb, events.Query{})
		out = append(out, answer)
	}
	return dump(append(out, r.runner.Load(r.t.Context(), record, core.AllParts).Run()))
}

func (r *rig) hasNoSecrets() {
	r.t.Helper()
	if left, _ := r.db.Secrets(r.t.Context(), record); len(left) > 0 {
		r.t.Errorf("secrets are left: %s", left)
	}
}

func (r *rig) lacks(text string, places ...any) {
	r.t.Helper()
	for _, place := range places {
		if all := dump(place); strings.Contains(all, text) {
			at := strings.Index(all, text)
			r.t.Errorf("%q is in …%.400s", text, all[max(0, at-200):])
		}
	}
}

func dump(v any) string {
	data, _ := events.Marshal(v)
	return string(data)
}

// A reply is one turn of a scripted model.
type reply func(context.Context, llm.Request) (events.Message, error)

type script struct {
	*rig
	replies []reply
}

func (s script) Generate(ctx context.Context, request llm.Request, onText func(string)) (llm.Reply, error) {
	s.mu.Lock()
	s.requests = append(s.requests, request)
	turn := s.replies[min(len(s.requests), len(s.replies))-1]
	s.mu.Unlock()
	m, err := turn(ctx, request)
	onText(m.Text)
	return llm.Reply{Message: m, Usage: events.Usage{InputTokens: 10, OutputTokens: 1}}, err
}

func says(text string) reply {
	return func(context.Context, llm.Request) (events.Message, error) { return events.Message{Text: text}, nil }
}

// calls takes names and arguments in turn. In the arguments SECRET stands for
// the latest reference that the model has seen.
func calls(pairs ...string) reply {
	return func(_ context.Context, request llm.Request) (m events.Message, _ error) {
		seen := append([]string{""}, core.SecretReference.FindAllString(dump(request), -1)...)
		for i := 0; i < len(pairs); i += 2 {
			arguments := strings.ReplaceAll(pairs[i+1], "SECRET", seen[len(seen)-1])
			m.ToolCalls = append(m.ToolCalls, events.ToolCall{ID: fmt.Sprint("c", i/2), Name: pairs[i], Arguments: json.RawMessage(arguments)})
		}
		return m, nil
	}
}

// hangs until its call is cancelled.
func hangs(ctx context.Context, _ llm.Request) (events.Message, error) {
	<-ctx.Done()
	return events.Message{Text: "half"}, ctx.Err()
}

const choose = `{"component":"pills","text":"Which?","options":["a","b"]}`

func doing(name string, run func(context.Context, tool.Call) (string, error)) tool.Tool {
	return tool.Tool{Name: name, Run: func(ctx context.Context, call tool.Call) (tool.Result, error) {
		text, err := run(ctx, call)
		return tool.Text(text), err
	}}
}

// transcript gives a request's messages as "role:text".
func transcript(request llm.Request) string {
	var parts []string
	for _, m := range request.Messages {
		parts = append(parts, m.Role+":"+m.Text)
	}
	return strings.Join(parts, " | ")
}

// plain judges, summarises and searches in the simplest way.
type plain struct{}

func (plain) HasTopic(string) bool           { return true }
func (plain) Label([]core.Line, bool) string { return "clinic" }
func (plain) Describe(string, int) string    { return "A long text" }

func (plain) Summarise(string, []core.Line, int) string { return "Earlier talk." }

func (plain) Weigh(q topic.Case) topic.Opinion {
	return topic.Opinion{Stray: strings.Contains(q.Message.Text, "pizza")}
}

func (plain) Find(_ context.Context, s *core.Snapshot, text string, _ int) (hits []core.Hit, _ error) {
	page, err := query.Messages(s, 0, 1000)
	for _, m := range page.Messages {
		if slices.ContainsFunc(strings.Fields(text), func(word string) bool { return len(word) > 7 && strings.Contains(m.Text, word) }) {
			hits = append(hits, core.Hit{N: m.N})
		}
	}
	return hits, err
}
