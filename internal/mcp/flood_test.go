// The race detector is too slow over replies of this size.
//go:build !race

package mcp_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/server"

	"github.com/echo/echo/internal/mcp"
	"github.com/echo/echo/pkg/tool"
)

func TestAReplyOverTheLimitEndsItsCallAndNoOther(t *testing.T) {
	for name, start := range map[string]func(*testing.T) mcp.Config{
		mcp.Stdio: func(t *testing.T) mcp.Config { return self(t, "flood") },
		mcp.SSE: func(t *testing.T) mcp.Config {
			return mcp.Config{Transport: mcp.SSE, URL: serve(t, server.NewSSEServer(flood())) + "/sse"}
		},
		mcp.StreamableHTTP: func(t *testing.T) mcp.Config {
			return mcp.Config{URL: serve(t, server.NewStreamableHTTPServer(flood()))}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, "test", start(t))
			wait, waited := find(t, s, "wait", nil), make(chan error, 1)
			go func() {
				_, err := wait.Invoke(t.Context(), tool.Call{})
				waited <- err
			}()
			for name, unknown := range map[string]bool{"read": false, "write": true} {
				_, err := find(t, s, name, nil).Invoke(t.Context(), tool.Call{})
				if err == nil || !strings.Contains(err.Error(), "limit of 32 MiB") || errors.Is(err, tool.ErrUnknownOutcome) != unknown {
					t.Errorf("%s: %v", name, err)
				}
			}
			want(t, call(t, s, "count", tool.Call{}), "2 floods")
			if err := <-waited; err != nil {
				t.Errorf("the call beside them: %v", err)
			}
		})
	}
}
