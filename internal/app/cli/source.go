package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/pflag"

	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

// shownFaults is how many of each kind are told one by one.
const shownFaults = 20

const filesHelp = "A FILE may be a folder or a zip, and - is standard input."

// A source is the transcripts that a command reads, one after the other.
type source struct {
	console *console
	// name stands for all of them.
	name    string
	files   []transcript.File
	closers []io.Closer
	how     transcript.Options
	namer   namer
	// fileEnded, if set, is called after each file's last message.
	fileEnded func() error
	// size is 0 if it is unknown.
	size, bytesRead int64
	messages        int

	// faults are of files and conversations, and strangers the files in a folder that are no transcripts.
	faults    []error
	strangers []string
	rejected  atomic.Int64
}

// sourceFlags adds the flags that say how to read a transcript.
func sourceFlags(set *pflag.FlagSet) *transcript.Options {
	var o transcript.Options
	set.StringVar(&o.Format, "format", "", "`format` of the files, if their shape does not tell: "+strings.Join(transcript.Formats(), ", "))
	set.StringVar(&o.Record, "record", "", "`name` the conversations NAME, NAME-2, ... (default their own names, else their file's)")
	return &o
}

// openTranscripts checks all paths before any time is spent, or a model paid.
func (c *console) openTranscripts(ctx context.Context, paths []string, how transcript.Options) (*source, error) {
	err := transcript.CheckFormat(how.Format)
	if err == nil && how.Record != "" {
		err = events.CheckRecord(how.Record)
	}
	s := &source{console: c, how: how, namer: namer{given: how.Record, taken: map[string]int{}}}
	var names []string
	for i := 0; i < len(paths) && err == nil; i++ {
		switch path := paths[i]; {
		case path != "-":
			names, err = append(names, path), s.addPath(path)
		case slices.Contains(paths[:i], path):
			err = errors.New("standard input can be read only once")
		default:
			open := func() (io.ReadCloser, error) { return io.NopCloser(c.in.until(ctx)), nil }
			names, s.files = append(names, standardInput), append(s.files, transcript.File{Name: standardInput, Open: open})
		}
	}
	if err != nil {
		s.close()
		return nil, err
	}
	s.name = abridged(names)
	return s, nil
}

const standardInput = "standard input"

func (s *source) addPath(path string) error {
	files, closer, err := transcript.Files(path, s.how.Format)
	if err != nil {
		return err
	}
	s.files, s.closers = append(s.files, files...), append(s.closers, closer)
	for _, file := range files {
		s.size += file.Size
	}
	return nil
}

func abridged(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func (s *source) close() {
	s.console.progress.end()
	for _, closer := range s.closers {
		closer.Close()
	}
}

// each passes every message to handle, until that fails. What cannot be read keeps no other file
// or conversation from it, and is left to failures.
func (s *source) each(handle func(transcript.Item) error) error {
	for _, file := range s.files {
		if err := s.read(file, handle); err != nil {
			return err
		}
		if s.fileEnded == nil {
			continue
		}
		if err := s.fileEnded(); err != nil {
			return err
		}
	}
	if len(s.strangers) > 0 {
		s.console.note("passed over %s of no shape that Echo knows: %s", count(len(s.strangers), "file"), abridged(s.strangers))
	}
	if s.messages == 0 && len(s.faults) == 0 {
		return fmt.Errorf("%s has no messages; Echo reads the formats %s", s.name, strings.Join(transcript.Formats(), ", "))
	}
	return nil
}

func (s *source) read(file transcript.File, handle func(transcript.Item) error) error {
	fail := func(err error) { s.faults = append(s.faults, fmt.Errorf("%s: %w", file.Name, err)) }
	in, err := file.Open()
	if err != nil {
		fail(err)
		return nil
	}
	defer in.Close()
	how := s.how
	if file.Name != standardInput {
		how = file.Options(how)
	}
	reader, before := transcript.NewReader(counted{in, &s.bytesRead}, how), s.messages+len(s.faults)
	s.namer.beginFile()
	for {
		item, err := reader.Next()
		if err == nil {
			item, err = s.namer.name(item)
		}
		_, goesOn := errors.AsType[*transcript.Skipped](err)
		atStart := s.messages+len(s.faults) == before
		switch {
		case errors.Is(err, io.EOF):
			if atStart && !file.Found && len(s.files) > 1 {
				s.console.note("%s has no messages", file.Name)
			}
			return nil
		case goesOn:
			fail(err)
		case file.Found && atStart && hasCode(err, events.CodeUnknownField):
			s.strangers = append(s.strangers, file.Name)
			return nil
		case err != nil:
			fail(err)
			return nil
		default:
			s.messages++
			item.File = file.Name
			if err := handle(item); err != nil {
				return err
			}
		}
	}
}

// counted reads in small pieces, so that its count is close to what has been used.
type counted struct {
	in    io.Reader
	count *int64
}

func (c counted) Read(into []byte) (int, error) {
	n, err := c.in.Read(into[:min(len(into), 4<<10)])
	*c.count += int64(n)
	return n, err
}

// reject reports a message that Echo refused. It is safe for concurrent use.
func (s *source) reject(item transcript.Item, cause error) {
	if s.rejected.Add(1) <= shownFaults {
		s.console.note("%s: line %d: record %s: %v", item.File, item.Line, item.Record, cause)
	}
}

// failures returns what could not be read, or was rejected. It is nil if nothing was.
func (s *source) failures() error {
	all := slices.Clone(s.faults[:min(len(s.faults), shownFaults)])
	if more := len(s.faults) - len(all); more > 0 {
		all = append(all, fmt.Errorf("and %d more that cannot be read", more))
	}
	if n := s.rejected.Load(); n > 0 {
		all = append(all, fmt.Errorf("rejected %s of %d", count(int(n), "message"), s.messages))
	}
	return errors.Join(all...)
}
