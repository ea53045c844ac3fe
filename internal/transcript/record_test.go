package transcript_test

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/echo/echo/internal/embedding/embeddingtest"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/record"
)

var thorough = flag.Bool("thorough", false, "check the context after every message at every capacity, and measure the tokens saved")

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

func newRecord(t testing.TB, table string, o events.Options) *record.Record {
	t.Helper()
	rec, err := record.New(record.Config{Table: table, Options: o})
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
				rec := newRecord(t, record.NoTable, events.Options{Capacity: new(12)})
				for capacity := 12; capacity >= 1; capacity-- {
					if *thorough {
						rec = newRecord(t, record.NoTable, events.Options{Capacity: &capacity})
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
		rec := newRecord(t, record.NoTable, events.Options{Capacity: new(1)})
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

// TestTokensSaved sums the tokens sent before each of the model's turns, with
// the whole history and with Echo's context.
func TestTokensSaved(t *testing.T) {
	if !*thorough {
		t.Skip("a measurement: run it with -thorough")
	}
	for _, name := range publicFiles {
		all := conversations(t, name)
		whole := tokensSent(t, all, events.Options{Topic: "none", Capacity: new(0), MaxTokens: new(0), Archive: new(false)})
		defaults, small := tokensSent(t, all, events.Options{}), tokensSent(t, all, events.Options{Capacity: new(10)})
		saved := func(sent int) float64 { return 100 - 100*float64(sent)/float64(whole) }
		t.Logf("%s: %d conversations, %d tokens; saved %.0f%% by default, %.0f%% at capacity 10", name, len(all), whole, saved(defaults), saved(small))
		if defaults > whole {
			t.Errorf("%s: the contexts have %d tokens, more than the histories", name, defaults)
		}
	}
}

func tokensSent(t *testing.T, all [][]events.Message, o events.Options) (total int) {
	t.Helper()
	for _, messages := range all {
		rec := newRecord(t, embeddingtest.Dir(t), o)
		for i, m := range messages {
			if i > 0 && m.Role == events.RoleAssistant {
				c, err := rec.Context(t.Context(), events.Query{})
				if err != nil {
					t.Fatal(err)
				}
				total += c.Tokens
			}
			do(t, rec, events.Command{Message: m})
		}
	}
	return total
}
