// Package servers starts real servers on loopback for the length of a test.
package servers

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/echo/echo/internal/testenv"
	"github.com/echo/echo/internal/testenv/procs"
)

// NATS starts a NATS server with JetStream in this process, and returns its URL. The
// lines, if any, are its configuration.
func NATS(t testing.TB, lines ...string) string {
	t.Helper()
	options := &server.Options{}
	if err := options.ProcessConfigString("host: 127.0.0.1\n" + strings.Join(lines, "\n")); err != nil {
		t.Fatal(err)
	}
	options.Port, options.JetStream, options.StoreDir = server.RANDOM_PORT, true, t.TempDir()
	options.NoSigs, options.NoLog = true, true
	s, err := server.NewServer(options)
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return s.ClientURL()
}

// Connect returns a connection that is closed with the test.
func Connect(t testing.TB, url string) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(url, nats.Timeout(time.Minute))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// Redis starts redis-server, and returns its URL. If that is not on the PATH it
// starts miniredis and says so, or in CI fails.
func Redis(t testing.TB) string {
	t.Helper()
	if _, err := exec.LookPath("redis-server"); err != nil {
		if os.Getenv("ECHO_TEST_REQUIRE") != "" {
			testenv.Missing(t, "needs redis-server on the PATH")
		}
		t.Log("redis-server is not on the PATH: this test runs on miniredis")
		fake := miniredis.RunT(t)
		fake.ClockTTL(true)
		return "redis://" + fake.Addr()
	}
	return RedisIn(t, t.TempDir())
}

// RedisIn starts redis-server on the snapshot in dir, if there is one, and returns its URL.
func RedisIn(t testing.TB, dir string) string {
	t.Helper()
	port := strconv.Itoa(FreePort(t))
	cmd := exec.Command(testenv.Program(t, "redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", dir)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	var output string
	for lines := bufio.NewScanner(out); lines.Scan(); {
		output += fmt.Sprintln(lines.Text())
		if strings.Contains(lines.Text(), "Ready to accept connections") {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return "redis://127.0.0.1:" + port
		}
	}
	t.Fatalf("redis-server did not start:\n%s", output)
	return ""
}

// FreePort is procs.FreePort for a test.
func FreePort(t testing.TB) int {
	t.Helper()
	port, err := procs.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	return port
}
