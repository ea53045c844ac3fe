package ingest_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/embedding/embeddingtest"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
)

// A hub serves the table once open is closed, and is silent until then.
type hub struct {
	url   string
	open  chan struct{}
	asked atomic.Int32
}

func newHub(t *testing.T) *hub {
	dir := embeddingtest.Dir(t)
	h := &hub{open: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.asked.Add(1)
		select {
		case <-h.open:
			http.ServeFile(w, r, filepath.Join(dir, path.Base(r.URL.Path)))
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	h.url = server.URL
	return h
}

func emptyCache(t *testing.T) {
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, t.TempDir())
	}
}

type program struct {
	t      *testing.T
	ctx    context.Context
	client *client.Client
}

// start runs ingest as its program does, and gives it a message about a dog.
func start(t *testing.T, table app.Table) program {
	config := app.Config{
		NATS: servers.NATS(t), Redis: servers.Redis(t), Table: table,
		Streams: app.Streams{Partitions: 1}, Log: app.Log{Level: "error"},
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	role, ready, stopped := ingest.Role, make(chan struct{}), make(chan struct{})
	role.Run = func(ctx context.Context, n *app.Node, started func()) error {
		return ingest.Role.Run(ctx, n, func() { started(); close(ready) })
	}
	go func() {
		defer close(stopped)
		if err := app.Serve(ctx, config, role); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { cancel(); <-stopped })
	select {
	case <-ready:
	case <-stopped:
		t.FailNow()
	}
	c, err := client.New(servers.Connect(t, config.NATS), client.Config{})
	if err != nil {
		t.Fatal(err)
	}
	if err := c.Send(ctx, "r", events.Command{Message: events.Message{ID: "m", Text: "My dog sleeps."}}); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Context(ctx, "r", events.Query{Through: "m"}); err != nil {
		t.Fatal(err)
	}
	return program{t, ctx, c}
}

func (p program) finds(query string) bool {
	p.t.Helper()
	found, err := p.client.Search(p.ctx, "r", query, 1)
	if err != nil {
		p.t.Fatal(err)
	}
	return strings.Contains(fmt.Sprint(found), "My dog sleeps.")
}

func TestItStartsAndSearchesWhileTheHubIsSilent(t *testing.T) {
	h := newHub(t)
	emptyCache(t)
	p := start(t, app.Table{Hub: h.url})
	if h.asked.Load() != 0 {
		t.Error("the hub was asked before any search")
	}
	if !p.finds("dog") || p.finds("puppy") {
		t.Error("search does not go by words alone")
	}
	close(h.open)
	for tick := time.Tick(20 * time.Millisecond); !p.finds("puppy"); {
		<-tick
	}
}

func TestTheFirstSearchUsesATableOnTheDisk(t *testing.T) {
	h := newHub(t) // which fills the cache
	for name, test := range map[string]struct {
		dir  string
		want bool
	}{
		"cache":  {"", true},
		"folder": {embeddingtest.Dir(t), true},
		"none":   {"none", false},
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t, app.Table{Dir: test.dir, Hub: h.url})
			if got := p.finds("puppy"); got != test.want || h.asked.Load() != 0 {
				t.Errorf("found a word of like meaning: %v, after %d requests to the hub", got, h.asked.Load())
			}
		})
	}
}

func TestAWrongFolderStopsTheStart(t *testing.T) {
	const vocabulary, weights = "tokenizer.json", "model.safetensors"
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(embeddingtest.Dir(t), name))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	for want, files := range map[string]map[string][]byte{
		vocabulary:               {},
		weights:                  {vocabulary: read(vocabulary)},
		"not a safetensors file": {vocabulary: read(vocabulary), weights: []byte("version https://git-lfs.github.com/spec/v1")},
		"cut short":              {vocabulary: read(vocabulary), weights: read(weights)[:1<<20]},
	} {
		dir := t.TempDir()
		for name, data := range files {
			if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		// Past the table, the start would fail at this address.
		err := app.Serve(t.Context(), app.Config{Redis: "no URL", Table: app.Table{Dir: dir}}, ingest.Role)
		if text := fmt.Sprint(err); !strings.Contains(text, want) || !strings.Contains(text, "--table none") {
			t.Errorf("got %v; want an error with %q and the way out", err, want)
		}
	}
}
