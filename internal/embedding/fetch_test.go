package embedding

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// hubFiles are what the test hub has. Only a part of the weights is pinned.
var hubFiles = map[string][]byte{
	tokenizerFile: []byte("the tokenizer"),
	weightsFile:   bytes.Repeat([]byte("weights "), 20_000),
}

const pinnedWeights = 100_000

func pinnedContent(name string) []byte {
	return hubFiles[name][:min(len(hubFiles[name]), pinnedWeights)]
}

func testRelease() release {
	r := release{repository: "maker/model", commit: "c0ffee", folder: "model-1", patience: time.Minute}
	r.wait = func(ctx context.Context, _ time.Duration) error { return context.Cause(ctx) }
	for _, name := range []string{tokenizerFile, weightsFile} {
		content := pinnedContent(name)
		r.files = append(r.files, pin(name, content))
	}
	return r
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name, ok := strings.CutPrefix(r.URL.Path, "/maker/model/resolve/c0ffee/")
	if !ok {
		http.NotFound(w, r)
		return
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(hubFiles[name]))
}

// hub serves the weights with a handler, and the tokenizer as it should.
func hub(t *testing.T, weights http.HandlerFunc) Source {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) == weightsFile {
			weights(w, r)
		} else {
			serveFile(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return Source{CacheDir: t.TempDir(), BaseURL: server.URL + "/"}
}

// checkFolder demands that the cache holds the named files, whole, and no other.
func checkFolder(t *testing.T, opts Source, names ...string) {
	t.Helper()
	dir := filepath.Join(opts.CacheDir, testRelease().folder)
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != len(names) {
		t.Errorf("the folder has %v (%v), want %v", entries, err, names)
	}
	for _, name := range names {
		if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || !bytes.Equal(got, pinnedContent(name)) {
			t.Errorf("%s has %d bytes (%v), and is not the pinned content", name, len(got), err)
		}
	}
}

func mustFetch(t *testing.T, opts Source) string {
	t.Helper()
	dir, err := testRelease().fetch(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	checkFolder(t, opts, tokenizerFile, weightsFile)
	return dir
}

func TestFetchDownloadsOnce(t *testing.T) {
	var requests atomic.Int32
	opts := hub(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		serveFile(w, r)
	})
	var done, total int64
	opts.Progress = func(d, all int64) { done, total = d, all }
	mustFetch(t, opts)
	if want := int64(pinnedWeights + len(hubFiles[tokenizerFile])); done != want || total != want {
		t.Errorf("progress ended at %d of %d, want %d", done, total, want)
	}
	opts.Progress = func(int64, int64) { t.Error("progress, with the table in the cache") }
	mustFetch(t, opts)
	if n := requests.Load(); n != 1 {
		t.Errorf("%d requests for the weights, want 1", n)
	}
}

func TestFetchFromAMirrorThatIgnoresRanges(t *testing.T) {
	mustFetch(t, hub(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(hubFiles[weightsFile]) }))
}

func TestABrokenDownloadIsNeverKept(t *testing.T) {
	good := pinnedContent(weightsFile)
	for name, c := range map[string]struct {
		serve http.HandlerFunc
		want  string
	}{
		"one byte changed": {func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(append([]byte("W"), good[1:]...))
		}, "checksum"},
		"a login page": {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }, "got 6 bytes, want 100000"},
		"cut off": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(good)))
			_, _ = w.Write(good[:5000])
		}, "unexpected EOF"},
		"refused": {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }, "403 Forbidden"},
	} {
		t.Run(name, func(t *testing.T) {
			opts := hub(t, c.serve)
			dir, err := testRelease().fetch(t.Context(), opts)
			if dir != "" || err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), weightsFile) {
				t.Errorf("got %q, %v; want an error with the file's name and %q", dir, err, c.want)
			}
			checkFolder(t, opts, tokenizerFile)
			opts.BaseURL = hub(t, serveFile).BaseURL
			mustFetch(t, opts)
		})
	}
}

// stall sends a little, calls then, and waits for the client to leave.
func stall(then func()) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(hubFiles[weightsFile][:5000])
		w.(http.Flusher).Flush()
		then()
		<-r.Context().Done()
	}
}

func TestFetchLeavesASilentHub(t *testing.T) {
	r := testRelease()
	r.patience = 50 * time.Millisecond
	if _, err := r.fetch(t.Context(), hub(t, stall(func() {}))); err == nil || !strings.Contains(err.Error(), "silent for 50ms") {
		t.Errorf("got %v, want the silence named", err)
	}
}

func TestFetchIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opts := hub(t, stall(cancel))
	if _, err := testRelease().fetch(ctx, opts); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	checkFolder(t, opts, tokenizerFile)
}

func TestFetchRepairsTheCache(t *testing.T) {
	opts := hub(t, serveFile)
	dir := mustFetch(t, opts)
	abandoned, old := filepath.Join(dir, "killed.part"), time.Now().Add(-2*time.Hour)
	if err := errors.Join(
		os.Truncate(filepath.Join(dir, weightsFile), 10),
		os.WriteFile(filepath.Join(dir, tokenizerFile), []byte("THE TOKENIZER"), 0o644),
		os.WriteFile(abandoned, nil, 0o644), os.Chtimes(abandoned, old, old),
	); err != nil {
		t.Fatal(err)
	}
	mustFetch(t, opts)
}

func TestConcurrentFetches(t *testing.T) {
	const fetches = 8
	var halfway, finished sync.WaitGroup
	halfway.Add(fetches)
	opts := hub(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(hubFiles[weightsFile][:pinnedWeights/2])
		halfway.Done()
		halfway.Wait()
		_, _ = w.Write(hubFiles[weightsFile][pinnedWeights/2:])
	})
	for range fetches {
		finished.Go(func() {
			dir, err := testRelease().fetch(t.Context(), opts)
			if got, _ := os.ReadFile(filepath.Join(dir, weightsFile)); err != nil || !bytes.Equal(got, pinnedContent(weightsFile)) {
				t.Errorf("a fetch gave %d bytes, %v", len(got), err)
			}
		})
	}
	finished.Wait()
	checkFolder(t, opts, tokenizerFile, weightsFile)
}
