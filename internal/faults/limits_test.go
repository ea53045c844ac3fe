//go:build unix

package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/echo/echo/internal/faults/check"
	"github.com/echo/echo/pkg/events"
)

const memoryCapMB = 512

// TestLimits sends input past each limit, to several records at once, to workers
// that the system allows little memory.
func TestLimits(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{memoryMB: memoryCapMB})
	p := r.localPipeline()
	const room = events.MaxCommandBytes - 1024
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	nested := func(n int) string {
		return `{"text":"a","metadata":{"a":` + strings.Repeat("[", n-2) + strings.Repeat("]", n-2) + `}}`
	}
	batch := func(item string, n int) string { return `{"type":"batch","messages":` + list(item, n) + `}` }
	calls := func(n int) string { return `{"role":"assistant","tool_calls":` + list(`{"name":"a"}`, n) + `}` }
	tests := []struct{ name, payload, cause string }{
		{"text", `{"text":"` + strings.Repeat("a", events.MaxTextBytes+1) + `"}`, "512 KiB"},
		{"metadata", `{"text":"a","metadata":{"a":"` + strings.Repeat("a", events.MaxMetadataBytes) + `"}}`, "16 KiB"},
		{"metadata-far", `{"text":"a","metadata":{"a":` + list("{}", room/3) + `}}`, `"code":"limit"`},
		{"depth", nested(events.MaxDepth + 1), "64 deep"},
		{"depth-far", nested(room / 2), "64 deep"},
		{"batch", batch(`{"text":"a"}`, events.MaxBatch+1), "limit is 500"},
		{"batch-far", batch(`{}`, room/3), `"code":"limit"`},
		{"calls", calls(events.MaxToolCalls + 1), "limit is 256"},
		{"calls-far", `{"role":"assistant","tool_calls":` + list(`{}`, room/3) + `}`, `"code":"limit"`},
		{"pinned", batch(`{"text":"a","pinned":true}`, events.MaxPinned+1), "100 pinned"},
		{"author", `{"text":"a","author":"` + strings.Repeat("a", room) + `"}`, "1024 bytes"},
		{"id", `{"text":"a","id":"` + strings.Repeat("a", room) + `"}`, "1 to 128"},
	}
	for _, test := range tests {
		began := time.Now()
		var sending sync.WaitGroup
		for i := range 8 {
			sending.Go(func() {
				record := fmt.Sprint(test.name, "-", i)
				if _, err := r.js.Publish(r.bounded(), p.prefix+".in."+record, []byte(test.payload)); err != nil {
					t.Error(err)
				}
				var first events.Event
				p.await(r.ctx, record, func(e events.Event) bool { first = e; return true })
				if first.Type != events.CommandRejected || !bytes.Contains(first.Data, []byte(test.cause)) || len(first.Data) > 500 {
					t.Errorf("%s got %s %.500s; want a short rejection that says %q", record, first.Type, first.Data, test.cause)
				}
			})
		}
		sending.Wait()
		t.Logf("%-12s 8 of %7d bytes refused in %v", test.name, len(test.payload), time.Since(began).Round(time.Millisecond))
		if r.checkProcesses(); t.Failed() {
			return
		}
	}
	if err := r.js.Conn().Publish(p.prefix+".in.command", make([]byte, events.MaxCommandBytes+1)); !errors.Is(err, nats.ErrMaxPayload) {
		t.Errorf("a command of over 1 MiB: %v; want NATS to refuse it", err)
	}

	// The records that had those go on.
	for _, test := range tests {
		if _, err := p.client.Add(r.bounded(), test.name+"-0", events.Message{Text: "Hello."}); err != nil {
			t.Errorf("a message after %s: %v", test.name, err)
		}
	}
	if r.checkProcesses(); runtime.GOOS == "linux" {
		for _, process := range p.workers[ingest] {
			peak, err := process.PeakMemory()
			must(t, err)
			t.Logf("%s had at most %d MB resident", process.Name, peak>>20)
		}
	}
}

// TestFull fills Redis, and then the command stream behind it. All that was
// acknowledged must take effect once there is room.
func TestFull(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{commandsMB: 1})
	p := r.localPipeline()
	redis := r.redis.Client(r.redisNodes.Addrs[0])
	defer redis.Close()
	var talks []*talk
	for i := range 8 {
		k := p.talk(newScript(fmt.Sprint("r", i), events.Options{Capacity: new(5)}))
		k.say("Is there a train to the coast?")
		k.play()
		talks = append(talks, k)
	}
	info, err := redis.InfoMap(r.ctx, "memory").Result()
	must(t, err)
	used, err := strconv.Atoi(info["Memory"]["used_memory"])
	must(t, err)
	must(t, redis.ConfigSet(r.ctx, "maxmemory", strconv.Itoa(used+512<<10)).Err())

	// Commands also wait while ingest is merely slow, so go on until it is stopped.
	blocked := func() bool {
		return bytes.Contains(append(p.workers[ingest][0].Log(), p.workers[ingest][1].Log()...), []byte("OOM command not allowed"))
	}
	ballast := []byte(`{"ballast":"` + strings.Repeat("x", 15<<10) + `"}`)
	var refusal error
	sent := 0
	r.until("fill Redis and the stream", func(context.Context) error {
		for refusal = nil; refusal == nil && sent < 2000; sent++ {
			k := talks[sent%len(talks)]
			m := k.stamp(events.Message{Text: fmt.Sprintf("Does train %d stop at the coast?", sent), Metadata: ballast})
			if refusal = p.client.Send(r.bounded(), k.name, events.Command{Message: m}); refusal == nil {
				k.history.Sent = append(k.history.Sent, check.Sent{Command: events.Command{Message: m}})
			}
		}
		if !blocked() {
			return errors.New("ingest does not log that Redis is out of memory")
		}
		return nil
	})
	t.Logf("send %d: %v", sent, refusal)
	if e, ok := errors.AsType[*events.Error](refusal); !ok || e.Code != events.CodeUnavailable || !strings.Contains(e.Message, "maximum bytes") {
		t.Errorf("a send to the full stream: %v; want it unavailable, with the cause", refusal)
	}
	if _, err := p.client.Context(r.bounded(), "r0", events.Query{}); err != nil {
		t.Errorf("a read of the full Redis: %v", err)
	}
	// What the workers hold must be in the stream too.
	(&blow{rig: r, random: randomOf(0)}).kill(p.workers[ingest][:1])

	must(t, redis.ConfigSet(r.ctx, "maxmemory", "0").Err())
	for _, k := range talks {
		k.say("Thank you, that is all.")
		k.play()
	}
	r.verify()
}
