package client_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
)

// start runs the pipeline on NATS and Redis, and returns a client of it.
func start(t *testing.T) (context.Context, *client.Client) {
	ctx, conn := serve(t, "shop")
	return ctx, must(client.New(conn, client.Config{Prefix: "shop"}))
}

func serve(t *testing.T, prefix string) (context.Context, *nats.Conn) {
	config := app.Config{NATS: servers.NATS(t), Redis: servers.Redis(t), Prefix: prefix, Streams: app.Streams{Partitions: 2}}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	n := &app.Node{Config: config, Log: zap.NewNop()}
	n.Store = must(config.OpenRedis(ctx, n.Log))
	n.Bus = must(config.OpenBus(ctx, n.Log, "test"))
	ready, stopped := make(chan struct{}), make(chan error, 1)
	go func() {
		stopped <- n.Run(ctx, []app.Role{ingest.Role, topicworker.Role, archiveworker.Role}, func() { close(ready) })
	}()
	t.Cleanup(func() {
		cancel()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
		n.Bus.Conn.Close()
		n.Store.Close()
	})
	<-ready
	return ctx, servers.Connect(t, config.NATS)
}

func TestTheExample(t *testing.T) {
	t.Parallel()
	_, conn := serve(t, "")
	if err := converse(conn); err != nil {
		t.Error(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func types(all []events.Event) string {
	var names []string
	for _, e := range all {
		names = append(names, e.Type)
	}
	return strings.Join(names, " ")
}

func code(err error) string {
	if e, ok := errors.AsType[*events.Error](err); ok {
		return e.Code
	}
	return fmt.Sprint(err)
}

func TestDoReturnsEachCommandsEventsOnceSettled(t *testing.T) {
	t.Parallel()
	ctx, c := start(t)
	sky := events.Message{ID: "sky", Text: "The sky is blue."}
	for _, step := range []struct {
		command events.Command
		want    string
		code    string
	}{
		{events.Command{Type: "configure", Options: &events.Options{Topic: "none"}}, "record.configured record.settled", ""},
		{events.Command{Message: sky}, "message.accepted message.included record.settled", ""},
		{events.Command{Message: sky}, "message.duplicate", ""},
		{events.Command{Message: events.Message{ID: "sky", Text: "Other."}}, "command.rejected", "id_conflict"},
		{events.Command{Type: "pin", Target: "sky"}, "message.pinned record.settled", ""},
		{events.Command{Type: "pin", Target: "sea"}, "command.rejected", "not_found"},
		{events.Command{Type: "cancel"}, "cancel.accepted", ""},
		{events.Command{Type: "remove", Target: "sky"}, "message.removed record.settled", ""},
		{events.Command{Type: "delete"}, "record.deleted", ""},
		{events.Command{Type: "batch", Messages: []events.Message{sky}}, "message.accepted message.included record.settled", ""},
	} {
		got, err := c.Do(ctx, "demo", step.command)
		if types(got) != step.want || (err != nil) != (step.code != "") || (err != nil && code(err) != step.code) {
			t.Fatalf("%s: got %q, %v; want %q, %q", step.command.Kind(), types(got), err, step.want, step.code)
		}
	}
}

func TestReads(t *testing.T) {
	t.Parallel()
	ctx, c := start(t)
	long := strings.Repeat("The night train to Lisbon leaves from platform nine. ", 30)
	must(c.Do(ctx, "trip", events.Command{Type: "configure", Options: &events.Options{Topic: "none", KeepRecent: new(0)}}))
	must(c.Add(ctx, "trip", events.Message{ID: "long", Text: long}))
	if err := c.Send(ctx, "trip", events.Command{Message: events.Message{ID: "ask", Text: "Is there a dining car?"}}); err != nil {
		t.Fatal(err)
	}

	shown := must(c.Context(ctx, "trip", events.Query{Through: "ask"})).Messages
	if len(shown) != 2 || shown[0].Kind != events.KindStub || shown[1].ID != "ask" {
		t.Fatalf("context: %+v", shown)
	}
	if got := must(c.Recall(ctx, "trip", shown[0].ArchiveID)); got.Text != long {
		t.Errorf("recalled %q", got.Text)
	}
	if got := must(c.Search(ctx, "trip", "dining", 1)); len(got) != 1 || got[0].ID != "ask" {
		t.Errorf("found %+v", got)
	}
	if page := must(c.Messages(ctx, "trip", events.Query{Limit: 1})); len(page.Messages) != 1 || page.Next != 1 {
		t.Errorf("page %+v", page)
	}
	if list := must(c.Records(ctx, events.Query{})).Records; len(list) != 1 || list[0].Messages != 2 {
		t.Errorf("records %+v", list)
	}
	if raw := must(c.ContextAs(ctx, "trip", events.Query{Format: "gemini"})); !strings.Contains(string(raw), `"contents"`) {
		t.Errorf("Gemini context %s", raw)
	}
	if _, err := c.Record(ctx, "other"); code(err) != events.CodeNotFound {
		t.Errorf("a missing record: %v", err)
	}
	if _, err := c.Record(ctx, "john.doe"); code(err) != events.CodeInvalid {
		t.Errorf("a bad record: %v", err)
	}
}

func TestFollowAndSubscribeAgree(t *testing.T) {
	t.Parallel()
	ctx, c := start(t)
	sub := must(c.Subscribe("demo"))
	defer sub.Close()
	want := must(c.Add(ctx, "demo", events.Message{Text: "The sky is blue."}))

	var live, stored []events.Event
	for range want {
		live = append(live, *must(sub.Next(ctx)).Event)
	}
	enough := errors.New("enough")
	err := c.Follow(ctx, "demo", 1, func(e events.Event) error {
		if stored = append(stored, e); len(stored) == len(want)-1 {
			return enough
		}
		return nil
	})
	same := func(a, b events.Event) bool { return a.Seq == b.Seq && a.Type == b.Type }
	if !errors.Is(err, enough) || !slices.EqualFunc(live, want, same) || !slices.EqualFunc(stored, want[1:], same) {
		t.Errorf("Do %q, Subscribe %q, Follow %q, %v", types(want), types(live), types(stored), err)
	}
}
