//go:build unix

package faults

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/echo/echo/internal/faults/check"
	"github.com/echo/echo/internal/testenv"
	"github.com/echo/echo/pkg/events"
)

// TestStockClient has the nats command send three long conversations, and hear their
// events, while each worker in turn is killed.
func TestStockClient(t *testing.T) {
	t.Parallel()
	lines := readLines(t, testenv.Data(t, "recall-messages.jsonl"))
	cli, err := exec.LookPath("nats")
	if err != nil {
		t.Skip("needs the nats command, which takes too long to build for CI: go install github.com/nats-io/natscli/nats@latest")
	}
	r := newRig(t, setup{})
	p := r.localPipeline()
	ctx := r.bounded()
	base := []string{cli, "--no-context", "--server", r.natsNodes.URL}
	listener, err := r.group.Start(ctx, "nats-sub", "Subscribing on", append(base, "sub", p.prefix+".events.>")...)
	must(t, err)
	publish := func(input []byte, args ...string) {
		command := exec.CommandContext(r.ctx, cli, slices.Concat(base[1:], []string{"pub"}, args)...)
		command.Stdin = bytes.NewReader(input)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("nats pub: %v\n%s", err, output)
		}
	}
	hears := func(text string, times int) {
		r.until("nats sub", func(context.Context) error {
			if count := bytes.Count(listener.Log(), []byte(text)); count != times {
				return fmt.Errorf("it has heard %s %d times; want %d", text, count, times)
			}
			return nil
		})
	}
	publish(nil, p.prefix+".in.demo", `{"text":"The sky is blue."}`)
	hears(`"`+p.prefix+`.events.demo.record.settled"`, 1)

	victims := slices.Concat(p.workers[ingest], p.workers[topicWorker], p.workers[archiveWorker])
	talks := map[string]*talk{}
	for i, part := range slices.Collect(slices.Chunk(lines, len(lines)/len(victims)+1)) {
		inputs := map[string][]byte{}
		for _, l := range part {
			if talks[l.Record] == nil {
				talks[l.Record] = p.talk(&script{name: l.Record})
			}
			k := talks[l.Record]
			m := k.stamp(events.Message{Role: l.Role, Author: l.Author, Text: l.Text})
			m.ID = l.ID
			data, err := events.Marshal(m)
			must(t, err)
			inputs[l.Record] = append(append(inputs[l.Record], data...), '\n')
			k.history.Sent = append(k.history.Sent, check.Sent{Command: events.Command{Message: m}})
		}
		// The kill comes at the commit of a message in the middle of this part.
		middle, reached := []byte(`"`+part[len(part)/2].ID+`"`), make(chan struct{}, 1)
		r.redisProxy.spy.Store(new(func(write []byte) {
			if bytes.Contains(write, middle) && bytes.Contains(write, []byte(part[len(part)/2].Record)) && r.redisProxy.spy.Swap(nil) != nil {
				victims[i].Kill()
				reached <- struct{}{}
			}
		}))
		for _, record := range slices.Sorted(maps.Keys(inputs)) {
			publish(inputs[record], "--jetstream", "--quiet", "--no-templates", "--force-stdin", "--send-on=newline", "--timeout=1m", p.prefix+".in."+record)
		}
		select {
		case <-reached:
			r.start(victims[i])
		case <-r.bounded().Done():
			t.Fatalf("part %d did not reach Redis", i+1)
		}
	}
	for _, k := range talks {
		k.settle()
	}
	r.verify()
	hears(`"type":"message.accepted"`, 1+len(lines))
	t.Logf("%d messages, %d kills", len(lines), len(victims))
}

// TestRestartEverything demands the same reads of an archived conversation after
// every process, the services' too, has been killed at once.
func TestRestartEverything(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{})
	p := r.localPipeline()
	k := p.talk(newScript("archived", events.Options{Topic: "none", Capacity: new(3), KeepRecent: new(0)}))
	for i := range 10 {
		k.say(strings.Repeat(fmt.Sprintf("Train X%d leaves for the coast from platform %d. ", 700+i, i), 15))
	}
	k.play()
	before := r.verify().Records[0].Final
	if len(before.Recalled) != 10 || before.Record.Summary == "" {
		t.Fatalf("%d messages are archived, with the summary %q; want 10, and one", len(before.Recalled), before.Record.Summary)
	}

	r.group.Close()
	r.start(r.group.Processes()...)
	if diff := cmp.Diff(before, r.verify().Records[0].Final); diff != "" {
		t.Errorf("the reads before and after:\n%s", diff)
	}
	k.say("Thank you, that is all.")
	k.play()
	r.verify()
}
