//go:build unix

package store_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/store/redis"
	"github.com/echo/echo/internal/testenv"
	"github.com/echo/echo/internal/testenv/procs"
)

func TestLeadsOnRedisServersThatThenFreeze(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "redis-server")
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint(nodes), func(t *testing.T) {
			t.Parallel()
			group := &procs.Group{Dir: t.TempDir()}
			defer group.Close()
			service := must(group.Redis(t.Context(), procs.RedisOptions{Nodes: nodes}))
			// Without a timeout of the client's, only the context can end a call.
			endless := "?read_timeout=-1"
			if strings.Contains(service.URL, "?") {
				endless = "&read_timeout=-1"
			}
			p := probe{t, must(redis.New(service.URL+endless, "echo"))}
			defer p.Close()
			suite["leads"](p)
			suite["many-leads"](p)

			for _, node := range service.Nodes {
				node.Pause()
			}
			for name, call := range map[string]func(context.Context) error{
				"Fields": func(ctx context.Context) error { return errorOf(p.Fields(ctx, "r", []string{"a"})) },
				"Leads":  func(ctx context.Context) error { return errorOf(p.Leads(ctx, []string{"aa"})) },
				"SwapLeads": func(ctx context.Context) error {
					return errorOf(p.SwapLeads(ctx, []store.LeadSwap{{Key: "aa"}}, time.Hour))
				},
			} {
				// A server may answer once more before the signal has stopped it.
				var err error
				for err == nil {
					ctx, cancel := context.WithCancel(t.Context())
					time.AfterFunc(50*time.Millisecond, cancel)
					err = call(ctx)
				}
				if !errors.Is(err, context.Canceled) {
					t.Errorf("%s: %v", name, err)
				}
			}
		})
	}
}

func errorOf[T any](_ T, err error) error { return err }
