package embedding

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/echo/echo/internal/delay"
)

func refuse(status int, retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(status)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func cutOff(w http.ResponseWriter, r *http.Request) {
	_, _ = w.Write(hubFiles[weightsFile][:5000])
	w.(http.Flusher).Flush()
	hangUp(w, r)
}

// fetchAndWaits fetches, and returns the waits that it would have made.
func fetchAndWaits(t *testing.T, opts Source) (string, error) {
	var waits []time.Duration
	r := testRelease()
	r.wait = func(_ context.Context, d time.Duration) error {
		waits = append(waits, d)
		return nil
	}
	_, err := r.fetch(t.Context(), opts)
	return fmt.Sprint(waits), err
}

func TestWhatIsTemporaryIsTriedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		fail  http.HandlerFunc
		times int32
		waits string
	}{
		"429":              {refuse(429, ""), 1, "[500ms]"},
		"429 with a delay": {refuse(429, "7"), 2, "[7s 7s]"},
		"a date gone by":   {refuse(503, "Mon, 02 Jan 2006 15:04:05 GMT"), 1, "[500ms]"},
		"500":              {refuse(500, "soon"), 3, "[500ms 1s 2s]"},
		"408":              {refuse(408, ""), 1, "[500ms]"},
		"cut off":          {cutOff, 2, "[500ms 1s]"},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			opts := hub(t, func(w http.ResponseWriter, r *http.Request) {
				if requests.Add(1) <= c.times {
					c.fail(w, r)
					return
				}
				serveFile(w, r)
			})
			var done, total int64
			opts.Progress = func(d, all int64) { done, total = d, all }
			if waits, err := fetchAndWaits(t, opts); err != nil || waits != c.waits || done != total {
				t.Errorf("got %v after the waits %s, at %d of %d bytes; want the waits %s", err, waits, done, total, c.waits)
			}
			checkFolder(t, opts, tokenizerFile, weightsFile)
		})
	}
}

func TestRetriesEnd(t *testing.T) {
	for name, c := range map[string]struct {
		serve       http.HandlerFunc
		requests    int32
		waits, want string
	}{
		"always 429":      {refuse(429, ""), 4, "[500ms 1s 2s]", "after 4 attempts"},
		"always 502":      {refuse(502, ""), 8, "[500ms 1s 2s 500ms 1s 2s]", "502 Bad Gateway"},
		"always hangs up": {hangUp, 8, "[500ms 1s 2s 500ms 1s 2s]", "after 4 attempts"},
		"a long delay":    {refuse(503, "3600"), 1, "[]", "try again in 1h0m0s"},
		"404":             {refuse(404, ""), 2, "[]", "404 Not Found"},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				c.serve(w, r)
			}))
			defer server.Close()
			waits, err := fetchAndWaits(t, Source{CacheDir: t.TempDir(), BaseURL: server.URL})
			if err == nil || !strings.Contains(err.Error(), c.want) || waits != c.waits || requests.Load() != c.requests {
				t.Errorf("got %v after %d requests and the waits %s; want %q, %d and %s", err, requests.Load(), waits, c.want, c.requests, c.waits)
			}
		})
	}
}

func TestAHubOutOfReachIsTriedOnce(t *testing.T) {
	// Nothing trusts this server's certificate, so no connection comes about.
	server := httptest.NewTLSServer(http.HandlerFunc(serveFile))
	defer server.Close()
	waits, err := fetchAndWaits(t, Source{CacheDir: t.TempDir(), BaseURL: server.URL})
	if err == nil || waits != "[]" || strings.Contains(err.Error(), "/main/") {
		t.Errorf("got %v after the waits %s", err, waits)
	}
}

func TestAWaitIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := testRelease()
	r.wait = func(ctx context.Context, _ time.Duration) error {
		cancel()
		return delay.Sleep(ctx, time.Hour)
	}
	if _, err := r.fetch(ctx, hub(t, refuse(429, "60"))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}

func TestMainMayMove(t *testing.T) {
	for _, r := range releases {
		if !regexp.MustCompile(`^[0-9a-f]{40}$`).MatchString(r.commit) {
			t.Errorf("%q is not a commit", r.commit)
		}
	}
	mustFetch(t, hub(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/main/") {
			t.Error("asked for main, though the hub has the commit")
		}
		serveFile(w, r)
	}))
}

// onlyMain is a mirror that has files at main, and gives the rest to a handler.
func onlyMain(t *testing.T, files map[string][]byte, rest http.HandlerFunc) Source {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Dir(r.URL.Path) != "/maker/model/resolve/main" {
			rest(w, r)
			return
		}
		_, _ = w.Write(files[path.Base(r.URL.Path)])
	}))
	t.Cleanup(server.Close)
	return Source{CacheDir: t.TempDir(), BaseURL: server.URL}
}

func TestFetchFromAMirrorThatHasOnlyMain(t *testing.T) {
	for name, rest := range map[string]http.HandlerFunc{
		"404":      http.NotFound,
		"403":      refuse(403, ""),
		"502":      refuse(502, ""),
		"hangs up": hangUp,
		"a page":   func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
	} {
		t.Run(name, func(t *testing.T) { mustFetch(t, onlyMain(t, hubFiles, rest)) })
	}

	moved := onlyMain(t, map[string][]byte{tokenizerFile: []byte("THE TOKENIZER")}, http.NotFound)
	if _, err := fetchAndWaits(t, moved); err == nil || !regexp.MustCompile(`c0ffee: .*404.*main: .*checksum`).MatchString(err.Error()) {
		t.Errorf("got %v, want both failures named", err)
	}
	checkFolder(t, moved)
}
