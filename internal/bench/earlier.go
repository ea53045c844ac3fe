//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/echo/echo/internal/testenv/procs"
)

// againstEarlier has an earlier release and this one take turns at a task, each time on new
// servers, and prints the medians of what it takes.
func (s *site) againstEarlier(ctx context.Context, what string, task func(context.Context, *site) (time.Duration, error)) error {
	if s.earlier == "" {
		return errors.New("give -earlier, a folder with the programs of an earlier release")
	}
	earlier := s.options
	earlier.programs, earlier.compaction = s.earlier, ""
	var took [2][]time.Duration
	var ratios []float64
	for round := range s.rounds {
		for i, o := range []options{earlier, s.options} {
			err := onNewSite(ctx, o, func(s *site) error {
				one, err := task(ctx, s)
				took[i] = append(took[i], one)
				return err
			})
			if err != nil {
				return err
			}
		}
		fmt.Printf("  earlier %v, now %v\n", took[0][round], took[1][round])
		ratios = append(ratios, float64(took[1][round])/float64(took[0][round]))
	}
	fmt.Printf("%s: %v, the earlier release %v; ratio %.2f\n", what, median(took[1]), median(took[0]), median(ratios))
	return nil
}

// cost compares the processor time of the workers and the servers, at an even rate.
func cost(ctx context.Context, s *site) error {
	what := fmt.Sprintf("processor time a message at %d a second", s.rate)
	return s.againstEarlier(ctx, what, func(ctx context.Context, s *site) (time.Duration, error) {
		if _, err := s.startPipeline(ctx); err != nil {
			return 0, err
		}
		if _, err := s.flood(ctx, settledPath, s.records(10), turns); err != nil { // the workers load their tokenizers
			return 0, err
		}
		before, records := s.cpu(), s.records(s.sized(100))
		if _, err := s.paced(ctx, records, settledPath.in, verdicts...); err != nil {
			return 0, err
		}
		if err := s.awaitSettled(ctx, records); err != nil {
			return 0, err
		}
		var total time.Duration
		for name, used := range s.cpu() {
			if name != loadName {
				total += used - before[name]
			}
		}
		return (total / time.Duration(len(records)*turns)).Round(time.Microsecond), nil
	})
}

func (s *site) awaitSettled(ctx context.Context, records []string) error {
	for len(records) > 0 {
		record, err := s.client.Record(ctx, records[0])
		if err != nil {
			return err
		}
		if record.Settled == record.Messages {
			records = records[1:]
		} else {
			time.Sleep(20 * time.Millisecond)
		}
	}
	return nil
}

// importing compares the time that echoctl takes to import an export of ChatGPT's into echoctl up.
func importing(ctx context.Context, s *site) error {
	export := filepath.Join(s.group.Dir, "conversations.json")
	conversations, messages := s.sized(500), 0
	var all []any
	for i := range conversations {
		length := exportLengths[i%len(exportLengths)]
		all, messages = append(all, s.talk.exported(i, conversations, length)), messages+length
	}
	data, _ := json.Marshal(all) // strings and numbers
	if err := os.WriteFile(export, data, 0o600); err != nil {
		return err
	}
	what := fmt.Sprintf("importing %d conversations with %d messages", conversations, messages)
	return s.againstEarlier(ctx, what, func(ctx context.Context, s *site) (time.Duration, error) {
		port, err := procs.FreePort()
		if err != nil {
			return 0, err
		}
		echoctl, address := filepath.Join(s.programs, "echoctl"), fmt.Sprint("127.0.0.1:", port)
		_, err = s.group.Start(ctx, "up-0", "ready", echoctl, "up", "--dir", filepath.Join(s.group.Dir, "up"),
			"--listen", address, "--http", "127.0.0.1:0", "--table", s.table, "--log-level", "warn")
		if err != nil {
			return 0, err
		}
		command := exec.CommandContext(ctx, echoctl, "import", export, "--nats", "nats://"+address)
		if s.compaction != "" {
			command.Args = append(command.Args, "--compaction", s.compaction)
		}
		start := time.Now()
		if output, err := command.CombinedOutput(); err != nil {
			return 0, fmt.Errorf("%w: %s", err, output)
		}
		return time.Since(start).Round(time.Millisecond), nil
	})
}

// exportLengths are those of an export's conversations: most are short.
var exportLengths = []int{2, 4, 4, 6, 8, 12, 20, 30, 64, 250}

// exported returns one of so many conversations as ChatGPT exports it.
func (t talk) exported(index, of, length int) map[string]any {
	mapping, parent := map[string]any{}, ""
	for n := range length {
		m := t.message(index, of, n)
		mapping[m.ID] = map[string]any{"id": m.ID, "parent": parent, "message": map[string]any{
			"id": m.ID, "author": map[string]string{"role": m.Role}, "create_time": 1_700_000_000 + 30*n,
			"content": map[string]any{"content_type": "text", "parts": []string{m.Text}},
		}}
		parent = m.ID
	}
	return map[string]any{"id": fmt.Sprint("talk-", index), "title": fmt.Sprint("Talk ", index), "current_node": parent, "mapping": mapping}
}
