//go:build unix

package procs

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A Group owns processes, and a folder for their data and logs.
type Group struct {
	Dir string

	mu  sync.Mutex
	all []*Process
}

// Close kills the group's processes.
func (g *Group) Close() {
	for _, p := range slices.Backward(g.Processes()) {
		p.Kill()
	}
}

// Processes returns those that the group has started, running or not.
func (g *Group) Processes() []*Process {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.all)
}

// Start runs a command, and waits until its output has the text ready. The name
// must be new in the group. The process inherits no ECHO_* variable.
func (g *Group) Start(ctx context.Context, name, ready string, command ...string) (*Process, error) {
	p := &Process{Name: name, logPath: filepath.Join(g.Dir, name+".log"), ready: ready, command: command}
	g.mu.Lock()
	g.all = append(g.all, p)
	g.mu.Unlock()
	return p, p.Start(ctx)
}

// A Process can be killed and started again, with the same arguments.
type Process struct {
	Name string
	// logPath holds the output of all its lives.
	logPath string

	ready   string
	command []string

	mu   sync.Mutex
	life *life
}

type life struct {
	cmd *exec.Cmd
	// done is closed at the exit, after err is set.
	done chan struct{}
	err  error
	// ended says that Kill or Stop was called.
	ended bool
}

// Start starts a process that is not running, and waits until it is ready.
func (p *Process) Start(ctx context.Context) error {
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	before := len(p.Log())
	l := &life{cmd: exec.Command(p.command[0], p.command[1:]...), done: make(chan struct{})}
	l.cmd.Stdout, l.cmd.Stderr, l.cmd.SysProcAttr = log, log, attributes()
	l.cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ECHO_") })
	if err := l.cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", p.Name, err)
	}
	go func() {
		l.err = l.cmd.Wait()
		close(l.done)
	}()
	p.mu.Lock()
	p.life = l
	p.mu.Unlock()
	for !bytes.Contains(p.Log()[before:], []byte(p.ready)) {
		select {
		case <-l.done:
			return fmt.Errorf("%s ended before it was ready (%w):\n%s", p.Name, l.err, p.Tail())
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready: %w\n%s", p.Name, context.Cause(ctx), p.Tail())
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// signal returns the life that it went to, or nil if there was none.
func (p *Process) signal(s syscall.Signal) *life {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life != nil && p.life.cmd.Process.Signal(s) == nil && (s == syscall.SIGKILL || s == syscall.SIGTERM) {
		p.life.ended = true
	}
	return p.life
}

// Kill sends SIGKILL, and waits for the exit.
func (p *Process) Kill() {
	if l := p.signal(syscall.SIGKILL); l != nil {
		<-l.done
	}
}

// Stop sends SIGTERM, waits for the exit, and returns its error.
func (p *Process) Stop(ctx context.Context) error {
	l := p.signal(syscall.SIGTERM)
	if l == nil {
		return nil
	}
	select {
	case <-l.done:
		return l.err
	case <-ctx.Done():
		return fmt.Errorf("%s has not stopped: %w", p.Name, context.Cause(ctx))
	}
}

// Pause sends SIGSTOP.
func (p *Process) Pause() { p.signal(syscall.SIGSTOP) }

// Resume sends SIGCONT.
func (p *Process) Resume() { p.signal(syscall.SIGCONT) }

// PID returns the id of the latest life.
func (p *Process) PID() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.life.cmd.Process.Pid
}

// Crashed returns an error if the process has ended without Kill or Stop.
func (p *Process) Crashed() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life == nil || p.life.ended {
		return nil
	}
	select {
	case <-p.life.done:
		return fmt.Errorf("%s ended by itself (%w):\n%s", p.Name, p.life.err, p.Tail())
	default:
		return nil
	}
}

// Log returns the output so far.
func (p *Process) Log() []byte {
	output, _ := os.ReadFile(p.logPath) // no file is no output
	return output
}

// Tail returns the end of the output.
func (p *Process) Tail() string {
	output := p.Log()
	return string(output[max(0, len(output)-2000):])
}

// PeakMemory returns the most bytes that the running process has had resident. It
// works on Linux only.
func (p *Process) PeakMemory() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	_, err = fmt.Sscan(rest, &kib)
	return kib << 10, err
}
