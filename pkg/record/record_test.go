package record_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/record"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var ctx = context.Background()

type synapseFunc func(prompt string) (string, error)

func (f synapseFunc) Prompt(_ context.Context, prompt string) (string, error) { return f(prompt) }

// open returns a record that needs no embedding table, unless config names one.
func open(config record.Config, texts ...string) *record.Record {
	if config.Logger = zap.NewNop(); config.Table == "" {
		config.Table = record.NoTable
	}
	rec := must(record.New(config))
	say(rec, texts...)
	return rec
}

// say adds texts. One that starts with "> " is the assistant's.
func say(rec *record.Record, texts ...string) (all []events.Event) {
	for _, text := range texts {
		m := record.Message{Text: text}
		if answer, ok := strings.CutPrefix(text, "> "); ok {
			m = record.Message{Role: events.RoleAssistant, Text: answer}
		}
		all = append(all, must(rec.Add(ctx, m))...)
	}
	return all
}

func statuses(rec *record.Record) string {
	var all []string
	for _, m := range must(rec.Messages(ctx)) {
		all = append(all, m.Status)
	}
	return strings.Join(all, " ")
}

func window(rec *record.Record) []events.ContextMessage {
	return must(rec.Context(ctx, events.Query{})).Messages
}

func long(n int) string {
	return strings.Repeat(fmt.Sprintf("Ferry %d leaves the harbour hourly – 渡轮 takes bicycles.\r\n", n), 12)
}

func TestAnEmptyRecordCanBeRead(t *testing.T) {
	rec := open(record.Config{})
	got := fmt.Sprint(len(window(rec)), len(must(rec.Messages(ctx))), len(must(rec.Search(ctx, "sky", 0))), must(rec.Describe(ctx)).Options.Capacity)
	if fields := must(rec.ContextAs(ctx, events.Query{Format: events.FormatOpenAI})); got != "0 0 0 50" || !strings.Contains(string(fields), `"messages":[]`) {
		t.Errorf("got %s and %s", got, fields)
	}
}

func TestBadConfigurationsAreRefused(t *testing.T) {
	for want, config := range map[string]record.Config{
		"SATE<n>":         {Options: record.Options{Topic: "SATE"}},
		"SNMT<n>":         {Options: record.Options{Topic: "NSNMT0"}},
		"SIMT":            {Options: record.Options{Topic: "foo"}},
		"needs a synapse": {Judge: "llm", Table: record.NoTable},
		"tokenizer.json":  {Table: t.TempDir()},
		"1 to 128":        {ID: "a.b"},
	} {
		if _, err := record.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v; want an error with %q", config, err, want)
		}
	}
}
