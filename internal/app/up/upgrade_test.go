package up_test

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/zap"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/app/up"
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/role/agentworker"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/gateway"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/store/bolt"
	"github.com/echo/echo/internal/store/redis"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// old is a copy of what testdata/format1/make.py had the release of format 1 write.
type old struct {
	dir, redisURL string
}

var expiry = regexp.MustCompile(`"(expires|expires_at)": ?"\d{4}`)

// unexpired moves the end of a question into the future.
func unexpired(data []byte) []byte { return expiry.ReplaceAll(data, []byte(`"$1":"2999`)) }

func unpack(t *testing.T, kind string) old {
	archive := must(zip.OpenReader("testdata/format1/" + kind + ".zip"))
	defer archive.Close()
	o := old{dir: t.TempDir()}
	check(os.CopyFS(o.dir, archive))
	if kind == "redis" {
		o.redisURL = servers.RedisIn(t, o.dir)
	}
	db := o.open()
	defer db.Close()
	runs := must(db.Fields(t.Context(), "waiting", []string{"h:agent"}))[0]
	must(db.Commit(t.Context(), "waiting", store.Commit{Change: core.Change{Set: map[string][]byte{"h:agent": unexpired(runs)}}}))
	return o
}

func (o old) open() store.Store {
	if o.redisURL != "" {
		return must(redis.New(o.redisURL, "echo"))
	}
	return must(bolt.Open(filepath.Join(o.dir, "echo.db")))
}

// running is echoctl up on old data.
type running struct {
	*client.Client
	t       *testing.T
	ctx     context.Context
	gateway string
}

func (o old) start(t *testing.T) *running {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	r := &running{t: t, ctx: ctx}
	model := llmtest.OpenAI(t, func(request llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: "Booked. " + request.Last().Text}
	})
	agent := app.Agent{Model: app.AgentModel{Provider: app.Provider{Name: "openai", Model: "m", BaseURL: model.URL}}, Tools: []string{"elicit_selection"}}
	ready, ended := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(ended)
		err := up.Run(ctx, up.Options{
			Config: app.Config{Redis: o.redisURL, HTTP: "127.0.0.1:0", Agents: map[string]app.Agent{"default": agent}},
			Roles:  []app.Role{ingest.Role, topicworker.Role, archiveworker.Role, agentworker.Role, gateway.With(func(url string) { r.gateway = url })},
			Log:    zap.NewNop(), Dir: o.dir, Listen: "127.0.0.1:0", Ready: func(url string) { ready <- url },
		})
		if err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-ended })
	select {
	case url := <-ready:
		r.Client = must(client.New(servers.Connect(t, url), client.Config{}))
	case <-ended:
		t.FailNow()
	}
	return r
}

func (r *running) get(path string) (answer any) {
	response, err := http.Get(r.gateway + "/v1/records/" + path)
	check(err)
	defer response.Body.Close()
	check(json.NewDecoder(response.Body).Decode(&answer))
	return answer
}

func (r *running) do(record, command string) ([]events.Event, error) {
	return r.Do(r.ctx, record, must(events.ParseCommand([]byte(command))))
}

// replay returns a record's events, up to the first that is last.
func (r *running) replay(record string, last func(events.Event) bool) (all []events.Event) {
	err := r.Follow(r.ctx, record, 0, func(e events.Event) error {
		if all = append(all, e); last(e) {
			return io.EOF
		}
		return nil
	})
	if !errors.Is(err, io.EOF) {
		r.t.Fatalf("the events of %s: %v", record, err)
	}
	return all
}

// everything returns a record's reads and its replay.
func (r *running) everything(record string) string {
	described := must(r.Record(r.ctx, record))
	replayed := r.replay(record, func(e events.Event) bool { return e.Seq == described.Seq })
	return string(must(json.Marshal([]any{described, r.get(record + "/messages"), r.get(record + "/context"), replayed})))
}

// isScore is true of what compares within one search only.
func isScore(key string, _ any) bool { return key == "score" }

// withLaterOptions gives a record's description the defaults of the options that format 1 lacks.
// It also counts the one message that was removed.
func withLaterOptions(read any) any {
	described, _ := read.(map[string]any)
	if described["record"] == "trip" {
		described["removed"] = 1.0
	}
	if options, ok := described["options"].(map[string]any); ok {
		options["compaction"], options["memory"] = "rolling", false
		options["cache"] = map[string]any{"read": 0.1, "write": 1.25, "lifetime": "5m"}
	}
	return read
}

func TestDataOfFormat1OpensWholeAndGoesOn(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"bolt", "redis"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			o := unpack(t, kind)
			r := o.start(t)
			var reads map[string]any
			check(json.Unmarshal(unexpired(must(os.ReadFile(filepath.Join(o.dir, "reads.json")))), &reads))
			for path, want := range reads {
				if diff := cmp.Diff(withLaterOptions(want), r.get(path), cmpopts.IgnoreMapEntries(isScore)); diff != "" {
					t.Errorf("%s (-then +now):\n%s", path, diff)
				}
			}
			r.listsItsRecords()
			r.knowsItsCommands()
			r.finishesTheRun()
			r.erases()
		})
	}
}

// listsItsRecords shows that they are the operator's, and in every list.
func (r *running) listsItsRecords() {
	r.replay("late", func(e events.Event) bool { return e.Type == events.RecordSettled })
	all, recent := must(r.Records(r.ctx, events.Query{})), must(r.Records(r.ctx, events.Query{Order: events.OrderRecent}))
	newerFirst := func(a, b events.Record) int { return b.UpdatedAt.Compare(a.UpdatedAt) }
	if all.Total < 3 || len(recent.Records) != all.Total || !slices.IsSortedFunc(recent.Records, newerFirst) {
		r.t.Errorf("of %d records, these are listed by recency: %+v", all.Total, recent)
	}
	topic := must(r.Record(r.ctx, "trip")).Topic
	if found := must(r.Records(r.ctx, events.Query{Q: strings.ToUpper(topic[1:])})); found.Total != 1 || found.Records[0].Record != "trip" {
		r.t.Errorf("the topic %q finds %+v", topic, found)
	}
	must(r.do("clinic", `{"type":"configure","options":{"user":"ann"}}`))
	text := must(r.Messages(r.ctx, "clinic", events.Query{})).Messages[0].Text
	if found := must(r.SearchUser(r.ctx, "", "ann", text, 1)); len(found) != 1 || found[0].Record != "clinic" {
		r.t.Errorf("%q finds %+v for a user", text, found)
	}
}

func (r *running) knowsItsCommands() {
	r.replay("late", func(e events.Event) bool { return e.Type == events.RecordSettled })
	if kept := must(r.Rejections(r.ctx, "trip")); len(kept) != 1 {
		r.t.Errorf("the rejected payloads are %v", kept)
	}
	next := must(r.Record(r.ctx, "trip")).Seq + 1
	for _, again := range []string{
		`{"type":"configure","id":"setup","options":{"capacity":5,"keep_recent":1}}`,
		`{"id":"day","text":"The ferry on Friday.","metadata":{"a":1.0,"b":4611686018427387905}}`,
		`{"id":"call","role":"assistant","tool_calls":[{"id":"c1","name":"seats","arguments":{"to":"Oban"}}]}`,
		`{"id":"oops","text":"Is the ferry to Oban wet?"}`,
	} {
		if got, err := r.do("trip", again); err != nil || got[0].Type != events.MessageDuplicate || got[0].Seq != next {
			r.t.Errorf("%s gave %v, %v; want a duplicate as event %d", again, got, err, next)
		}
		next++
	}
	if got := must(r.do("gone", `{"text":"Anew."}`)); got[0].Seq == 1 || got[0].Type != events.MessageAccepted {
		r.t.Errorf("a deleted record goes on with %v", got[0])
	}
}

func (r *running) finishesTheRun() {
	question := must(r.Record(r.ctx, "waiting")).Elicitations[0].ID
	must(r.do("waiting", fmt.Sprintf(`{"type":"answer","elicitation":%q,"value":"outside"}`, question)))
	all := r.replay("waiting", func(e events.Event) bool { return e.Type == events.RunFinished || e.Type == events.RunFailed })
	if result := must(events.DataOf[events.RunResult](all[len(all)-1])); !strings.Contains(result.Text, "outside") {
		r.t.Errorf("the run ended with %s", all[len(all)-1].Data)
	}
}

// erases removes old messages whose text is in events from before the upgrade and after it.
func (r *running) erases() {
	must(r.do("trip", `{"id":"new","text":"Does the ferry to Oban take prams?"}`))
	must(r.do("clinic", `{"text":"Is the clinic open on Friday?"}`))
	for _, step := range []struct{ record, message, erased, kept string }{
		{"trip", "passport", "ZX9912345", "Which day"}, {"trip", "x", "LX5521", "prams"}, {"clinic", "illness", "ppointment", "on Monday"},
	} {
		if !strings.Contains(r.everything(step.record), step.erased) {
			r.t.Errorf("%s lacks %s before it is erased", step.record, step.erased)
		}
		must(r.do(step.record, `{"type":"remove","message":"`+step.message+`"}`))
		if left := r.everything(step.record); strings.Contains(left, step.erased) || strings.Count(left, step.kept) < 2 || strings.Contains(left, events.RecordReset) {
			r.t.Errorf("after the remove of %s: %s", step.message, left)
		}
	}
}

// dying ends its context in place of a commit.
type dying struct {
	store.Store
	left atomic.Int32
	die  context.CancelFunc
}

func (d *dying) Commit(ctx context.Context, record string, c store.Commit) (store.Receipt, error) {
	if d.left.Add(-1) < 0 {
		d.die()
		return store.Receipt{}, context.Canceled
	}
	return d.Store.Commit(ctx, record, c)
}

func TestTheUpgradeMayBeInterruptedAndRunManyTimesAtOnce(t *testing.T) {
	t.Parallel()
	upgrade := func(ctx context.Context, db store.Store) error {
		return (&stage.Runner{Store: db, Log: zap.NewNop()}).Upgrade(ctx)
	}
	fields := func(db store.Store) (all []string) {
		for _, record := range []string{"trip", "clinic", "waiting"} {
			all = append(all, fmt.Sprintf("%s", must(db.Fields(t.Context(), record, []string{"format", "untraced", "h:window", "t:1", "t:2", "t:3"}))))
		}
		return all
	}
	for _, kind := range []string{"bolt", "redis"} {
		t.Run(kind, func(t *testing.T) {
			steady, troubled := unpack(t, kind).open(), unpack(t, kind).open()
			defer steady.Close()
			defer troubled.Close()
			check(upgrade(t.Context(), steady))

			ctx, die := context.WithCancel(t.Context())
			interrupted := &dying{Store: troubled, die: die}
			interrupted.left.Store(1)
			if err := upgrade(ctx, interrupted); err == nil || must(troubled.SwapFormat(t.Context(), "", "")) != stage.Upgrading {
				t.Errorf("an interrupted upgrade gave %v", err)
			}
			var programs sync.WaitGroup
			for range 4 {
				programs.Go(func() { check(upgrade(t.Context(), troubled)) })
			}
			programs.Wait()
			if diff := cmp.Diff(fields(steady), fields(troubled)); diff != "" || must(stage.NeedsUpgrade(t.Context(), troubled)) {
				t.Errorf("the upgrade is not complete, or differs:\n%s", diff)
			}
		})
	}
}
