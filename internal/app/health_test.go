package app_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/redis/go-redis/v9"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/role/agentworker"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/testenv"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/events"
)

var allWorkers = []app.Role{ingest.Role, topicworker.Role, archiveworker.Role, agentworker.Role}

// redis is for what only a real server does.
func (d *deployment) redis() *redis.Client {
	testenv.Program(d.t, "redis-server")
	c := redis.NewClient(ok(redis.ParseURL(d.config.Redis)))
	d.t.Cleanup(func() { c.Close() })
	return c
}

func (d *deployment) eventStream() (jetstream.JetStream, jetstream.Stream) {
	js := ok(jetstream.New(servers.Connect(d.t, d.config.NATS)))
	return js, ok(js.Stream(d.ctx, "ECHO_EVENTS"))
}

func watched(t *testing.T) app.Config {
	return app.Config{Metrics: fmt.Sprint("127.0.0.1:", servers.FreePort(t))}
}

// awaitHealth waits until the status, and /readyz if there is one, fail with a cause
// that has this text, or succeed if it is empty.
func (d *deployment) awaitHealth(cause string) {
	d.t.Helper()
	for tick := time.Tick(50 * time.Millisecond); ; <-tick {
		status, err := d.Status(d.ctx)
		if err != nil {
			d.t.Fatalf("waiting for the health %q: %v", cause, err)
		}
		var said []string
		for _, w := range status.Workers {
			said = append(said, w.Error)
		}
		if d.config.Metrics != "" {
			said = append(said, d.notReady(""))
		}
		if len(status.Missing) == 0 && !slices.ContainsFunc(said, func(text string) bool { return (text == "") != (cause == "") || !strings.Contains(text, cause) }) {
			return
		}
	}
}

func (d *deployment) notReady(query string) (cause string) {
	response, err := http.Get("http://" + d.config.Metrics + "/readyz" + query)
	if err != nil {
		d.t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return ""
	}
	return string(ok(io.ReadAll(response.Body)))
}

func heavy(id string) events.Message {
	return events.Message{ID: id, Text: "The ferry leaves hourly.", Metadata: []byte(`{"ballast":"` + strings.Repeat("x", 15<<10) + `"}`)}
}

func TestDeletesPassTheCommandsThatWaitForAFullRedis(t *testing.T) {
	t.Parallel()
	d := deploy(t, watched(t))
	server := d.redis()
	d.start(allWorkers...)
	for _, record := range []string{"large", "idle", "busy"} {
		for batch := range 4 {
			messages := make([]events.Message, 50)
			for i := range messages {
				messages[i] = heavy(fmt.Sprint("m", batch, "-", i))
			}
			ok(d.Do(d.ctx, record, events.Command{Type: events.CommandBatch, Messages: messages}))
		}
	}
	idleSince := events.Time{Time: time.Now()}
	used := ok(strconv.Atoi(server.InfoMap(d.ctx, "memory").Item("Memory", "used_memory")))
	ok(server.ConfigSet(d.ctx, "maxmemory", strconv.Itoa(used-3<<20)).Result())

	const waiting = 1500
	for i := range waiting {
		record := []string{"a", "b", "c", "large", "busy"}[i%5]
		if err := d.Send(d.ctx, record, events.Command{Message: events.Message{Text: fmt.Sprint("Ferry ", i)}}); err != nil {
			t.Fatal(err)
		}
	}
	d.awaitHealth("maxmemory")
	if cause := d.notReady("?for=reads"); cause != "" {
		t.Errorf("a full store keeps a gateway from serving: %s", cause)
	}
	if _, err := d.Do(d.ctx, "busy", events.Command{Type: events.CommandDelete, IdleSince: idleSince}); !strings.Contains(fmt.Sprint(err), events.CodeNotIdle) {
		t.Errorf("the prune of a record whose messages wait: %v", err)
	}
	ok(d.Do(d.ctx, "idle", events.Command{Type: events.CommandDelete, IdleSince: idleSince}))
	ok(d.Do(d.ctx, "large", events.Command{Type: events.CommandDelete}))

	for record, want := range map[string]int{"a": 301, "b": 301, "c": 301, "busy": 501, "large": 1} {
		ok(d.Add(d.ctx, record, events.Message{Text: "The last ferry."}))
		if got := ok(d.Record(d.ctx, record)); got.Messages != want || got.Settled != want {
			t.Errorf("%s has %d messages, %d settled; want %d", record, got.Messages, got.Settled, want)
		}
	}
	d.awaitHealth("")
}

func TestAFullNATSShowsAndLosesNothing(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]string{"server": "jetstream {max_file_store: 65MB}", "account": account("max_file: 65MB")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := deploy(t, watched(t), limit)
			d.start(allWorkers...)
			js, _ := d.eventStream()
			ballast := make([]byte, 256<<10)
			for range 250 { // as old events would
				if _, err := js.Publish(d.ctx, "echo.emit.old.message.accepted", ballast); err != nil {
					break
				}
			}
			acknowledged := 0
			for d.Send(d.ctx, "r", events.Command{Message: events.Message{Text: strings.Repeat("ferry ", 20<<10)}}) == nil {
				acknowledged++
			}
			d.awaitHealth("streams.events_mb")

			limited := d.config
			limited.Streams.EventsMB = 1
			ok(limited.OpenBus(d.ctx, d.log, "test")).Conn.Close()
			d.awaitHealth("")
			ok(d.Add(d.ctx, "r", events.Message{Text: "The last ferry."}))
			if got := ok(d.Record(d.ctx, "r")); got.Settled != acknowledged+1 {
				t.Errorf("%d messages were acknowledged, and %d have settled", acknowledged+1, got.Settled)
			}
		})
	}
}

func TestAStoreThatIsDownServesNoReads(t *testing.T) {
	t.Parallel()
	d := deploy(t, watched(t))
	server := d.redis()
	d.start(allWorkers...)
	d.awaitHealth("")
	ok(server.Do(d.ctx, "acl", "setuser", "default", "-@read", "-@scripting").Result())
	if cause := d.notReady("?for=reads"); !strings.Contains(cause, "the store") {
		t.Errorf("/readyz says %q", cause)
	}
	if cause := d.notReady("?for=proxy"); cause != "" {
		t.Errorf("/readyz for the proxy says %q", cause)
	}
	ok(server.Do(d.ctx, "acl", "setuser", "default", "+@all").Result())
}

func TestAFullCommandStreamShows(t *testing.T) {
	t.Parallel()
	d := deploy(t, app.Config{Streams: app.Streams{CommandsMB: 1}})
	d.start(topicworker.Role)
	for i := 0; d.Send(d.ctx, "r", events.Command{Message: heavy(fmt.Sprint("m", i))}) == nil; i++ {
		continue
	}
	if said := ok(d.Status(d.ctx)).Workers[0].Error; !strings.Contains(said, "streams.commands_mb") {
		t.Errorf("the status says %q", said)
	}
	d.start(ingest.Role, archiveworker.Role, agentworker.Role)
	d.awaitHealth("")
}

func TestEventsThatCannotBeStoredHoldUpNoIntake(t *testing.T) {
	t.Parallel()
	d := deploy(t, watched(t))
	d.start(allWorkers...)
	js, stream := d.eventStream()
	config := stream.CachedInfo().Config

	config.MaxMsgSize = 4 << 10
	ok(js.UpdateStream(d.ctx, config))
	text := strings.Repeat("ferry ", 10<<10)
	if accepted := ok(events.DataOf[events.Accepted](ok(d.Add(d.ctx, "r", events.Message{ID: "m", Text: text}))[0])); !accepted.Truncated {
		t.Errorf("an event that is too large has %d bytes of text", len(accepted.Text))
	}

	config.Discard, config.MaxMsgs = jetstream.DiscardNew, 1
	ok(js.UpdateStream(d.ctx, config))
	for i := range 10 {
		record := fmt.Sprint("r", i%2)
		if err := d.Send(d.ctx, record, events.Command{Message: events.Message{ID: fmt.Sprint("m", i), Text: "The ferry"}}); err != nil {
			t.Fatal(err)
		}
		ok(d.Context(d.ctx, record, events.Query{Through: fmt.Sprint("m", i)}))
	}
	d.awaitHealth("cannot publish an event")
	config.MaxMsgs = -1
	ok(js.UpdateStream(d.ctx, config))
	d.until("r1", 5, events.MessageAccepted)
	d.awaitHealth("")
}

func TestAFlushIsNoticedWithoutACommand(t *testing.T) {
	t.Parallel()
	d := deploy(t, app.Config{})
	server := d.redis()
	d.start()
	ok(d.Add(d.ctx, "r", events.Message{ID: "m", Text: "My passport is ZX9912345."}))
	last := ok(d.Record(d.ctx, "r")).Seq
	ok(server.FlushAll(d.ctx).Result())
	notice := d.until("r", 1, events.RecordReset)[0]
	if lost := ok(events.DataOf[events.Reset](notice)); notice.Seq != last+1 || lost != (events.Reset{From: 1, Through: last}) {
		t.Errorf("after event %d came %d, with %+v", last, notice.Seq, lost)
	}
	ok(d.Do(d.ctx, "r", events.Command{Type: events.CommandRemove, Target: "m"}))
	_ = d.Follow(d.ctx, "r", 0, func(e events.Event) error {
		if strings.Contains(string(e.Data), "ZX9912345") {
			t.Errorf("event %d still has the text", e.Seq)
		}
		if e.Type == events.MessageRemoved {
			return io.EOF
		}
		return nil
	})
}
