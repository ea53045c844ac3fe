package console_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/embedding/embeddingtest"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/gateway"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
)

const names = `$$("#record-list b").map((e) => e.innerText)`

// deployed starts each program by itself, with nothing in common but NATS and Redis.
func deployed(t *testing.T) (*echo, jetstream.JetStream) {
	config := app.Config{NATS: servers.NATS(t), Redis: servers.Redis(t), HTTP: "127.0.0.1:0", Log: app.Log{Level: "error"}}
	config.Table.Dir, config.Streams.Partitions = embeddingtest.Dir(t), 2
	ctx, stop := context.WithCancel(t.Context())
	var programs, starting sync.WaitGroup
	t.Cleanup(programs.Wait)
	t.Cleanup(stop)
	e := &echo{t: t}
	for _, role := range []app.Role{ingest.Role, topicworker.Role, archiveworker.Role, gateway.With(func(url string) { e.url = url })} {
		starting.Add(1)
		run, started := role.Run, sync.OnceFunc(starting.Done)
		role.Early, role.Run = nil, func(ctx context.Context, n *app.Node, ready func()) error {
			return run(ctx, n, func() { ready(); started() })
		}
		programs.Go(func() {
			defer started()
			if err := app.Serve(ctx, config, role); err != nil && ctx.Err() == nil {
				t.Error(err)
			}
		})
	}
	starting.Wait()
	conn := servers.Connect(t, config.NATS)
	var err error
	e.client, err = client.New(conn, client.Config{})
	check(t, err)
	streams, err := jetstream.New(conn)
	check(t, err)
	return e, streams
}

func TestARecordIsFoundAmongThousandsAndOutlastsItsEvents(t *testing.T) {
	e, streams := deployed(t)
	e.configure("trip-to-turin", events.Options{Compaction: events.CompactionStepped, Capacity: new(8)})
	e.add("trip-to-turin", transcript(t, "testdata/trip.jsonl")...)
	var adding errgroup.Group
	adding.SetLimit(32)
	for i := range 1998 {
		adding.Go(func() error {
			_, err := e.client.Add(t.Context(), fmt.Sprintf("chat-%04d", i), events.Message{Text: "Hello"})
			return err
		})
	}
	check(t, adding.Wait())
	e.add("newest", events.Message{Text: "Hello"})
	stream, err := streams.Stream(t.Context(), "ECHO_EVENTS")
	check(t, err)
	check(t, stream.Purge(t.Context()))

	b := openTab(t, e.url)
	b.see("#records-note", "2,000 records, newest first")
	b.expect(names+"[0]", "newest")
	b.count("#record-list li", 50)
	b.click("#records-next")
	b.count("#records-back", 1)
	b.write("#open input", "RISOTTO\r")
	b.see("#conversation h1", "trip-to-turin")
	b.see("#records-note", "1 record,")
	b.expect(`$$(".band").map((band) => band.nextElementSibling.dataset.n)`, "2,12")
	b.see(".compaction", "as the window was full")
	b.click("#compactions summary")
	b.click("#compactions button")
	b.expect("document.activeElement.nextElementSibling.className", "cut note compaction")
	b.expect(`$$("#chart polyline").map((line) => line.points.length + ":" + line.points[0].y)[0]`, "16:200")
	b.fits("found")

	b.do(chromedp.Reload())
	b.write("#open input", "at-123\r")
	b.see("#records-note", "10 records")
	b.see("#conversation h1", "chat-123")
	b.keys("4x\r")
	b.see("#records-note", "No record is like that.")
	b.expect("document.activeElement.innerText", "Start a record named at-1234x")
	b.see("#conversation h1", "chat-123")
}

func TestTitlesUsersAndTenants(t *testing.T) {
	const token = "the-token-of-this-test"
	e := (&echo{config: app.Config{Token: token}}).start(t)
	key, err := e.client.CreateKey(t.Context(), "acme")
	check(t, err)
	for _, record := range []string{"r", "acme:r", "acme:bobs", "globex:r"} {
		e.add(record, events.Message{Text: "This is " + record + "."})
	}
	e.configure("globex:r", events.Options{User: new("ann")})
	e.configure("acme:r", events.Options{Title: new("To <Oban>"), User: new("ann")})
	b := openTab(t, e.url+"/#/r")
	b.see("#token", "a tenant's key")
	b.keys(key.Key + "\r")
	b.see(row(1), "This is acme:r.")
	b.see("#tenant", "acme")
	b.see("#conversation h1", "To <Oban>")
	b.see("#connection", "Live")
	e.add("acme:r", events.Message{Text: "A second."})
	b.see(row(2), "A second.")
	b.expect(names, "To <Oban>,bobs")
	b.click("#user")
	b.expect(names, "To <Oban>")
	b.fits("tenant")
	b.click("#brand")
	b.see("#overview", "2 records of acme")

	b.click("#forget-token")
	b.see("#token", "a tenant's key")
	b.keys(token + "\r")
	b.see("#tenants", "Tenant acme")
	b.click(`#record-list a[title="globex:r"]`)
	b.see(row(1), "This is globex:r.")
	b.click("#user")
	b.expect(names, "globex:r")
}
