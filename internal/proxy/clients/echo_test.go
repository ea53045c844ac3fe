package clients

import (
	"context"
	"fmt"
	"testing"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/app/up"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/gateway"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/testenv/procs"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// echo is what echoctl up runs, with one upstream.
type echo struct {
	*client.Client
	// baseURL is the upstream's, behind the proxy.
	baseURL string
}

func startEcho(t *testing.T, upstreamURL string, maxTokens int) echo {
	var e echo
	config := app.Config{HTTP: "127.0.0.1:0"}
	config.Upstreams = map[string]app.Upstream{"local": {URL: upstreamURL, Options: events.Options{MaxTokens: &maxTokens}}}
	listening := func(url string) { e.baseURL = url + "/proxy/local" }
	ready, ended := make(chan string, 1), make(chan struct{})
	options := up.Options{
		Config: config, Log: zap.NewNop(), Dir: t.TempDir(), Listen: "127.0.0.1:0", Ready: func(url string) { ready <- url },
		Roles: []app.Role{ingest.Role, topicworker.Role, archiveworker.Role, gateway.With(listening)},
	}
	go func() {
		defer close(ended)
		if err := up.Run(t.Context(), options); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-ended })
	select {
	case url := <-ready:
		var err error
		e.Client, err = client.New(servers.Connect(t, url), client.Config{})
		check(t, err)
	case <-ended:
		t.FailNow()
	}
	return e
}

// settled waits until there is just one record, in which at least n messages have settled.
func (e echo) settled(ctx context.Context, n int) (record events.Record, err error) {
	err = procs.Until(ctx, func() error {
		page, err := e.Records(ctx, events.Query{})
		if err != nil {
			return err
		}
		if len(page.Records) != 1 {
			return fmt.Errorf("got %d records, want one", len(page.Records))
		}
		record = page.Records[0]
		if record.Settled < n {
			return fmt.Errorf("%d of the record's %d messages have settled, want %d", record.Settled, record.Messages, n)
		}
		return nil
	})
	return record, err
}
