//go:build linux

package cli_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/gateway/gatewaytest"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/gateway"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// echoctl returns what a command that must succeed prints.
func echoctl(t *testing.T, url, input string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(bounded(t), "echoctl", append(args, "--nats", url)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Errorf("echoctl %v: %v\n%s", args, err, &complaints)
	}
	return string(out)
}

func TestPruneKeepsARecordWhoseMessageWaits(t *testing.T) {
	t.Parallel()
	ctx := bounded(t)
	n := gatewaytest.Pipeline(t, app.Config{HTTP: "127.0.0.1:0"}, topicworker.Role, archiveworker.Role, gateway.Role)
	conn := servers.Connect(t, n.Config.NATS)
	echo := must(client.New(conn, client.Config{}))
	ingest := func() (stop func()) {
		ctx, cancel := context.WithCancel(ctx)
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			if err := ingest.Role.Run(ctx, n, func() {}); err != nil {
				t.Error(err)
			}
		}()
		return func() { cancel(); <-ended }
	}
	stop := ingest()
	must(echo.Add(ctx, "idle", events.Message{Text: "Hello"}))
	must(echo.Add(ctx, "woken", events.Message{Text: "Hello"}))
	stop()

	if err := echo.Send(ctx, "woken", events.Command{Message: events.Message{Text: "Hello again"}}); err != nil {
		t.Fatal(err)
	}
	deletes := must(conn.SubscribeSync("echo.in.*"))
	must(conn.RTT())
	pruned := make(chan string)
	go func() { pruned <- echoctl(t, n.Config.NATS, "", "prune", "--idle", "1ns") }()
	must(deletes.NextMsgWithContext(ctx))
	must(deletes.NextMsgWithContext(ctx))
	defer ingest()()
	if said := <-pruned; !strings.HasPrefix(said, "idle ") || strings.Contains(said, "woken") {
		t.Errorf("prune says %q", said)
	}
	if left := must(echo.Records(ctx, events.Query{})).Records; len(left) != 1 || left[0].Messages != 2 {
		t.Errorf("what is left is %+v", left)
	}
}

func TestWhatWasAcceptedCanBeReadAndExported(t *testing.T) {
	t.Parallel()
	ctx := bounded(t)
	url := gatewaytest.Pipeline(t, app.Config{}, ingest.Role, topicworker.Role, archiveworker.Role).Config.NATS
	conn := servers.Connect(t, url)
	echo := must(client.New(conn, client.Config{}))
	result := "[" + strings.Repeat(`{"ferry":"a"},`, 472<<10/14) + "{}]"
	raw := must(json.Marshal(map[string]string{"role": "tool", "tool_call_id": "c", "content": result}))
	for _, id := range []string{"m1", "m2", "m3"} {
		must(echo.Add(ctx, "large", events.Message{ID: id, Format: events.FormatOpenAI, Raw: raw}))
	}
	must(echo.Add(ctx, "later", events.Message{Text: "Hello"}))

	exported := echoctl(t, url, "", "export")
	if strings.Count(exported, "\n") != 4 || !strings.Contains(exported, "Hello") {
		t.Errorf("the export has %d lines", strings.Count(exported, "\n"))
	}
	echoctl(t, url, echoctl(t, url, "", "export", "large"), "import", "-", "--record", "copy")
	for _, record := range []string{"large", "copy"} {
		if echoctl(t, url, "", "recall", record, "m2") != result {
			t.Errorf("recall does not give the result of %s", record)
		}
	}
	for _, args := range [][]string{{"show", "large"}, {"search", "large", "ferry"}} {
		if rows := strings.Count(echoctl(t, url, "", args...), `[{"ferry"`); rows < 3 {
			t.Errorf("%v shows %d of 3 messages", args, rows)
		}
	}
	plain := must(conn.RequestMsgWithContext(ctx, &nats.Msg{Subject: "echo.read.large.messages"}))
	if plain.Header.Get("Echo-Code") != events.CodeLimit {
		t.Errorf("a request that takes no parts gets %.100s", plain.Data)
	}
}

// smallDisk mounts a file system in memory, in a namespace of its own, and returns a
// path that leads there.
func smallDisk(t *testing.T) string {
	inside := t.TempDir()
	holder := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=100m none "$0" && echo && read -r _`, inside)
	holder.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(holder.StdinPipe())
	mounted := bufio.NewReader(must(holder.StdoutPipe()))
	err := holder.Start()
	if err == nil {
		t.Cleanup(func() { _ = holder.Wait() })
		_, err = mounted.ReadString('\n')
	}
	if err != nil {
		t.Skipf("needs unshare, and the right to mount in a namespace of its own: %v", err)
	}
	return fmt.Sprint("/proc/", holder.Process.Pid, "/root", inside)
}

func TestUpExitsOnAFullDiskAndLosesNothing(t *testing.T) {
	t.Parallel()
	ctx, disk := bounded(t), smallDisk(t)
	config := filepath.Join(t.TempDir(), "echo.yaml")
	if err := os.WriteFile(config, []byte("grace: 100ms"), 0o600); err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	start := func() (*exec.Cmd, *client.Client) {
		cmd := exec.CommandContext(ctx, "echoctl", "up", "--json", "--config", config, "--dir", disk, "--table", "none", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
		cmd.Stderr = &log
		out := json.NewDecoder(must(cmd.StdoutPipe()))
		var ready struct{ NATS string }
		if err := cmd.Start(); err != nil || out.Decode(&ready) != nil {
			t.Fatalf("up did not start: %v, %v\n%s", err, cmd.Wait(), &log)
		}
		return cmd, must(client.New(servers.Connect(t, ready.NATS), client.Config{}))
	}
	up, echo := start()
	ballast := filepath.Join(disk, "ballast")
	free := new(syscall.Statfs_t)
	if err := syscall.Statfs(disk, free); err != nil || os.WriteFile(ballast, make([]byte, int64(free.Bavail)*free.Bsize-300<<10), 0o600) != nil {
		t.Fatalf("fill the disk: %v", err)
	}
	acknowledged := 0
	for ; ; acknowledged++ {
		sending, cancel := context.WithTimeout(ctx, 3*time.Second)
		err := echo.Send(sending, "r", events.Command{Message: events.Message{Text: strings.Repeat("ferry ", 5000)}})
		if cancel(); err != nil {
			break
		}
	}
	if err := up.Wait(); err == nil || ctx.Err() != nil || !strings.Contains(log.String(), "make room on the disk") {
		t.Fatalf("up ended with %v:\n%s", err, &log)
	}

	if err := os.Remove(ballast); err != nil {
		t.Fatal(err)
	}
	up, echo = start()
	defer func() { _, _ = up.Process.Kill(), up.Wait() }()
	must(echo.Add(ctx, "r", events.Message{Text: "The last ferry."}))
	if got := must(echo.Record(ctx, "r")); acknowledged == 0 || got.Settled <= acknowledged {
		t.Errorf("%d messages were acknowledged before the last, and %d have settled", acknowledged, got.Settled)
	}
}
