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
	"strings"
	"time"

	"github.com/echo/echo/internal/delay"
)

// Model is the repository on the Hugging Face hub that Fetch downloads from.
const Model = "sentence-transformers/all-MiniLM-L6-v2"

// pinned is the table that the judge's weights were fitted to. The model's
// layers follow its token table in the weights file, and are not downloaded.
var pinned = release{
	repository: Model,
	commit:     "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
	folder:     "all-MiniLM-L6-v2-caee429a",
	files: []pinnedFile{
		{tokenizerFile, 466247, "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"},
		{weightsFile, 47689880, "caee429adb8665fb622c4c529f352c24c6a92050d1f0a752e0b19dda743ffe4c"},
	},
	patience: 10 * time.Second,
	wait:     delay.Sleep,
}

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
}

// FetchOptions adjust Fetch. The zero value is ready to use.
type FetchOptions struct {
	// CacheDir is where tables are kept: by default "echo" in os.UserCacheDir.
	CacheDir string
	// BaseURL is the hub or a mirror of it: by default https://huggingface.co.
	BaseURL string
	// Progress, if set, is told of the bytes downloaded so far. The count falls back
	// when a file is begun again. It is not called when the cache already has the
	// table.
	Progress func(done, total int64)
}

// Fetch returns a folder for Load that holds the table of Model, and downloads
// what is missing or damaged. A file gets its name only once its checksum is
// right, so any number of processes may call Fetch at once.
func Fetch(ctx context.Context, opts FetchOptions) (dir string, err error) {
	dir, err = pinned.fetch(ctx, opts)
	if err != nil {
		return "", fmt.Errorf("fetch the embedding table of %s: %w", Model, err)
	}
	return dir, nil
}

// Cached reports whether Fetch would download nothing.
func Cached(opts FetchOptions) bool {
	dir, err := pinned.dir(opts)
	if err != nil {
		return false
	}
	for _, f := range pinned.files {
		if !f.isIn(dir) {
			return false
		}
	}
	return true
}

// dir returns the release's folder in the cache.
func (r release) dir(opts FetchOptions) (string, error) {
	if opts.CacheDir != "" {
		return filepath.Join(opts.CacheDir, r.folder), nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(cache, "echo", r.folder), nil
}

func (r release) fetch(ctx context.Context, opts FetchOptions) (string, error) {
	dir, err := r.dir(opts)
	if err != nil {
		return "", err
	}
	var missing []pinnedFile
	var done, total int64
	for _, f := range r.files {
		if !f.isIn(dir) {
			missing = append(missing, f)
			total += f.size
		}
	}
	hub := strings.TrimRight(cmp.Or(opts.BaseURL, "https://huggingface.co"), "/")
	for _, f := range missing {
		err := r.obtain(ctx, hub, dir, f, func(received int64) {
			if opts.Progress != nil {
				opts.Progress(done+received, total)
			}
		})
		if err != nil {
			return "", fmt.Errorf("%s: %w", f.name, err)
		}
		done += f.size
	}
	return dir, nil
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
