package embedding

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

const smallUnigram = `{"added_tokens":[{"id":0}],"model":{"type":"Unigram","vocab":[["<s>",0],["▁sun",-2],["set",-3]]}}`

func pin(name string, content []byte) pinnedFile {
	return pinnedFile{name: name, size: int64(len(content)), sha256: fmt.Sprintf("%x", sha256.Sum256(content))}
}

func TestOnlyTheCompactCopyIsKept(t *testing.T) {
	files := map[string][]byte{
		tokenizerFile: []byte(smallUnigram),
		weightsFile:   safetensors(header("embeddings", "F32", "3,2", "0,24"), []float32{9, 9, -3, 0, 0, 4}),
	}
	whole := filepath.Join(t.TempDir(), weightsFile)
	if err := os.WriteFile(whole, files[weightsFile], 0o644); err != nil {
		t.Fatal(err)
	}
	compact, err := compactOf(whole)
	if err != nil {
		t.Fatal(err)
	}
	kept, _ := io.ReadAll(compact)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, _ = w.Write(files[path.Base(r.URL.Path)])
	}))
	defer server.Close()
	r, source := testRelease(), Source{CacheDir: t.TempDir(), BaseURL: server.URL}
	r.files = []pinnedFile{pin(tokenizerFile, files[tokenizerFile]), pin(weightsFile, files[weightsFile])}
	r.files[1].compact = new(pin(weightsFile, kept))

	var dir string
	for range 2 {
		if dir, err = r.fetch(t.Context(), source); err != nil {
			t.Fatal(err)
		}
	}
	entries, _ := os.ReadDir(dir)
	if stored, _ := os.ReadFile(filepath.Join(dir, weightsFile)); !slices.Equal(stored, kept) || len(entries) != 2 || requests.Load() != 2 {
		t.Errorf("after %d requests the folder has %v, and the weights are %q", requests.Load(), entries, stored)
	}
	table, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	if got := table.Sum(table.Tokens("sunset <s>")); table.Kind() != Multilingual || !slices.Equal(got, []float32{-3, 4}) {
		t.Errorf("the sum is %v, want [-3 4] from a multilingual table", got)
	}
	if _, err := loadFiles(t, smallUnigram, kept[:len(kept)-1]); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("a compact file that is cut short: got %v", err)
	}
}
