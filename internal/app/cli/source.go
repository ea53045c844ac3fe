package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

// A source is a transcript that is being read.
type source struct {
	console *console
	name    string
	file    io.ReadCloser
	// size is 0 if it is unknown, or too small for bytes to measure progress.
	size, bytesRead int64
	reader          *transcript.Reader
	messages        int
	// record is the flag of that name, and renamed what it made of each name.
	record  string
	renamed map[string]string
}

// sourceFlags adds the flags that say how to read a transcript.
func sourceFlags(set *pflag.FlagSet) *transcript.Options {
	var o transcript.Options
	set.StringVar(&o.Format, "format", "", "`format` of the file, if its shape does not tell: "+strings.Join(transcript.Formats(), ", "))
	set.StringVar(&o.Record, "record", "", "`name` the file's conversations NAME, NAME-2, ... (default their own names, else the file's)")
	return &o
}

// openFile opens a path, or standard input for "-".
func (c *console) openFile(path string) (*source, error) {
	s := &source{console: c, name: "standard input", file: io.NopCloser(c.in)}
	if path == "-" {
		return s, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s.name, s.file = path, file
	if info, err := file.Stat(); err == nil && info.Size() > 256<<10 {
		s.size = info.Size()
	}
	return s, nil
}

func (c *console) openTranscript(path string, o transcript.Options) (*source, error) {
	if o.Record != "" {
		if err := events.CheckID("record", o.Record); err != nil {
			return nil, err
		}
	}
	s, err := c.openFile(path)
	if err != nil {
		return nil, err
	}
	s.record, s.renamed = o.Record, map[string]string{}
	if path != "-" {
		o.Record = cmp.Or(o.Record, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	}
	s.reader = transcript.NewReader(s, o)
	return s, nil
}

func (s *source) Read(into []byte) (int, error) {
	n, err := s.file.Read(into)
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
		s.console.progress.show(count(s.messages, "message"), s.bytesRead, s.size)
		item.Record = s.rename(item.Record)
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

// reject reports a message that Echo refused.
func (s *source) reject(item transcript.Item, cause error) {
	s.console.note("%s: line %d: record %s: %v", s.name, item.Line, item.Record, cause)
}

// rejectedError is nil if n is 0.
func rejectedError(n int) error {
	if n == 0 {
		return nil
	}
	return fmt.Errorf("rejected %s", count(n, "message"))
}
