//go:build unix

package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/echo/echo/internal/embedding/embeddingtest"
	"github.com/echo/echo/internal/testenv"
	"github.com/echo/echo/internal/testenv/procs"
)

// TestMain makes the test's own binary serve as the image's.
func TestMain(m *testing.M) {
	if strings.HasSuffix(os.Args[0], ".test") {
		m.Run()
		return
	}
	main()
}

// A container is what Compose or Kubernetes says to run.
type container struct {
	name    string
	command []string
	env     map[string]string
	// files has the content of mounted files, by their paths.
	files map[string]string
	// check exits with 0 once the container is healthy.
	check []string
}

// A host runs containers as local processes. It changes only what a container
// would have to itself: addresses, ports and paths.
type host struct {
	t     *testing.T
	ctx   context.Context
	group *procs.Group
	// ports has the local port for each that the containers share.
	ports map[string]string
	// image has the links and the environment that the Dockerfile makes.
	bin   string
	image map[string]string
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func output(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var log strings.Builder
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &log)
	}
	return out
}

func newHost(t *testing.T) *host {
	for _, program := range []string{"nats-server", "redis-server", "redis-cli", "wget"} {
		testenv.Program(t, program)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	h := &host{t: t, ctx: ctx, group: &procs.Group{Dir: t.TempDir()}, bin: t.TempDir(), ports: map[string]string{}, image: map[string]string{}}
	t.Cleanup(cancel)
	t.Cleanup(h.group.Close)
	for _, port := range []string{"4222", "8222", "6379", "8080"} {
		h.ports[port] = h.freePort()
	}
	dockerfile := string(must(os.ReadFile("../Dockerfile"))(t))
	for _, set := range regexp.MustCompile(`(?m)^ENV (\w+)=(.*)$`).FindAllStringSubmatch(dockerfile, -1) {
		h.image[set[1]] = set[2]
	}
	for name := range strings.FieldsSeq("echoctl " + regexp.MustCompile(`for name in (.*?);`).FindStringSubmatch(dockerfile)[1]) {
		check(t, os.Symlink(must(os.Executable())(t), filepath.Join(h.bin, name)))
	}
	return h
}

func (h *host) freePort() string { return strconv.Itoa(must(procs.FreePort())(h.t)) }

// A running container.
type running struct {
	*procs.Process
	host *host
	// local turns a text of the container's into this host's.
	local  *strings.Replacer
	prefix []string
	check  []string
}

func (h *host) start(c container) *running {
	h.t.Helper()
	root := filepath.Join(h.group.Dir, c.name)
	check(h.t, os.MkdirAll(root+"/data", 0o700))
	pairs := []string{
		"0.0.0.0", "127.0.0.1", "@nats:", "@127.0.0.1:", "@redis:", "@127.0.0.1:", "9090", h.freePort(),
		"/etc/", root + "/etc/", "/data", root + "/data", "/usr/share/echo/table", embeddingtest.Dir(h.t),
	}
	for port, local := range h.ports {
		pairs = append(pairs, port, local)
	}
	r := &running{host: h, local: strings.NewReplacer(pairs...), check: c.check}
	for path, content := range c.files {
		check(h.t, os.MkdirAll(filepath.Dir(root+path), 0o700))
		check(h.t, os.WriteFile(root+path, []byte(r.local.Replace(content)), 0o400))
	}
	// With no HOME, a program that wanted a cache would fail, as it would in a
	// read-only container. Under -race, a process would sleep as it exits.
	r.prefix = []string{"env", "-i", "PATH=" + h.bin + ":" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	env := maps.Clone(h.image)
	maps.Copy(env, c.env)
	for name, value := range env {
		r.prefix = append(r.prefix, name+"="+r.local.Replace(value))
	}
	r.Process = must(h.group.Start(h.ctx, c.name, "", r.command(c.command)...))(h.t)
	return r
}

func (r *running) command(words []string) []string {
	command := slices.Clone(r.prefix)
	for _, word := range words {
		command = append(command, r.local.Replace(word))
	}
	return command
}

// exec is like docker exec.
func (r *running) exec(words ...string) *exec.Cmd {
	command := r.command(words)
	return exec.CommandContext(r.host.ctx, command[0], command[1:]...)
}

func (r *running) health() error {
	if out, err := r.exec(r.check...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s is not healthy: %w: %s\n%s", r.Name, err, out, r.Tail())
	}
	return nil
}

func (r *running) awaitHealth() {
	r.host.t.Helper()
	check(r.host.t, procs.Until(r.host.ctx, func() error {
		check(r.host.t, r.Crashed())
		return r.health()
	}))
}
