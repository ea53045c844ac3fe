package mcp_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/echo/echo/internal/mcp"
	"github.com/echo/echo/internal/mcp/mcptest"
	"github.com/echo/echo/pkg/tool"
)

func TestServerEverything(t *testing.T) {
	for _, transport := range []string{mcp.Stdio, mcp.StreamableHTTP, mcp.SSE} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			config := mcptest.Everything(t, transport)
			s := open(t, "everything", config)
			want(t, call(t, s, "get-sum", tool.Call{Arguments: raw(`{"a":2,"b":3}`)}), "is 5")
			want(t, call(t, s, "get-tiny-image", tool.Call{}), "[an image (image/png), not shown]")
			if got := call(t, s, "get-structured-content", tool.Call{Arguments: raw(`{"location":"Chicago"}`)}); strings.Count(got.Text, "humidity") != 1 {
				t.Errorf("structured content: %s", got.Text)
			}
			if transport == mcp.SSE {
				return
			}
			const asks = "trigger-elicitation-request"
			first, second := call(t, s, asks, tool.Call{}), call(t, s, asks, tool.Call{})
			if first.Release == nil || first.Questions[0].Component != "form" || first.Questions[0].Check(raw(`{}`)) == nil {
				t.Fatalf("asked %+v", first)
			}
			if schema := string(first.Questions[0].Schema); !strings.Contains(schema, `"properties":{"name":`) {
				t.Errorf("the fields have lost their order: %s", schema)
			}
			want(t, call(t, s, asks, answer(second, `{"name":"Second"}`)), "Name: Second")
			if _, err := find(t, open(t, "elsewhere", config), asks, nil).Invoke(t.Context(), answer(first, `{"name":"x"}`)); !errors.Is(err, tool.ErrUnknownOutcome) {
				t.Errorf("resumed on another worker: %v", err)
			}
			want(t, call(t, s, asks, answer(first, `{"name":"First"}`)), "Name: First")
			call(t, s, asks, tool.Call{}).Release()
		})
	}
}

func TestChildGetsOnlyTheNamedEnvironment(t *testing.T) {
	t.Setenv("GEMINI_API_KEY", "not-for-children")
	config := mcptest.Everything(t, mcp.Stdio)
	config.Env["COLOUR"], config.Env["API_TOKEN"] = "green", "token-of-the-child"
	got := call(t, open(t, "everything", config), "get-env", tool.Call{})
	want(t, got, `"COLOUR": "green"`)
	want(t, got, `"API_TOKEN": "[hidden]"`)
	if strings.Contains(got.Text, "GEMINI") {
		t.Errorf("the child saw %s", got.Text)
	}
}

func TestServerFilesystem(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, file := open(t, "files", mcptest.Filesystem(t, dir)), filepath.Join(dir, "note.txt")
	call(t, s, "write_file", tool.Call{Arguments: raw(fmt.Sprintf(`{"path":%q,"content":"hello"}`, file))})
	if got := call(t, s, "read_text_file", tool.Call{Arguments: raw(fmt.Sprintf(`{"path":%q}`, file))}); got.Text != "hello" {
		t.Errorf("read %q", got.Text)
	}
	read := find(t, s, "read_text_file", nil)
	if _, err := read.Invoke(t.Context(), tool.Call{Arguments: raw(fmt.Sprintf(`{"path":%q}`, file+"x"))}); err == nil || !read.ReadOnly {
		t.Errorf("a missing file: %v; read-only: %v", err, read.ReadOnly)
	}
}
