//go:build unix

package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/echo/echo/pkg/events"
)

var erasures = map[string]string{events.CommandRemove: events.MessageRemoved, events.CommandDelete: events.RecordDeleted}

// eraseNow sends the erasure of a message, and waits for its event.
func (k *talk) eraseNow(how, id string) {
	k.erase(how, id)
	if !k.sendSteps() || !k.await(func(e events.Event) bool { return e.Type == erasures[how] }) {
		k.t.Fatalf("%s was not announced in %s", how, k.name)
	}
}

// TestErasure erases a message while each kind of call about it is under way. The
// model then answers with the text.
func TestErasure(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{})
	p, random := r.modelPipeline(), randomOf(0)
	var settling sync.WaitGroup
	for _, call := range []string{callLabel, callVerdict, callStub, callSummary, callPlan, callTool, callReply} {
		for how := range erasures {
			k := p.talk(newScript(how+"-"+call, events.Options{
				Topic: "NSIMT", Capacity: new(3), MaxTokens: new(1000), ArchiveOver: new(40), KeepRecent: new(0),
			}))
			id := k.expose(call, random)
			trap := r.model.trap(call, k.secret)
			k.sendSteps()
			r.caught(trap)
			for range 2 * replicas { // so that the text is in each replica's index
				if found, err := p.client.Search(r.ctx, k.name, k.secret, 0); len(found) == 0 {
					t.Errorf("search does not find the text in %s before it is erased: %v", k.name, err)
				}
			}
			k.eraseNow(how, id)
			trap.release()
			k.say("Thank you, that is all.")
			settling.Go(func() { k.play() })
		}
	}
	settling.Wait()
	r.verify()
	checkDisk(r)
}

// expose adds steps that lead to a call about a secret message, and returns its id.
func (s *script) expose(call string, random *rand.Rand) (id string) {
	if call != callLabel {
		s.say("I need a train to the coast.")
	}
	if slices.Contains([]string{callPlan, callTool, callReply}, call) {
		s.do(events.Command{Type: events.CommandConfigure, Options: &events.Options{Archive: new(false), Capacity: new(50), MaxTokens: new(8000)}})
		s.secret = newSecret(random)
		id = s.order("My diagnosis is " + s.secret + ".")
		s.cancelled[id] = true
		return id
	}
	id = s.confide(random)
	// A command that is rejected is kept, with its text.
	conflict := s.steps[len(s.steps)-1]
	conflict.Command.Text, conflict.Rejected = conflict.Command.Text+"Or not.", events.CodeIDConflict
	s.steps = append(s.steps, conflict)
	for i := 0; call == callSummary && i < 40; i++ {
		s.say(fmt.Sprintf("My aunt number %d lives at %d Harbour Road and takes train X%d on Mondays.", i, 10+i, 700+i))
	}
	return id
}

// checkDisk holds the files to what docs/promises.md says of them.
func checkDisk(r *rig) {
	r.t.Logf("files with erased text: %v", r.tainted())
	redis := r.redis.Client(r.redisNodes.Addrs[0])
	defer redis.Close()
	must(r.t, redis.BgRewriteAOF(r.ctx).Err())
	r.until("rewrite Redis's file", func(context.Context) error {
		if slices.ContainsFunc(r.tainted(), func(path string) bool { return strings.HasPrefix(path, "redis") }) {
			return errors.New("erased text is still in it")
		}
		return nil
	})
}

// tainted lists the files that have a secret word.
func (r *rig) tainted() (paths []string) {
	_ = fs.WalkDir(os.DirFS(r.group.Dir), ".", func(path string, _ fs.DirEntry, _ error) error {
		// A folder, or a file that has just gone, has no text.
		if data, _ := os.ReadFile(filepath.Join(r.group.Dir, path)); secretWord.Match(data) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// TestErasureOutlastsAPause pauses ingest between a commit and its event. It wakes
// after the message was erased, and after a restart has made NATS forget the event's id.
func TestErasureOutlastsAPause(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{})
	p, random := r.localPipeline(), randomOf(0)
	sleeper, other := p.workers[ingest][0], p.workers[ingest][1]
	k := p.talk(newScript("paused", events.Options{}))
	k.say("I need a train to the coast.")
	k.play()
	other.Kill()

	id, paused := k.confide(random), make(chan struct{})
	pause := sync.OnceFunc(func() {
		sleeper.Pause()
		close(paused)
	})
	r.redisProxy.spy.Store(new(func(write []byte) {
		if bytes.Contains(write, []byte(k.secret)) {
			pause()
		}
	}))
	k.sendSteps()
	<-paused
	r.start(other)
	k.eraseNow(events.CommandDelete, id)
	r.natsNodes.Nodes[0].Kill()
	r.start(r.natsNodes.Nodes[0])

	// Only once it has finished with that commit does it take the record's next command.
	other.Kill()
	sleeper.Resume()
	k.say("Thank you, that is all.")
	k.play()
	r.verify()
}
