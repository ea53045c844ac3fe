//go:build unix

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/redis/go-redis/v9"

	"github.com/echo/echo/internal/faults/check"
	"github.com/echo/echo/internal/testenv/procs"
	"github.com/echo/echo/pkg/events"
)

// failOver replaces Redis by a replica that has heard nothing for a moment. It hits if
// that loses a commit.
func (b *blow) failOver() bool {
	replica, err := b.group.Replica(b.bounded(), b.redis, "redis-"+b.name, b.redisNodes.Addrs[0])
	if err == nil {
		err = b.onRedis(replica.Addrs[0], func(ctx context.Context, c *redis.Client) error { return c.Do(ctx, "replicaof", "no", "one").Err() })
	}
	if err != nil {
		b.t.Error(err)
		return false
	}
	primary := b.redisNodes
	// This record talks while the replica lags, since the round's traffic may be over.
	s := newScript("lagging-"+b.name, events.Options{})
	s.say("Is there a train to the coast?")
	pick(b.random, b.pipelines).talk(s).sendSteps()
	linger(b.ctx, 50*time.Millisecond+time.Duration(b.random.Int64N(int64(400*time.Millisecond))))

	b.redisProxy.redirect("")
	lost := b.noteLosses(primary.Addrs[0], replica.Addrs[0])
	primary.Nodes[0].Kill()
	b.redisNodes = replica
	b.redisProxy.redirect(replica.Addrs[0])
	return lost > 0
}

func (r *rig) onRedis(address string, do func(context.Context, *redis.Client) error) error {
	c := r.redis.Client(address)
	defer c.Close()
	return do(r.bounded(), c)
}

// recordKeys returns the keys of the records' hashes, by "<prefix> <record>".
func recordKeys(ctx context.Context, c *redis.Client) (map[string]string, error) {
	keys, err := c.Keys(ctx, "*:record:*").Result()
	named := map[string]string{}
	for _, key := range keys {
		named[key[:strings.Index(key, ":")]+" "+key[strings.LastIndex(key, ":")+1:]] = key
	}
	return named, err
}

// progress returns, for each record, its latest event and the latest that is known to
// be in the stream.
func (r *rig) progress(address string) map[string][2]uint64 {
	all := map[string][2]uint64{}
	err := r.onRedis(address, func(ctx context.Context, c *redis.Client) error {
		keys, err := recordKeys(ctx, c)
		replies, pipe := map[string]*redis.SliceCmd{}, c.Pipeline()
		for name, key := range keys {
			replies[name] = pipe.HMGet(ctx, key, "seq", "published")
		}
		if _, failed := pipe.Exec(ctx); err != nil || failed != nil {
			return errors.Join(err, failed)
		}
		for name, reply := range replies {
			seq, _ := strconv.ParseUint(fmt.Sprint(reply.Val()[0]), 10, 64) // absent is 0
			published, _ := strconv.ParseUint(fmt.Sprint(reply.Val()[1]), 10, 64)
			all[name] = [2]uint64{seq, published}
		}
		return nil
	})
	if err != nil {
		r.t.Error(err)
	}
	return all
}

// noteLosses tells the talks whose commits the primary has and the replica lacks.
func (r *rig) noteLosses(primary, replica string) (records int) {
	had, has := r.progress(primary), r.progress(replica)
	for _, p := range r.pipelines {
		p.talksMu.Lock()
		for _, k := range p.talks {
			name := p.prefix + " " + k.name
			if kept := has[name][0]; had[name][0] > kept {
				k.history.Losses = append(k.history.Losses, check.Loss{After: kept, Published: had[name][1] > kept})
				k.giveUp()
				records++
			}
		}
		p.talksMu.Unlock()
	}
	return records
}

// mend does what an application should after a loss: it sends again what the record
// may lack. The agent is not asked again, and what it has repeated of an erased text is
// removed too.
func (k *talk) mend() {
	k.waits = k.ctx
	sent := k.history.Sent
	for i, s := range k.history.Sent {
		if s.Command.Type == events.CommandDelete {
			sent = k.history.Sent[i:]
		}
	}
	for _, s := range sent {
		isSecret := k.secret != "" && strings.Contains(s.Command.Text, k.secret)
		if s.Rejected == "" && !s.Command.Reply && !isSecret {
			k.send(s)
		}
	}
	k.do(events.Command{Type: events.CommandCancel})
	k.say("Thank you, that is all.")
	k.play()

	var final check.Reads
	k.until("the end of the runs of "+k.name, func(ctx context.Context) (err error) {
		if final, err = k.read(ctx); err == nil && final.Record.Run != nil {
			err = errors.New("one goes on")
		}
		return err
	})
	for _, m := range final.Messages {
		if k.secret != "" && m.Role == events.RoleAssistant && strings.Contains(m.Text, k.secret) {
			k.erase(events.CommandRemove, m.ID)
		}
	}
	k.say("Goodbye.")
	k.play()
}

// TestSentinel has a sentinel promote a replica that lacks a remove and the last message.
func TestSentinel(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{redis: procs.RedisOptions{Password: password}})
	replica, err := r.group.Replica(r.bounded(), r.redis, "redis-replica", r.redisNodes.Addrs[0])
	must(t, err)
	sentinel, err := r.group.Sentinel(r.bounded(), r.redis, r.redisNodes.Addrs[0])
	must(t, err)
	r.redisURL = sentinel.URL
	p, random := r.localPipeline(), randomOf(0)

	undone, unknown := p.talk(newScript("undone", events.Options{})), p.talk(newScript("unknown", events.Options{}))
	removed := undone.confide(random)
	unknown.say("I need a train to the coast.")
	undone.play()
	unknown.play()
	r.until("replicate", func(context.Context) error {
		if fmt.Sprint(r.progress(replica.Addrs[0])) != fmt.Sprint(r.progress(r.redisNodes.Addrs[0])) {
			return errors.New("the replica lags")
		}
		return nil
	})
	must(t, r.onRedis(replica.Addrs[0], func(ctx context.Context, c *redis.Client) error {
		return errors.Join(c.ConfigSet(ctx, "masterauth", "wrong").Err(), c.ClientKillByFilter(ctx, "type", "master").Err())
	}))

	undone.eraseNow(events.CommandRemove, removed)
	lost := unknown.confide(random)
	unknown.play()
	if r.noteLosses(r.redisNodes.Addrs[0], replica.Addrs[0]) != 2 {
		t.Fatal("the replica does not lag")
	}
	r.redisNodes.Nodes[0].Kill()
	r.redisNodes = replica

	// No command prompts these.
	for _, k := range []*talk{undone, unknown} {
		if k.waits = k.ctx; !k.await(func(e events.Event) bool { return e.Type == events.RecordReset }) {
			t.Fatalf("nobody is told that %s has lost commits", k.name)
		}
	}
	if found, err := p.client.Search(r.bounded(), undone.name, undone.secret, 0); len(found) > 0 || err != nil {
		t.Errorf("the removed message is back: %v, %v", found, err)
	}
	unknown.eraseNow(events.CommandRemove, lost)
	r.verify()
}

// TestNATSIsRestored puts back a copy that lacks the latest commands and events.
func TestNATSIsRestored(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{})
	p, server := r.localPipeline(), r.natsNodes.Nodes[0]
	data, backup := filepath.Join(r.group.Dir, server.Name), filepath.Join(t.TempDir(), "copy")
	add := func(id string) {
		r.until("add "+id, func(ctx context.Context) error {
			_, err := p.client.Add(ctx, "r", events.Message{ID: id, Text: "Is there a train to the coast?"})
			return err
		})
	}
	stopped := func(do func() error) {
		p.drain()
		r.whileNATSIsStopped(do)
	}
	add("m1")
	stopped(func() error { return os.CopyFS(backup, os.DirFS(data)) })
	add("m2")
	add("m3")
	stopped(func() error { return errors.Join(os.RemoveAll(data), os.CopyFS(data, os.DirFS(backup))) })

	// Each is stored once, so that no second try can make up for one that vanishes.
	for _, id := range []string{"m4", "m5"} {
		payload, _ := json.Marshal(events.Message{ID: id, Text: "And back again?"}) // strings only
		r.until("send "+id, func(ctx context.Context) error {
			_, err := r.js.Publish(ctx, "local.in.r", payload, jetstream.WithMsgID(id))
			return err
		})
	}
	add("m6")
	page, err := p.client.Messages(r.bounded(), "r", events.Query{})
	must(t, err)
	if len(page.Messages) != 6 {
		t.Errorf("the record has %d of 6 messages", len(page.Messages))
	}
	if slices.ContainsFunc(p.replay()["r"], func(e events.Event) bool { return e.Type == events.RecordReset }) {
		t.Error("a stream that went back was taken for a store that did")
	}
	r.checkProcesses()
}

// TestAnAckedCommandLeavesTheStream has NATS keep an ack and forget that it has erased
// the command, as it may in a crash.
func TestAnAckedCommandLeavesTheStream(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{partitions: 1})
	p, server := r.localPipeline(), r.natsNodes.Nodes[0]
	commands := filepath.Join(r.group.Dir, server.Name, "jetstream", "$G", "streams", p.stream("COMMANDS"), "msgs")
	backup := filepath.Join(t.TempDir(), "copy")
	for _, worker := range p.workers[ingest] {
		must(t, worker.Stop(r.bounded()))
	}
	k := p.talk(newScript("r", events.Options{}))
	k.say("Is there a train to the coast?")
	k.sendSteps()
	r.whileNATSIsStopped(func() error { return os.CopyFS(backup, os.DirFS(commands)) })
	r.start(p.workers[ingest][0])
	k.settle()
	p.drain()
	r.whileNATSIsStopped(func() error { return errors.Join(os.RemoveAll(commands), os.CopyFS(commands, os.DirFS(backup))) })
	r.verify()
}

func (r *rig) whileNATSIsStopped(do func() error) {
	server := r.natsNodes.Nodes[0]
	must(r.t, server.Stop(r.bounded()))
	must(r.t, do())
	r.start(server)
}
