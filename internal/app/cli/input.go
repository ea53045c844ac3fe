package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/term"

	"github.com/echo/echo/pkg/events"
)

// An input stops waiting when a context ends, which a read of a pipe or a
// terminal would not. The read goes on behind it, and the next caller gets its data.
type input struct {
	from    io.Reader
	pending chan struct{}
	// unread and err belong to the pending read, while there is one.
	unread []byte
	err    error
}

// fill waits until unread has data.
func (in *input) fill(ctx context.Context) error {
	for in.pending != nil || len(in.unread) == 0 && in.err == nil {
		if in.pending == nil {
			done := make(chan struct{})
			in.pending = done
			go func() {
				defer close(done)
				data := make([]byte, 32<<10)
				n, err := in.from.Read(data)
				in.unread, in.err = data[:n], err
			}()
		}
		select {
		case <-in.pending:
			in.pending = nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if len(in.unread) > 0 {
		return nil
	}
	return in.err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(into []byte) (int, error) { return f(into) }

func (in *input) until(ctx context.Context) io.Reader {
	return readerFunc(func(into []byte) (int, error) {
		if err := in.fill(ctx); err != nil {
			return 0, err
		}
		n := copy(into, in.unread)
		in.unread = in.unread[n:]
		return n, nil
	})
}

// line returns the next line, trimmed.
func (in *input) line(ctx context.Context) (string, error) {
	var line []byte
	for ended := false; !ended; {
		err := in.fill(ctx)
		if errors.Is(err, io.EOF) && len(line) > 0 {
			break
		}
		if err != nil {
			return "", err
		}
		var part []byte
		part, in.unread, ended = bytes.Cut(in.unread, []byte("\n"))
		line = append(line, part...)
		if len(line) > events.MaxTextBytes {
			return "", errors.New("a line of input may have 512 KiB")
		}
	}
	return strings.TrimSpace(strings.TrimPrefix(string(line), "\ufeff")), nil
}

// errInterrupted is Ctrl-C at a prompt that takes keys as they come.
var errInterrupted = errors.New("interrupted")

// prompt reads a line. A terminal gets the label, and does not show a secret.
func (c *console) prompt(ctx context.Context, label string, secret bool) (string, error) {
	fd, typed := terminal(c.in.from)
	if !typed {
		return c.in.line(ctx)
	}
	asking := c.onStderr()
	label = asking.paint(bold, label+">") + " "
	if !secret {
		asking.printf("%s", label)
		line, err := c.in.line(ctx)
		if err != nil {
			asking.printf("\n")
		}
		return line, err
	}
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, before) }() // fails only if the terminal is gone
	line, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{c.in.until(ctx), c.errOut}, "").ReadPassword(label)
	if err != nil {
		asking.printf("\r\n")
	}
	if errors.Is(err, io.EOF) {
		err = errInterrupted
	}
	return strings.TrimSpace(line), err
}

// interrupts lets one piece of work take Ctrl-C, which else ends the command.
type interrupts struct {
	mu     sync.Mutex
	cancel context.CancelFunc
}

// listen returns a context that ends at SIGTERM, or at a SIGINT that no work
// takes. The signal after that ends the process.
func (i *interrupts) listen(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer cancel()
		defer signal.Stop(signals)
		for s := range signals {
			if s != os.Interrupt || !i.deliver() {
				return
			}
		}
	}()
	return ctx
}

// take returns a context that the next Ctrl-C ends, unless release comes first.
func (i *interrupts) take(ctx context.Context) (_ context.Context, release func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	ctx, i.cancel = context.WithCancel(ctx)
	return ctx, func() { i.deliver() }
}

// deliver says whether any work was there to interrupt.
func (i *interrupts) deliver() bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.cancel == nil {
		return false
	}
	i.cancel()
	i.cancel = nil
	return true
}
