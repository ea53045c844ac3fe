package embedding

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/echo/echo/internal/delay"
)

// releases are the tables that the judge's weights were fitted to. A model's layers
// follow its token table in the weights file, and are not downloaded.
var releases = map[string]release{
	English: {
		repository: "sentence-transformers/all-MiniLM-L6-v2",
		commit:     "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
		folder:     "all-MiniLM-L6-v2-caee429a",
		files: []pinnedFile{
			{name: tokenizerFile, size: 466247, sha256: "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"},
			{name: weightsFile, size: 47689880, sha256: "caee429adb8665fb622c4c529f352c24c6a92050d1f0a752e0b19dda743ffe4c"},
		},
		patience: patience,
		wait:     delay.Sleep,
	},
	Multilingual: {
		repository: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
		commit:     "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
		folder:     "paraphrase-multilingual-MiniLM-L12-v2-9ec8903e",
		files: []pinnedFile{
			{name: tokenizerFile, size: 9081518, sha256: "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8"},
			{name: weightsFile, size: 384875968, sha256: "9ec8903e0919030853ca27c99474091a349a4b05185b90d65d6f5b296cae6765",
				compact: &pinnedFile{name: weightsFile, size: 97014522, sha256: "05af74f46495cb296a1afc6150a39489781fa5b5a9b5544e832e5e6fb07c18e2"}},
		},
		patience: patience,
		wait:     delay.Sleep,
	},
}

const patience = 10 * time.Second

// A release is a set of files to download.
type release struct {
	repository, commit string
	// folder changes with the checksums, so that two versions of Echo can share
	// a cache.
	folder string
	files  []pinnedFile
	// patience is how long the hub may stay silent.
	patience time.Duration
	// wait passes the time between two attempts.
	wait func(context.Context, time.Duration) error
}

// A pinnedFile is the first size bytes of a file on the hub.
type pinnedFile struct {
	name   string
	size   int64
	sha256 string
	// compact, if set, is what compactOf makes of it. That is kept in its place.
	compact *pinnedFile
}

// dir returns the release's folder in the cache.
func (r release) dir(source Source) (string, error) {
	if source.CacheDir != "" {
		return filepath.Join(source.CacheDir, r.folder), nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(cache, "echo", r.folder), nil
}

func (r release) fetch(ctx context.Context, source Source) (string, error) {
	dir, err := r.dir(source)
	if err != nil {
		return "", err
	}
	missing := r.missingFrom(dir)
	var done, total int64
	for _, f := range missing {
		total += f.size
	}
	hub := strings.TrimRight(cmp.Or(source.BaseURL, "https://huggingface.co"), "/")
	for _, f := range missing {
		err := r.obtain(ctx, hub, dir, f, func(received int64) {
			if source.Progress != nil {
				source.Progress(done+received, total)
			}
		})
		if err != nil {
			return "", fmt.Errorf("%s: %w", f.name, err)
		}
		done += f.size
	}
	return dir, nil
}

func (r release) missingFrom(dir string) []pinnedFile {
	return slices.DeleteFunc(slices.Clone(r.files), func(f pinnedFile) bool { return f.isIn(dir) })
}

// save writes the content beside its place, and moves it there if it is right.
func (f pinnedFile) save(dir string, content io.Reader) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	removeAbandoned(dir)
	part, err := os.CreateTemp(dir, "*.part")
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	if err := errors.Join(f.check(io.TeeReader(content, part)), part.Chmod(0o644), part.Close()); err != nil {
		return err
	}
	if f.compact != nil {
		compact, err := compactOf(part.Name())
		if err != nil {
			return err
		}
		defer debug.FreeOSMemory() // or the copy on the heap would add to the program's peak
		return f.compact.save(dir, compact)
	}
	// Windows refuses to replace a file that another process has just saved and
	// is reading.
	if err := os.Rename(part.Name(), filepath.Join(dir, f.name)); err != nil && !f.isIn(dir) {
		return err
	}
	return nil
}

// removeAbandoned deletes the downloads of processes that were killed.
func removeAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		info, err := e.Info()
		if err == nil && filepath.Ext(e.Name()) == ".part" && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
}

func (f pinnedFile) isIn(dir string) bool {
	if f.compact != nil {
		return f.compact.isIn(dir)
	}
	content, err := os.Open(filepath.Join(dir, f.name))
	if err != nil {
		return false
	}
	defer content.Close()
	return f.check(content) == nil
}

func (f pinnedFile) check(content io.Reader) error {
	hash := sha256.New()
	n, err := io.Copy(hash, content)
	if err != nil {
		return err
	}
	if n != f.size {
		return fmt.Errorf("got %d bytes, want %d", n, f.size)
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); sum != f.sha256 {
		return fmt.Errorf("the SHA-256 checksum is %s, want %s", sum, f.sha256)
	}
	return nil
}
