package transcript_test

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/record"
)

var thorough = flag.Bool("thorough", false, "check the context after every message at every capacity")

var publicFiles = []string{
	"openai-tools.jsonl", "openai-requests.jsonl", "anthropic-requests.jsonl", "gemini-requests.jsonl",
	"chatgpt-conversations.json", "sharegpt.json",
}

func conversations(t testing.TB, name string) [][]events.Message {
	t.Helper()
	var all [][]events.Message
	last := ""
	for _, item := range read(t, publicFile(t, name)) {
		if item.Record != last {
			all, last = append(all, nil), item.Record
		}
		all[len(all)-1] = append(all[len(all)-1], item.Message)
	}
	if len(all) == 0 {
		t.Fatalf("%s has no conversation", name)
	}
	return all
}

func newRecord(t testing.TB, o events.Options) *record.Record {
	t.Helper()
	rec, err := record.New(record.Config{Table: record.NoTable, Options: o})
	if err != nil {
		t.Fatal(err)
	}
	return rec
}

func do(t testing.TB, rec *record.Record, c events.Command) {
	t.Helper()
	if _, err := rec.Do(t.Context(), c); err != nil {
		t.Fatal(err)
	}
}

// requireValid checks the record's context in every format: with its own budget,
// then with ever smaller ones until the messages that must stay do not fit.
func requireValid(t *testing.T, rec *record.Record, budgets int, where string) {
	t.Helper()
	for budget, tries := 0, 0; tries < budgets; tries++ {
		c, err := rec.Context(t.Context(), events.Query{MaxTokens: budget})
		if e, ok := errors.AsType[*events.Error](err); ok && e.Code == events.CodeOverBudget && budget > 0 {
			return
		}
		if err != nil || budget > 0 && c.Tokens > budget {
			t.Fatalf("%s, budget %d: %d tokens, %v", where, budget, c.Tokens, err)
		}
		for _, format := range providertest.Formats {
			body, err := formats.Render(c, format, false)
			if err == nil {
				err = providertest.Check(format, body)
			}
			if err != nil {
				t.Fatalf("%s, budget %d, %s: %v\n%s", where, budget, format, err, body)
			}
		}
		system := 0
		for _, m := range c.Messages {
			if m.Role == events.RoleSystem {
				system += m.Tokens
			}
		}
		budget = max(1, system+(c.Tokens-system)/2)
	}
}

func TestPublicTranscriptsGiveValidContexts(t *testing.T) {
	t.Parallel()
	for _, name := range publicFiles {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for i, messages := range conversations(t, name) {
				// The ordinary run lowers one record's capacity, to ingest once.
				rec := newRecord(t, events.Options{Capacity: new(12)})
				for capacity := 12; capacity >= 1; capacity-- {
					if *thorough {
						rec = newRecord(t, events.Options{Capacity: &capacity})
						for n, m := range messages {
							do(t, rec, events.Command{Message: m})
							requireValid(t, rec, 3, fmt.Sprintf("conversation %d, message %d, capacity %d", i+1, n+1, capacity))
						}
						continue
					}
					if capacity == 12 {
						do(t, rec, events.Command{Type: events.CommandBatch, Messages: messages})
					}
					do(t, rec, events.Command{Type: events.CommandConfigure, Options: &events.Options{Capacity: &capacity}})
					budgets := 1
					if capacity%6 == 0 {
						budgets = 3
					}
					requireValid(t, rec, budgets, fmt.Sprintf("conversation %d, capacity %d", i+1, capacity))
				}
			}
		})
	}
}

func TestImportTwiceAndExport(t *testing.T) {
	t.Parallel()
	for _, tc := range files {
		items := read(t, tc.file)
		items = slices.DeleteFunc(items, func(item transcript.Item) bool { return item.Record != items[0].Record })
		if len(items) == 0 {
			continue
		}
		rec := newRecord(t, events.Options{Capacity: new(1)})
		for _, item := range slices.Concat(items, items) {
			do(t, rec, events.Command{Message: item.Message})
		}
		stored, err := rec.Messages(t.Context())
		if err != nil || len(stored) != len(items) {
			t.Fatalf("%s: %d messages of %d, %v", tc.name, len(stored), len(items), err)
		}
		var exported []transcript.Item
		for _, s := range stored {
			exported = append(exported, transcript.Item{Record: "r", Message: s.Message})
		}
		for i, item := range read(t, export(t, exported)) {
			if got, want := item.Message, items[i].Message; got.ID != want.ID || string(got.Raw) != string(want.Raw) ||
				got.Role != want.Role && want.Role != "" || got.Text != want.Text || len(got.ToolCalls) != len(want.ToolCalls) {
				t.Errorf("%s: exported %+v, want %+v", tc.name, got, want)
			}
		}
	}
}
