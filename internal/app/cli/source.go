package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/pflag"

	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

// A source is a transcript that is being read.
type source struct {
	console *console
	name    string
	file    io.ReadCloser
	// size is 0 if it is unknown.
	size, bytesRead int64
	reader          *transcript.Reader
	messages        int
	rejected        atomic.Int64
	// record is the flag of that name, and renamed what it made of each name.
	record  string
	renamed map[string]string
	// tenant, if set, is put before the records' names.
	tenant string
}

// sourceFlags adds the flags that say how to read a transcript.
func sourceFlags(set *pflag.FlagSet) *transcript.Options {
	var o transcript.Options
	set.StringVar(&o.Format, "format", "", "`format` of the file, if its shape does not tell: "+strings.Join(transcript.Formats(), ", "))
	set.StringVar(&o.Record, "record", "", "`name` the file's conversations NAME, NAME-2, ... (default their own names, else the file's)")
	return &o
}

// openFile opens a path, or standard input for "-".
func (c *console) openFile(ctx context.Context, path string) (*source, error) {
	s := &source{console: c, name: "standard input", file: io.NopCloser(c.in.until(ctx))}
	if path == "-" {
		return s, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s.name, s.file = path, file
	if info, err := file.Stat(); err == nil && info.IsDir() {
		file.Close()
		return nil, folderError(path)
	} else if err == nil {
		s.size = info.Size()
	}
	return s, nil
}

func folderError(path string) error { return fmt.Errorf("%s is a folder; name a file in it", path) }

// checkFiles opens none, since that would use up a pipe.
func checkFiles(paths []string) error {
	for i, path := range paths {
		if path == "-" && slices.Contains(paths[:i], path) {
			return errors.New("standard input can be read only once")
		} else if path == "-" {
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if info.IsDir() {
			return folderError(path)
		}
	}
	return nil
}

func (c *console) openTranscript(ctx context.Context, path string, o transcript.Options) (*source, error) {
	if o.Record != "" {
		if err := events.CheckRecord(o.Record); err != nil {
			return nil, err
		}
	}
	s, err := c.openFile(ctx, path)
	if err != nil {
		return nil, err
	}
	s.record, s.renamed = o.Record, map[string]string{}
	if path != "-" {
		name := strings.TrimSuffix(filepath.Base(path), ".gz")
		o.Record = cmp.Or(o.Record, strings.TrimSuffix(name, filepath.Ext(name)))
	}
	s.reader = transcript.NewReader(s, o)
	return s, nil
}

// Read takes small pieces, so that bytesRead is close to what has been used.
func (s *source) Read(into []byte) (int, error) {
	n, err := s.file.Read(into[:min(len(into), 4<<10)])
	s.bytesRead += int64(n)
	return n, err
}

func (s *source) close() {
	s.console.progress.end()
	s.file.Close()
}

// each passes every message to handle, until that or the reading fails.
func (s *source) each(handle func(transcript.Item) error) error {
	for {
		item, err := s.reader.Next()
		switch {
		case errors.Is(err, io.EOF) && s.messages == 0:
			return fmt.Errorf("%s has no messages", s.name)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s: %w", s.name, err)
		}
		s.messages++
		item.Record = s.rename(item.Record)
		if s.tenant != "" {
			if item.Record, err = s.withinTenant(item.Record); err != nil {
				return fmt.Errorf("%s: line %d: %w", s.name, item.Line, err)
			}
		}
		if err := handle(item); err != nil {
			return err
		}
	}
}

// rename never merges two conversations.
func (s *source) rename(record string) string {
	if s.record == "" {
		return record
	}
	if s.renamed[record] == "" {
		name := s.record
		if len(s.renamed) > 0 {
			name = fmt.Sprintf("%s-%d", name, len(s.renamed)+1)
		}
		s.renamed[record] = name
	}
	return s.renamed[record]
}

// withinTenant moves no record from one tenant to another, where it could meet one of the same name.
func (s *source) withinTenant(record string) (string, error) {
	tenant, name := events.SplitRecord(record)
	if tenant != "" && tenant != s.tenant {
		return "", fmt.Errorf("record %s is of another tenant than %s", record, s.tenant)
	}
	return events.JoinRecord(s.tenant, name), nil
}

// shownRejections is how many of a file's are told one by one.
const shownRejections = 20

// reject reports a message that Echo refused. It is safe for concurrent use.
func (s *source) reject(item transcript.Item, cause error) {
	if s.rejected.Add(1) <= shownRejections {
		s.console.note("%s: line %d: record %s: %v", s.name, item.Line, item.Record, cause)
	}
}

// rejections returns nil if there were none.
func (s *source) rejections() error {
	if n := s.rejected.Load(); n > 0 {
		return fmt.Errorf("rejected %s of %d", count(int(n), "message"), s.messages)
	}
	return nil
}
