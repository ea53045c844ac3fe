// Package mcptest starts the MCP project's reference servers for tests.
package mcptest

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/echo/echo/internal/mcp"
	"github.com/echo/echo/internal/testenv"
)

// loopback makes a Node server listen on a free port of 127.0.0.1 and print it.
// The reference server would listen on every interface.
const loopback = `const { Server } = require("net");
const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log("port " + this.address().port));
};`

// Everything returns the configuration of server-everything on a transport. It
// includes only tools that stay on this machine.
func Everything(t testing.TB, transport string) mcp.Config {
	t.Helper()
	program := testenv.Program(t, "mcp-server-everything")
	config := mcp.Config{Transport: transport, Include: []string{
		"echo", "get-sum", "get-env", "get-structured-content", "get-tiny-image", "trigger-elicitation-request",
	}}
	if transport == mcp.Stdio {
		config.Command, config.Args, config.Env = program, []string{"stdio"}, map[string]string{"PATH": os.Getenv("PATH")}
		return config
	}
	preload := filepath.Join(t.TempDir(), "loopback.cjs")
	if err := os.WriteFile(preload, []byte(loopback), 0o600); err != nil {
		t.Fatal(err)
	}
	mode, path := "streamableHttp", "/mcp"
	if transport == mcp.SSE {
		mode, path = "sse", "/sse"
	}
	cmd := exec.Command(testenv.Program(t, "node"), "--require", preload, program, mode)
	cmd.Env = []string{}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if port, ok := strings.CutPrefix(lines.Text(), "port "); ok {
			go func() { _, _ = io.Copy(io.Discard, stdout) }()
			config.URL = "http://127.0.0.1:" + port + path
			return config
		}
	}
	t.Fatal("server-everything ended before it listened")
	return config
}

// Filesystem returns the configuration of server-filesystem, confined to dir.
func Filesystem(t testing.TB, dir string) mcp.Config {
	t.Helper()
	return mcp.Config{
		Command: testenv.Program(t, "mcp-server-filesystem"),
		Args:    []string{dir},
		Env:     map[string]string{"PATH": os.Getenv("PATH")},
	}
}
