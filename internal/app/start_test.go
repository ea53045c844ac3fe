package app_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/role/agentworker"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/store/memory"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
)

func account(limits string) string {
	return "accounts {A {jetstream {" + limits + "}, users: [{user: a, password: a}]}}\nno_auth_user: a"
}

// startIngest returns nil once ingest is ready, and else why it did not start.
func startIngest(ctx context.Context, config app.Config, db store.Store, log *zap.Logger) (err error) {
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	n := &app.Node{Config: config, Log: log, Store: db}
	if n.Bus, err = config.OpenBus(ctx, log, "test"); err != nil {
		return err
	}
	defer n.Bus.Conn.Close()
	ready := false
	err = n.Run(ctx, []app.Role{ingest.Role}, func() { ready = true; stop() })
	if err == nil && !ready {
		return ctx.Err()
	}
	return err
}

func TestTheStartNamesTheSettingOfNATSToChange(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		nats    string
		streams app.Streams
		// setting is "" if Echo is to start.
		setting string
	}{
		{nats: "max_payload: 256KB", setting: "max_payload"},
		{nats: account("max_consumers: 1000")},
		{nats: account("max_consumers: 8"), setting: "max_consumers"},
		{nats: account("max_streams: 2"), setting: "max_streams"},
		{nats: account("max_ack_pending: 100"), setting: "max_ack_pending"},
		{nats: account("max_file: 10MB"), setting: "max_file"},
		{nats: account("max_bytes_required: true"), setting: "streams.commands_mb and streams.events_mb"},
		{nats: account("max_bytes_required: true"), streams: app.Streams{CommandsMB: 10, EventsMB: 10}},
		{streams: app.Streams{Replicas: 3}, setting: "streams.replicas"},
	} {
		t.Run(fmt.Sprint(test.nats, test.streams), func(t *testing.T) {
			t.Parallel()
			err := startIngest(t.Context(), app.Config{NATS: servers.NATS(t, test.nats), Streams: test.streams}, memory.New(), zap.NewNop())
			if (err == nil) != (test.setting == "") || !strings.Contains(fmt.Sprint(err), test.setting) {
				t.Errorf("got %v; want a refusal only if it names %q", err, test.setting)
			}
		})
	}
}

// redisThatSays starts a server whose INFO is this.
func redisThatSays(t *testing.T, info string) string {
	fake := miniredis.RunT(t)
	fake.Server().SetPreHook(func(peer *server.Peer, command string, args ...string) bool {
		whole := command == "INFO" && len(args) == 0
		if whole {
			peer.WriteBulk(info)
		}
		return whole
	})
	return "redis://" + fake.Addr()
}

func TestAnOldRedisIsRefused(t *testing.T) {
	t.Parallel()
	config := app.Config{Redis: redisThatSays(t, "# Server\r\nredis_version:6.0.16\r\n")}
	if _, err := config.OpenRedis(t.Context(), zap.NewNop()); err == nil || !strings.Contains(err.Error(), "6.2 or later") {
		t.Errorf("got %v", err)
	}
}

func TestAnEvictionPolicyIsWarnedOf(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"allkeys-lru", "volatile-lru", "noeviction"} {
		d := deploy(t, app.Config{})
		ok(d.redis().ConfigSet(d.ctx, "maxmemory-policy", policy).Result())
		core, logged := observer.New(zap.WarnLevel)
		d.log = zap.New(core)
		d.start(ingest.Role, topicworker.Role, archiveworker.Role, agentworker.Role)
		said := fmt.Sprint(ok(d.Status(d.ctx)).Workers[0].Warnings, logged.All())
		if want := map[bool]int{true: 2}[policy != "noeviction"]; strings.Count(said, "set maxmemory-policy noeviction") != want {
			t.Errorf("under %s the status and the log say %s", policy, said)
		}
	}
}

func TestTheUpgradeWaitsForTheLastReleaseToStop(t *testing.T) {
	t.Parallel()
	config, db := app.Config{NATS: servers.NATS(t)}, memory.New()
	ok(db.SwapFormat(t.Context(), "", stage.Format1))
	asked := 0
	conn := servers.Connect(t, config.NATS)
	ok(conn.Subscribe("echo.status", func(m *nats.Msg) {
		if format := ok(db.SwapFormat(t.Context(), "", "")); format != stage.Format1 {
			t.Errorf("the store has format %s while a program of format 1 may be running", format)
		}
		if asked++; asked == 1 {
			for _, role := range []string{"ingest", "topic-worker", "archive-worker", "agent-worker"} {
				_ = m.Respond(fmt.Appendf(nil, `{"role":%q,"version":"old"}`, role))
			}
		}
	}))
	core, logged := observer.New(zap.WarnLevel)
	if err := errors.Join(conn.Flush(), startIngest(t.Context(), config, db, zap.New(core))); err != nil {
		t.Fatal(err)
	}
	if logged.FilterMessage("waiting for the last release to stop").Len() != 1 || ok(stage.NeedsUpgrade(t.Context(), db)) {
		t.Errorf("it logged %v, and left format %s", logged.All(), ok(db.SwapFormat(t.Context(), "", "")))
	}
}

func TestTheDocumentedPermissionsAreEnough(t *testing.T) {
	t.Parallel()
	_, permissions, _ := strings.Cut(string(ok(os.ReadFile("../../docs/deployment.md"))), "```\nECHO = {")
	permissions, _, _ = strings.Cut("ECHO = {"+permissions, "```")
	d := deploy(t, app.Config{}, permissions,
		"authorization {users: [{user: echo, password: e, permissions: $ECHO}, {user: app, password: a, permissions: $APPLICATION}]}", "no_auth_user: app")
	conn := servers.Connect(t, d.config.NATS)
	conn.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { t.Error(err) })
	d.Client = ok(client.New(conn, client.Config{}))
	core, logged := observer.New(zap.WarnLevel)
	d.config.NATS, d.log = strings.Replace(d.config.NATS, "//", "//echo:e@", 1), zap.New(core)
	d.start(ingest.Role, topicworker.Role, archiveworker.Role, agentworker.Role)

	large := events.Message{ID: "m", Format: events.FormatOpenAI, Raw: fmt.Appendf(nil, `{"role":"user","content":%q}`, strings.Repeat(`"a" `, 100<<10))}
	ok(d.Add(d.ctx, "r", large))
	ok(d.Recall(d.ctx, "r", "m"))
	ok(d.Add(d.ctx, "r", events.Message{Text: "Hello", Reply: true, ToolContext: map[string]any{"a": "b"}}))
	if _, err := d.Add(d.ctx, "r", events.Message{ID: "m", Text: "Other"}); err == nil || len(ok(d.Rejections(d.ctx, "r"))) != 1 {
		t.Errorf("a conflict gave %v", err)
	}
	ok(d.Do(d.ctx, "r", events.Command{Type: events.CommandRemove, Target: "m"}))
	d.until("r", 1, events.MessageRemoved)
	ok(d.Do(d.ctx, "r", events.Command{Type: events.CommandDelete}))
	d.awaitHealth("")
	if logged.Len() > 0 {
		t.Errorf("the programs logged %v", logged.All())
	}
}
