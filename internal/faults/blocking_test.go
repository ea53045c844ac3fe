//go:build unix

package faults

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/echo/echo/pkg/events"
)

// TestNoCommandBlocksAnotherRecord sends each kind of command to a record whose events
// can neither be erased nor published. All records share one partition, and one ingest.
func TestNoCommandBlocksAnotherRecord(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{partitions: 1})
	p, random := r.localPipeline(), randomOf(0)
	must(t, p.workers[ingest][1].Stop(r.bounded()))
	aimed := func(kind string) func(*script, string) {
		return func(s *script, id string) { s.do(events.Command{Type: kind, Target: id}) }
	}
	kinds := map[string]func(s *script, id string){
		events.CommandMessage: func(s *script, _ string) { s.say("And back again?") },
		events.CommandBatch: func(s *script, _ string) {
			s.do(events.Command{Type: events.CommandBatch, Messages: []events.Message{s.stamp(events.Message{Text: "And back again?"})}})
		},
		events.CommandConfigure: func(s *script, _ string) {
			s.do(events.Command{Type: events.CommandConfigure, Options: &events.Options{Capacity: new(9)}})
		},
		events.CommandPin: aimed(events.CommandPin), events.CommandUnpin: aimed(events.CommandUnpin), events.CommandRestore: aimed(events.CommandRestore),
		events.CommandCancel: func(s *script, _ string) { s.do(events.Command{Type: events.CommandCancel}) },
		events.CommandRemove: func(s *script, id string) { s.erase(events.CommandRemove, id) },
		events.CommandDelete: func(s *script, id string) { s.erase(events.CommandDelete, id) },
		events.CommandAnswer: func(s *script, _ string) {
			s.do(events.Command{Type: events.CommandAnswer, Elicitation: "absent", Value: json.RawMessage(`"no"`)})
			s.steps[len(s.steps)-1].Rejected = events.CodeNotFound
		},
	}
	var held []*talk
	for kind, command := range kinds {
		k := p.talk(newScript("held-"+kind, events.Options{}))
		id := k.say("Is there a train to the coast?")
		if erasures[kind] != "" {
			id = k.confide(random)
		}
		k.play()
		command(k.script, id)
		held = append(held, k)
	}

	// A subject with one letter changed is one that nobody answers.
	r.natsProxy.spy.Store(new(func(write []byte) {
		for _, subject := range []string{"local.emit.held-", "$JS.API.STREAM.PURGE."} {
			copy(write, bytes.ReplaceAll(write, []byte(subject), []byte("X"+subject[1:])))
		}
	}))
	free := p.talk(newScript("free", events.Options{}))
	for _, k := range held {
		before, err := p.client.Record(r.bounded(), k.name)
		must(t, err)
		k.sendSteps()
		for range 2 { // the first may come in one batch with the held command
			free.say("Is there a train to the coast?")
			if !free.play() {
				t.Fatalf("a record waits for %s", k.name)
			}
		}
		if followed, _ := p.seen(k.name); followed[len(followed)-1].Seq > before.Seq {
			t.Errorf("the events of %s were not held", k.name)
		}
	}
	r.natsProxy.spy.Store(nil)
	for _, k := range held {
		k.say("Thank you, that is all.")
		k.play()
	}
	r.verify()
}
