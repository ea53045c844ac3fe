//go:build unix

package faults

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/echo/echo/pkg/events"
)

// A fault happens, is put right, and says whether it found anything to hit.
type fault struct {
	name string
	do   func(*blow) bool
}

// A blow is one occurrence of a fault.
type blow struct {
	*rig
	name   string
	random *rand.Rand
	// traffic is closed once the round's messages are sent.
	traffic <-chan struct{}
}

// One fault of each list happens in a round, at the same time.
var (
	workerFaults = []fault{
		{"SIGKILL of one replica of each role", (*blow).killOneOfEach},
		{"SIGKILL of both replicas of a role", (*blow).killRole},
		{"SIGKILL in a tool call", (*blow).killInTool},
		{"SIGTERM of one replica of each role", (*blow).stopOneOfEach},
		{"SIGSTOP of one replica of each role", (*blow).pauseOneOfEach},
		{"SIGSTOP in the agent's model call", (*blow).pauseAgent},
		{"SIGSTOP in a stage's model call", (*blow).pauseStage},
	}
	serviceFaults = []fault{
		{"SIGKILL of Redis", (*blow).killRedis},
		{"SIGKILL of NATS", (*blow).killNATS},
		{"SIGSTOP of Redis", (*blow).pauseRedis},
		{"SIGSTOP of NATS", (*blow).pauseNATS},
		{"Redis replies cut", (*blow).cutRedis},
		{"NATS replies cut", (*blow).cutNATS},
		{"wake-ups dropped", (*blow).dropWakeUps},
		{"command stream recreated", (*blow).recreateCommands},
		{"model slow and failing", (*blow).upsetModel},
	}
	// failover is one more of those, unless Redis is a cluster.
	failover = fault{"failover to a replica that lags", (*blow).failOver}
)

// last lets a fault go on for a second, and up to two more while there is traffic.
func (b *blow) last() {
	linger(b.ctx, time.Second)
	select {
	case <-b.traffic:
	case <-time.After(2 * time.Second):
	}
}

func (b *blow) downtime() { linger(b.ctx, time.Duration(b.random.Int64N(int64(claimTTL)))) }

func (p *pipeline) roles() []string { return slices.Sorted(maps.Keys(p.workers)) }

func (b *blow) oneOfEach() (chosen processes) {
	p := pick(b.random, b.pipelines)
	for _, role := range p.roles() {
		chosen = append(chosen, pick(b.random, p.workers[role]))
	}
	return chosen
}

func (b *blow) kill(victims processes) bool {
	for _, victim := range victims {
		victim.Kill()
	}
	b.downtime()
	b.start(victims...)
	return true
}

func (b *blow) killOneOfEach() bool { return b.kill(b.oneOfEach()) }

func (b *blow) killRole() bool {
	p := pick(b.random, b.pipelines)
	return b.kill(p.workers[pick(b.random, p.roles())])
}

func (b *blow) stopOneOfEach() bool {
	ctx := b.bounded()
	var stopping sync.WaitGroup
	for _, victim := range b.oneOfEach() {
		stopping.Go(func() {
			if err := victim.Stop(ctx); err != nil {
				b.t.Errorf("%s did not stop cleanly: %v\n%s", victim.Name, err, victim.Tail())
				victim.Kill()
			}
			b.start(victim)
		})
	}
	stopping.Wait()
	return true
}

// pauseOneOfEach outlasts the claims, and also the 4 s for which ingest may hold a
// command, so that all that the victims hold is done by others before they wake.
func (b *blow) pauseOneOfEach() bool {
	for _, victim := range b.oneOfEach() {
		victim.Pause()
		defer victim.Resume()
	}
	linger(b.ctx, 5*time.Second)
	return true
}

// ambush plays a script of its own beside the traffic. caught waits until a trap has
// a call, and returns its worker, or nil if the talk ended without such a call, as
// it does while a failing model is left alone.
func (b *blow) ambush(s *script) (caught func(*trap) *process, over <-chan struct{}) {
	k, done := b.pipelines[len(b.pipelines)-1].talk(s), make(chan struct{})
	go func() {
		defer close(done)
		k.play()
	}()
	return func(t *trap) *process {
		select {
		case name := <-t.caller:
			return b.process(name)
		case <-done:
			return nil
		}
	}, done
}

func (b *blow) booking() *script {
	s := newScript(b.name, events.Options{})
	s.order("")
	s.say("Thank you.")
	return s
}

// killInTool kills a worker when the side effect has happened, and it does not know.
func (b *blow) killInTool() bool {
	call := b.model.trap(callTool, b.name)
	caught, over := b.ambush(b.booking())
	victim := caught(call)
	if victim != nil {
		b.kill(processes{victim})
	}
	call.release()
	<-over
	return victim != nil
}

// pauseAgent wakes a worker, with a reply in hand that calls the tool, after another
// has taken the run over and has called it.
func (b *blow) pauseAgent() bool {
	plan, reply := b.model.trap(callPlan, b.name), b.model.trap(callReply, b.name)
	caught, over := b.ambush(b.booking())
	victim := caught(plan)
	if victim != nil {
		victim.Pause()
		plan.release()
		caught(reply)
		victim.Resume()
		linger(b.ctx, claimTTL)
	}
	reply.release()
	<-over
	return victim != nil
}

// pauseStage wakes a worker, with verdicts or a stub in hand, after another has
// settled the record.
func (b *blow) pauseStage() bool {
	s := newScript(b.name, events.Options{Topic: "NSIMT", KeepRecent: new(0)})
	s.say("I need a train to the coast.")
	s.say(strings.Repeat("The ticket "+b.name+" is for the early train. ", 15))
	call := b.model.trap(pick(b.random, []string{callVerdict, callStub}), b.name)
	caught, over := b.ambush(s)
	victim := caught(call)
	if victim != nil {
		victim.Pause()
		defer victim.Resume()
	}
	call.release()
	<-over
	return victim != nil
}

func (b *blow) killRedis() bool { return b.kill(processes{pick(b.random, b.redisNodes.Nodes)}) }

func (b *blow) pauseRedis() bool { return b.freeze(pick(b.random, b.redisNodes.Nodes)) }
func (b *blow) pauseNATS() bool  { return b.freeze(pick(b.random, b.natsNodes.Nodes)) }

// freeze outlasts the claims, and the time that the proxy waits for either service.
func (b *blow) freeze(victim *process) bool {
	victim.Pause()
	defer victim.Resume()
	linger(b.ctx, 2500*time.Millisecond)
	return true
}

// killNATS kills the node that leads a stream, and in a cluster waits for another to
// take over.
func (b *blow) killNATS() bool {
	if b.nats.Nodes <= 1 {
		return b.kill(b.natsNodes.Nodes)
	}
	name := pick(b.random, b.pipelines).stream(pick(b.random, []string{"COMMANDS", "EVENTS"}))
	former, ok := b.leader(name, "")
	if ok {
		victim := b.process(former)
		victim.Kill()
		b.leader(name, former)
		b.start(victim)
	}
	return ok
}

func (b *blow) leader(name, former string) (leader string, ok bool) {
	ok = b.until("find the leader of "+name, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		stream, err := b.js.Stream(ctx, name)
		if err != nil {
			return err
		}
		if leader = stream.CachedInfo().Cluster.Leader; leader == "" || leader == former {
			return errors.New("there is none")
		}
		return nil
	})
	return leader, ok
}

func (b *blow) cutRedis() bool { return b.cut(b.redisProxy, 20) }
func (b *blow) cutNATS() bool  { return b.cut(b.natsProxy, 50) }

func (b *blow) cut(p *proxy, every int64) bool {
	before := p.cuts.Load()
	p.every.Store(every)
	b.last()
	p.every.Store(0)
	return p.cuts.Load() > before
}

func (b *blow) dropWakeUps() bool {
	stop := b.stealWakeUps()
	b.last()
	return stop() > 0
}

// stealWakeUps joins the workers' queue groups a hundred times on each node, and so
// takes nearly all wake-ups from them. stop says how many.
func (r *rig) stealWakeUps() (stop func() int64) {
	var taken atomic.Int64
	var conns []*nats.Conn
	for url := range strings.SplitSeq(r.natsNodes.URL, ",") {
		conn := r.dial(url)
		conns = append(conns, conn)
		for _, p := range r.pipelines {
			for _, stage := range slices.Repeat([]string{"topic", "window", "agent"}, 100) {
				if _, err := conn.QueueSubscribe(p.prefix+".wake."+stage, stage, func(*nats.Msg) { taken.Add(1) }); err != nil {
					r.t.Error(err)
				}
			}
		}
		if err := conn.FlushTimeout(defaultPatience); err != nil {
			r.t.Error(err)
		}
	}
	return func() int64 {
		for _, conn := range conns {
			conn.Close()
		}
		return taken.Load()
	}
}

// recreateCommands deletes the drained stream. The workers must make it again, and
// must not take its first commands for ones that they have seen.
func (b *blow) recreateCommands() bool {
	b.intake.Lock()
	defer b.intake.Unlock()
	p := pick(b.random, b.pipelines)
	if !p.drain() {
		return false
	}
	b.restarts.Lock()
	defer b.restarts.Unlock()
	// Once only: a second try could meet the new stream.
	ctx := b.bounded()
	if err := b.js.DeleteStream(ctx, p.stream("COMMANDS")); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		b.t.Errorf("delete %s: %v", p.stream("COMMANDS"), err)
	}
	return true
}

func (b *blow) upsetModel() bool {
	before := b.model.failures.Load()
	b.model.failing.Store(true)
	linger(b.ctx, time.Second/2)
	b.model.slow.Store(true)
	b.last()
	b.model.slow.Store(false)
	b.model.failing.Store(false)
	return b.model.failures.Load() > before
}
