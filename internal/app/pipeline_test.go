package app_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
)

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A deployment is NATS, Redis and the nodes that a test starts on them.
type deployment struct {
	*client.Client
	t      *testing.T
	ctx    context.Context
	config app.Config
	log    *zap.Logger
}

func deploy(t *testing.T, config app.Config, natsConfig ...string) *deployment {
	config.NATS, config.Redis, config.Streams.Partitions = servers.NATS(t, natsConfig...), servers.Redis(t), 2
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return &deployment{ok(client.New(servers.Connect(t, config.NATS), client.Config{})), t, ctx, config, zap.NewNop()}
}

func (d *deployment) start(roles ...app.Role) {
	if len(roles) == 0 {
		roles = []app.Role{ingest.Role, topicworker.Role, archiveworker.Role}
	}
	n := &app.Node{Config: d.config, Log: d.log}
	n.Store, n.Bus = ok(d.config.OpenRedis(d.ctx, n.Log)), ok(d.config.OpenBus(d.ctx, n.Log, "test"))
	ready, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		if err := n.Run(d.ctx, roles, func() { close(ready) }); err != nil {
			d.t.Error(err)
		}
	}()
	d.t.Cleanup(func() {
		<-stopped
		n.Bus.Conn.Close()
		n.Store.Close()
	})
	select {
	case <-ready:
	case <-stopped:
	}
}

// until returns a record's events of some types, once there are so many.
func (d *deployment) until(record string, count int, types ...string) (all []events.Event) {
	d.t.Helper()
	err := d.Follow(d.ctx, record, 0, func(e events.Event) error {
		if slices.Contains(types, e.Type) {
			all = append(all, e)
		}
		if len(all) == count {
			return io.EOF
		}
		return nil
	})
	if len(all) < count {
		d.t.Fatalf("%d of %d events %v: %v", len(all), count, types, err)
	}
	return all
}

// serveModel starts an OpenAI-compatible server. An empty reply is a 429.
func serveModel(t *testing.T, reply func(request string) string) app.Synapse {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		text := reply(string(ok(io.ReadAll(r.Body))))
		if text == "" {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"content":%s}}]}`, ok(json.Marshal(text)))
	}))
	t.Cleanup(server.Close)
	return app.Synapse{Provider: app.Provider{Name: "openai", Model: "m", BaseURL: server.URL, Concurrency: 2}}
}

func TestABadCommandIsRejectedAndBlocksNothing(t *testing.T) {
	t.Parallel()
	d := deploy(t, app.Config{})
	d.start()
	conn := servers.Connect(t, d.config.NATS)
	publish := func(record, payload string) {
		if err := conn.Publish("echo.in."+record, []byte(payload)); err != nil {
			t.Fatal(err)
		}
	}
	bad := [][2]string{
		{`{"text":`, events.CodeBadJSON},
		{``, events.CodeBadJSON},
		{`{"txt":"a","tool_context":{"token":"SECRET"}}`, events.CodeUnknownField},
		{`{"text":"a","role":"robot"}`, events.CodeInvalid},
		{`{"text":"` + strings.Repeat("a", events.MaxTextBytes+1) + `"}`, events.CodeLimit},
		{`{"id":"m0","text":"Another text."}`, events.CodeIDConflict},
		{`{"type":"batch","messages":[{"text":"New."},{"id":"m0","text":"Another text."}]}`, events.CodeIDConflict},
		{`{"type":"pin","message":"nothing"}`, events.CodeNotFound},
		{`{"type":"answer","elicitation":"nothing","value":"SECRET"}`, events.CodeNotFound},
	}
	for i, command := range bad {
		publish("r", fmt.Sprintf(`{"id":"m%d","text":"The sky is blue."}`, i))
		publish("r", command[0])
	}
	publish("john.doe", `{"text":"a"}`)
	for i, e := range d.until("r", 2*len(bad), events.MessageAccepted, events.CommandRejected) {
		if got := ok(events.DataOf[events.Rejected](e)); (i%2 == 0 && got.ID != fmt.Sprint("m", i/2)) || (i%2 == 1 && got.Code != bad[i/2][1]) {
			t.Errorf("event %d is %s %.200s", i, e.Type, e.Data)
		}
	}
	if e := d.until(events.InvalidRecord, 1, events.CommandRejected)[0]; !strings.Contains(string(e.Data), "echo.in.john.doe") {
		t.Errorf("a bad subject gave %s", e.Data)
	}
	if kept := ok(d.Rejections(d.ctx, "r")); len(kept) != len(bad) || kept[0].Payload != bad[0][0] || strings.Contains(fmt.Sprint(kept), "SECRET") {
		t.Errorf("the kept payloads are %.300v", kept)
	}
}

func TestConcurrentDuplicatesTakeEffectOnce(t *testing.T) {
	t.Parallel()
	sent := make(chan struct{})
	d := deploy(t, app.Config{Defaults: events.Options{Topic: "none", KeepRecent: new(0)}, Synapse: serveModel(t, func(string) string {
		<-sent
		return "A timetable"
	})})
	for range 3 {
		d.start()
	}
	var senders sync.WaitGroup
	for i := range 100 {
		senders.Go(func() {
			m := events.Message{ID: fmt.Sprint("m", i/2), Text: strings.Repeat("The ferry leaves hourly. ", 30)}
			if err := d.Send(d.ctx, "r", events.Command{Message: m}); err != nil {
				t.Error(err)
			}
		})
	}
	senders.Wait()
	d.until("r", 50, events.MessageDuplicate)
	close(sent)
	d.until("r", 50, events.MessageArchived)
	stored := ok(d.Messages(d.ctx, "r", events.Query{})).Messages
	for i, e := range d.until("r", 50, events.MessageAccepted) {
		if accepted := ok(events.DataOf[events.Accepted](e)); len(stored) != 50 || accepted.N != i+1 || accepted.ID != stored[i].ID {
			t.Fatalf("acceptance %d, of %d messages, is of %s at %d", i+1, len(stored), accepted.ID, accepted.N)
		}
	}
}

func TestRateLimitsHoldUpNoIntake(t *testing.T) {
	t.Parallel()
	var calls, inFlight, refused atomic.Int32
	accepted := make(chan struct{})
	d := deploy(t, app.Config{Judge: "llm", Defaults: events.Options{Topic: "NSIMT"}, Synapse: serveModel(t, func(request string) string {
		defer inFlight.Add(-1)
		if inFlight.Add(1) > 2 {
			t.Error("more calls are in flight than the configuration allows")
		}
		if <-accepted; calls.Add(1)%3 == 0 {
			refused.Add(1)
			return ""
		} else if !strings.Contains(request, "Judge messages") {
			return "Ferries"
		}
		var verdicts string
		for n := range 10 {
			verdicts += fmt.Sprintf(`{"n":%d,"fit":"topic"}`, n+1)
		}
		return verdicts
	})})
	d.start()
	for i := range 100 {
		if err := d.Send(d.ctx, fmt.Sprint("r", i%10), events.Command{Message: events.Message{Text: "The ferry leaves hourly."}}); err != nil {
			t.Fatal(err)
		}
	}
	d.until("*", 100, events.MessageAccepted)
	close(accepted)
	if d.until("*", 100, events.MessageIncluded); refused.Load() == 0 || calls.Load() > 60 {
		t.Errorf("%d calls, of which %d were refused", calls.Load(), refused.Load())
	}
}

func TestStatusMetricsAndHealth(t *testing.T) {
	t.Parallel()
	address := fmt.Sprint("127.0.0.1:", servers.FreePort(t))
	d := deploy(t, app.Config{Metrics: address})
	d.start(ingest.Role)
	if err := d.Send(d.ctx, "r", events.Command{Message: events.Message{Text: "The sky is blue."}}); err != nil {
		t.Fatal(err)
	}
	d.until("r", 1, events.MessageAccepted)
	if status := ok(d.Status(d.ctx)); status.Backlog["topic"] != 1 || !slices.Equal(status.Missing, []string{"topic-worker", "archive-worker", "agent-worker"}) {
		t.Errorf("with ingest alone the status is %+v", status)
	}
	for path, wanted := range map[string][]string{
		"/healthz": {"alive"}, "/readyz": {"ready"},
		"/metrics": {`echo_backlog_records{stage="topic"} 1`, `echo_events_total{type="message.accepted"}`, `echo_latency_seconds_count{until="accepted"}`},
	} {
		response, err := http.Get("http://" + address + path)
		if err != nil {
			t.Fatal(err)
		}
		body := string(ok(io.ReadAll(response.Body)))
		response.Body.Close()
		for _, want := range wanted {
			if response.StatusCode != http.StatusOK || !strings.Contains(body, want) {
				t.Errorf("%s answers %d without %s", path, response.StatusCode, want)
			}
		}
	}

	// The wake-up went to nobody, so it is the sweep that finds the work.
	d.config.Metrics = ""
	d.start(archiveworker.Role, topicworker.Role)
	d.until("r", 1, events.RecordSettled)
}
