//go:build unix

package store_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/internal/store/bolt"
	"github.com/echo/echo/internal/store/redis"
	"github.com/echo/echo/internal/testenv"
	"github.com/echo/echo/internal/testenv/procs"
)

const crowd = 100

func inCrowd(do func(i int, record string)) {
	var all sync.WaitGroup
	for i := range crowd {
		all.Go(func() { do(i, fmt.Sprint("r", i)) })
	}
	all.Wait()
}

// crowdCommits has every third of many commits at once conflict. Each must have its own result.
func (p probe) crowdCommits(key string) {
	inCrowd(func(i int, record string) {
		c, want := core.Change{Set: fields{key: []byte(record)}, Wake: []core.Part{topic}}, record
		if i%3 == 0 {
			c.Expect, want = map[string]string{"absent": "1"}, ""
		}
		if _, err := p.Commit(p.Context(), record, store.Commit{Change: c}); err != nil != (want == "") || err != nil && !errors.Is(err, store.ErrConflict) {
			p.Errorf("the commit of %s: %v", record, err)
		}
		p.is("the field of "+record, string(must(p.Load(p.Context(), record, []string{key}))[0]), want)
	})
	due := must(p.Due(p.Context(), topic, 0, 0, 100*crowd))
	p.is("records that are due", len(slices.Compact(slices.Sorted(slices.Values(due)))), crowd*2/3)
}

func TestWritesThatShareAFlushHaveTheirOwnResults(t *testing.T) {
	t.Parallel()
	p := probe{t, must(bolt.Open(filepath.Join(t.TempDir(), "echo.db")))}
	defer p.Close()
	p.crowdCommits("a")
	inCrowd(func(i int, record string) {
		key := "b" + strings.Repeat("b", i%2<<16) // every other one is too long for bbolt
		_, err := p.Commit(t.Context(), record, store.Commit{Change: core.Change{Set: fields{key: []byte("1"), "c": []byte("1")}}})
		if stored := must(p.Load(t.Context(), record, []string{"c"}))[0] != nil; stored != (i%2 == 0) || stored != (err == nil) {
			t.Errorf("%s: stored %v, error %v", record, stored, err)
		}
	})
}

func TestCommandsThatShareAPipelineHaveTheirOwnResults(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "redis-server")
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint(nodes), func(t *testing.T) {
			t.Parallel()
			group, options := &procs.Group{Dir: t.TempDir()}, procs.RedisOptions{Nodes: nodes}
			defer group.Close()
			service := must(group.Redis(t.Context(), options))
			p := probe{t, must(redis.New(service.URL, "echo"))}
			defer p.Close()
			for _, key := range []string{"with no script loaded", "with the scripts loaded"} {
				p.crowdCommits(key)
			}

			for _, node := range service.Nodes {
				node.Kill()
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			inCrowd(func(_ int, record string) {
				if values, err := p.Load(ctx, record, []string{"a"}); err == nil {
					t.Errorf("a dead server has answered %q", values)
				}
			})
		})
	}
}

func TestAnIdleSweepIsOneCommandAndAClusterMayHideBehindOneAddress(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "redis-server")
	group, options := &procs.Group{Dir: t.TempDir()}, procs.RedisOptions{}
	defer group.Close()
	service := must(group.Redis(t.Context(), options))
	p, direct := probe{t, must(redis.New(service.URL, "echo"))}, options.Client(service.Addrs[0])
	defer p.Close()
	defer direct.Close()
	count := func() (n int) {
		must(fmt.Sscan(direct.InfoMap(t.Context(), "stats").Item("Stats", "total_commands_processed"), &n))
		return n
	}
	p.due(topic) // it connects
	before := count()
	p.due(topic)
	p.is("commands, beside the INFO", count()-before-1, 1)

	// Such a server refuses a command whose keys are in several slots.
	port, gossip := fmt.Sprint(must(procs.FreePort())), fmt.Sprint(must(procs.FreePort()))
	must(group.Start(t.Context(), "slotted", "Ready to accept", "redis-server", "--bind", "127.0.0.1", "--port", port,
		"--cluster-enabled", "yes", "--cluster-port", gossip, "--dir", t.TempDir(), "--save", ""))
	slotted := options.Client("127.0.0.1:" + port)
	defer slotted.Close()
	must(slotted.ClusterAddSlotsRange(t.Context(), 0, 16383).Result())
	must(0, procs.Until(t.Context(), func() error { return slotted.Set(t.Context(), "up", "", 0).Err() }))
	p = probe{t, must(redis.New("redis://127.0.0.1:"+port, "echo"))}
	defer p.Close()
	p.crowdCommits("a")

	// A gateway never sweeps, so its leads must find that out by themselves.
	p = probe{t, must(redis.New("redis://127.0.0.1:"+port, "echo"))}
	defer p.Close()
	p.swap(time.Hour, leadSwap("aa", nil, []byte("1")))
	p.is("leads of two slots", p.leads("aa", "bb"), [][]byte{[]byte("1"), nil})
}
