//go:build unix

package faults

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/echo/echo/internal/faults/check"
	"github.com/echo/echo/pkg/events"
)

var (
	seed     = flag.Uint64("seed", 1, "chooses the conversations, the faults and their victims")
	messages = flag.Int("messages", 2400, "how many messages a run sends, at least")
	faults   = flag.Int("faults", 20, "how many faults must hit in a run, at least")
	on       = flag.String("on", "", "services to run on, joined by commas: nats-cluster, redis-cluster, valkey, secure, sync")
)

func randomOf(n uint64) *rand.Rand { return rand.New(rand.NewPCG(*seed, n)) }

// randomOf differs from leg to leg.
func (r *rig) randomOf(n uint64) *rand.Rand { return randomOf(r.leg<<48 + n) }

// senders talk at once. Each waits for its record to settle before the next.
const senders = 32

// legMessages are the most in one leg of a run. A leg has its own servers and is checked by itself,
// since its history takes a gigabyte, and a restart or a failover takes as long as its servers are full.
const legMessages = 100_000

// TestPromises is the short run, and with flags the long one.
func TestPromises(t *testing.T) {
	t.Parallel()
	totals := []map[string]int{{}, {}, {}}
	legs := max(1, shareOf(*messages, legMessages))
	for leg := range legs {
		t.Run(fmt.Sprint("leg ", leg+1), func(t *testing.T) {
			r := newRig(t, setupOf(t, *on))
			r.leg = uint64(leg)
			for i, tally := range r.playLeg(shareOf(*messages, legs), shareOf(*faults, legs)) {
				for name, count := range tally {
					totals[i][name] += count
				}
			}
		})
	}
	t.Logf("seed %d\n%s\n%s\n%s", *seed, table(totals[0]), table(totals[1]), table(totals[2]))
}

// shareOf rounds up.
func shareOf(total, among int) int { return (total + among - 1) / among }

// playLeg returns the counts of the faults, of the records and of the proxied requests.
func (r *rig) playLeg(messages, faults int) []map[string]int {
	t := r.t
	g := r.localPipeline().gateways()
	r.modelPipeline().holdCalls()
	began := time.Now()
	services := slices.Clone(serviceFaults)
	if r.redis.Nodes <= 1 {
		services = append(services, failover)
	}
	stopChatter := g.chatter()
	hits := r.run(messages, faults, workerFaults, services)
	stopChatter()
	took := time.Since(began)
	chats := g.verify()
	h := r.verify()
	tally, proxied := r.tally(h), tallyChats(chats)
	t.Logf("%d messages and %d records, in %v of traffic and faults", tally["messages"], tally["records"], took.Round(time.Second))
	if proxied[compactedRequests] == 0 {
		t.Error("no proxied request was compacted, so none could have had another's text")
	}
	if !t.Failed() {
		t.Run("the checker notices", func(t *testing.T) {
			tamper(t, h)
			tamperWithChats(t, chats)
		})
	}
	return []map[string]int{hits, tally, proxied}
}

func setupOf(t *testing.T, names string) (s setup) {
	for name := range strings.SplitSeq(names, ",") {
		switch name {
		case "":
		case "nats-cluster":
			s.nats.Nodes = 3
		case "redis-cluster":
			s.redis.Nodes = 3
		case "valkey":
			s.redis.Program = "valkey-server"
		case "secure":
			s.secure = true
		case "sync":
			s.nats.SyncAlways, s.redis.Fsync = true, "always"
		default:
			t.Fatalf("-on %q: want nats-cluster, redis-cluster, valkey, secure or sync", name)
		}
	}
	return s
}

// holdCalls leaves calls of each kind unanswered while other records go through all
// the stages. With more records than partitions, some share one with a held call.
func (p *pipeline) holdCalls() {
	booking := func(name string) *talk {
		s := newScript(name, events.Options{Topic: "NSIMT", KeepRecent: new(0)})
		s.say("I need a train to the coast.")
		s.say(strings.Repeat("The ticket "+name+" is for the early train. ", 15))
		s.order("")
		s.say("Thank you.")
		return p.talk(s)
	}
	var all []*talk
	var traps []*trap
	var held, others sync.WaitGroup
	var early atomic.Int64
	for i, call := range slices.Repeat([]string{callVerdict, callStub, callPlan, callTool}, 2*replicas) {
		k := booking(fmt.Sprintf("held-%02d", i))
		k.history.Held = true
		all, traps = append(all, k), append(traps, p.model.trap(call, k.name))
		held.Go(func() {
			k.play()
			early.Add(1)
		})
	}
	for _, trap := range traps {
		p.caught(trap)
	}
	for i := range 24 {
		k := booking(fmt.Sprintf("free-%02d", i))
		all = append(all, k)
		others.Go(func() { k.play() })
	}
	others.Wait()
	released := time.Now()
	// On a starved machine a claim may lapse, and another worker makes the call again.
	if int(early.Load()) == len(traps) {
		p.t.Error("no call was held until the other records were done")
	}
	for _, trap := range traps {
		trap.release()
	}
	held.Wait()
	for _, k := range all {
		k.history.Released = released
	}
}

// caught waits for a call that must come.
func (r *rig) caught(t *trap) *process {
	select {
	case name := <-t.caller:
		return r.process(name)
	case <-time.After(defaultPatience):
		r.t.Fatalf("no %s call about %s came", t.call, t.word)
		return nil
	}
}

// run sends conversations in rounds. Each round has its share of the messages, and
// one fault from each list, which begins after the first third of them. It returns
// how often each fault hit.
func (r *rig) run(messages, faults int, lists ...[]fault) map[string]int {
	permits, lines := make(chan struct{}), corpus(r.t)
	var over atomic.Bool
	var count atomic.Uint64
	var sending sync.WaitGroup
	for range senders {
		sending.Go(func() {
			for !over.Load() {
				n := count.Add(1)
				p := r.pipelines[int(n%3/2)%len(r.pipelines)] // a third go to the second
				k := p.talk(compose(fmt.Sprint("r", n), r.randomOf(n), lines, p.workers[agentWorker] != nil))
				if k.pace = func() { <-permits }; !k.play() {
					over.Store(true)
				}
			}
		})
	}
	ended := make(chan struct{})
	go func() {
		sending.Wait()
		close(ended)
	}()
	allow := func(n int) {
		for range n {
			select {
			case permits <- struct{}{}:
			case <-ended:
			}
		}
	}

	random := r.randomOf(0)
	rounds := shareOf(faults, len(lists))
	share := shareOf(messages, rounds)
	decks := make([][]fault, len(lists))
	var mu sync.Mutex
	hits, total := map[string]int{}, 0
	for round := 0; (round < rounds || total < faults) && !over.Load(); round++ {
		if round > 2*rounds+2 {
			r.t.Errorf("only %d faults hit in %d rounds", total, round)
			break
		}
		allow(share / 3)
		traffic := make(chan struct{})
		var blows sync.WaitGroup
		for i, list := range lists {
			if len(decks[i]) == 0 {
				decks[i] = slices.Clone(list)
				random.Shuffle(len(list), func(a, b int) { decks[i][a], decks[i][b] = decks[i][b], decks[i][a] })
			}
			f := decks[i][0]
			decks[i] = decks[i][1:]
			b := &blow{r, fmt.Sprintf("ambush-%04d", round), randomOf(random.Uint64()), traffic}
			blows.Go(func() {
				began := time.Now()
				hit := f.do(b)
				r.t.Logf("%s round %d: %s, %v, hit: %v", began.Format("15:04:05.000"), round+1, f.name, time.Since(began).Round(100*time.Millisecond), hit)
				mu.Lock()
				defer mu.Unlock()
				if hit {
					hits[f.name]++
					total++
				}
			})
		}
		allow(share - share/3)
		close(traffic)
		blows.Wait()
	}
	over.Store(true)
	close(permits)
	<-ended
	return hits
}

// tally counts what a run went through.
func (r *rig) tally(h check.History) map[string]int {
	counts := map[string]int{
		"records": len(h.Records), "side effects": len(h.Effects), "model failures": int(r.model.failures.Load()),
		"Redis connections cut": int(r.redisProxy.cuts.Load()), "NATS connections cut": int(r.natsProxy.cuts.Load()),
	}
	for _, record := range h.Records {
		counts["commands"] += len(record.Sent)
		counts["events"] += int(record.Final.Record.Seq)
		counts["contexts"] += len(record.Samples) + 1
		ids := map[string]bool{}
		for _, sent := range record.Sent {
			if counts["sends retried"] += sent.Unsure; !ids[sent.Command.ID] {
				ids[sent.Command.ID] = true
				counts["messages"] += messagesIn(sent.Command)
			}
		}
		if record.Library != nil {
			counts["records compared with the library"]++
		}
		for _, loss := range record.Losses {
			counts["losses of a record's commits"]++
			if !loss.Published {
				counts["losses with no event known to be published"]++
			}
		}
		if record.Secret != "" {
			counts["records with an erasure"]++
		}
		for _, e := range record.Followed {
			switch e.Type {
			case events.MessageDuplicate, events.CommandRejected, events.RunFinished, events.RunFailed, events.ElicitationRequested, events.RecordReset:
				counts[e.Type]++
			case events.ToolFinished:
				if result, _ := events.DataOf[events.ToolResult](e); result.Outcome == events.OutcomeUnknown {
					counts["tool calls of unknown outcome"]++
				}
			}
		}
	}
	return counts
}

func table(counts map[string]int) string {
	var rows strings.Builder
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&rows, "%8d  %s\n", counts[name], name)
	}
	return rows.String()
}
