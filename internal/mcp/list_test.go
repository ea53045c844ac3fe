package mcp_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/server"

	"github.com/echo/echo/internal/mcp"
	"github.com/echo/echo/pkg/tool"
)

// paging is a server whose nth list is the nth of pages, or the last: a letter for each
// tool, a colon and the next cursor. A cursor "?" is new each time, and a page "!" an error.
func paging(pages []string) http.Handler {
	rest := server.NewStreamableHTTPServer(with("a", says("found")))
	var lists atomic.Int32
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var request struct {
			ID     raw
			Method string
		}
		if json.Unmarshal(body, &request) != nil || request.Method != "tools/list" {
			r.Body = io.NopCloser(bytes.NewReader(body))
			rest.ServeHTTP(w, r)
			return
		}
		n := int(lists.Add(1))
		page := pages[min(n, len(pages))-1]
		w.Header().Set("Content-Type", "application/json")
		if page == "!" {
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"bad cursor"}}`, request.ID)
			return
		}
		names, cursor, _ := strings.Cut(strings.ReplaceAll(page, "?", fmt.Sprint(n)), ":")
		var tools []string
		for _, name := range names {
			tools = append(tools, fmt.Sprintf(`{"name":"%c","inputSchema":{"type":"object"}}`, name))
		}
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"tools":[%s],"nextCursor":%q}}`, request.ID, strings.Join(tools, ","), cursor)
	})
}

func TestAListWithoutALastPageLoads(t *testing.T) {
	for name, test := range map[string]struct{ pages, want string }{
		"the cursor is ignored":         {"ab:x", "ab"},
		"the last page repeats":         {"a:x b:y c:y", "abc"},
		"the pages go round":            {"a:x b:y a:x b:y", "ab"},
		"the server keeps the position": {"a:x b:x c:x d:", "abcd"},
		"the cursor works once":         {"a:x b:x !", "ab"},
		"the cursor is always new":      {"ab:?", "ab"},
		"empty pages never end":         {"a:? :?", "a"},
		"an empty page is in between":   {"a:x :y b:", "ab"},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, "test", mcp.Config{URL: serve(t, paging(strings.Fields(test.pages)))})
			tools, err := s.Tools(t.Context(), nil)
			var got string
			for _, found := range tools {
				got += found.Name
			}
			if got != test.want || err != nil {
				t.Fatalf("got %q, %v; want %q", got, err, test.want)
			}
			want(t, call(t, s, "a", tool.Call{}), "found")
		})
	}
}

func TestAPageThatFailsFailsTheList(t *testing.T) {
	s := open(t, "test", mcp.Config{URL: serve(t, paging([]string{"a:x", "!"}))})
	if tools, err := s.Tools(t.Context(), nil); len(tools) > 0 || err == nil {
		t.Errorf("got %d tools, and %v", len(tools), err)
	}
}
