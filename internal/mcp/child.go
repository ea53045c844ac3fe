package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A child that outlives its input is asked to stop, and then killed.
const (
	terminateAfter = 2 * time.Second
	killAfter      = 5 * time.Second
)

// child is the process of a stdio server. The library must not start it: it
// would read the output itself, and knows no limit to a line.
type child struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout io.Reader
}

// startChild starts a process, which is killed when ctx ends.
func startChild(ctx context.Context, config Config, stderr io.Writer) (*child, error) {
	cmd := exec.CommandContext(ctx, config.Command, config.Args...)
	cmd.Env = []string{} // nil would pass on the worker's own, with the providers' keys
	for name, value := range config.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Stderr, cmd.WaitDelay = stderr, time.Second
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the command: %w", err)
	}
	return &child{cmd: cmd, stdin: stdin, stdout: stdout}, nil
}

func (c *child) Write(p []byte) (int, error) { return c.stdin.Write(p) }

// Close ends the child's input, and returns when the child has exited.
func (c *child) Close() error {
	terminate := time.AfterFunc(terminateAfter, c.terminate)
	defer terminate.Stop()
	kill := time.AfterFunc(killAfter, c.kill)
	defer kill.Stop()
	return errors.Join(c.stdin.Close(), c.cmd.Wait())
}

func (c *child) terminate() {
	err := c.cmd.Process.Signal(syscall.SIGTERM)
	if err != nil { // Windows has no such signal
		c.kill()
	}
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill() // it may have just exited
}

// tail keeps the last words of a child, to say why it did not start.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-1024):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.text))
}
