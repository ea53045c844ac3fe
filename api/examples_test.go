package api_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/gateway/gatewaytest"
	"github.com/echo/echo/internal/role/archiveworker"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
	"github.com/echo/echo/internal/testenv/servers"
	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
)

const record = "demo"

// goCalls are the steps of examples.json as a user of pkg/client writes them.
func goCalls(ctx context.Context, c *client.Client) map[string]func() (any, error) {
	do := func(command events.Command) func() (any, error) {
		return func() (any, error) { return c.Do(ctx, record, command) }
	}
	add := func(m events.Message) func() (any, error) {
		return func() (any, error) { return c.Add(ctx, record, m) }
	}
	describe := func() (any, error) { return c.Record(ctx, record) }
	rules := events.Message{ID: "rules", Role: events.RoleSystem, Text: "Be brief."}
	return map[string]func() (any, error){
		"a record that is not there": describe,
		"configure": do(events.Command{Type: events.CommandConfigure, Options: &events.Options{
			Topic: "none", Filter: new(false), Capacity: new(0), KeepRecent: new(0), ArchiveOver: new(30),
		}}),
		"a system message": add(rules),
		"a user's message": add(events.Message{
			ID: "hello", Author: "Guest", Text: "Is <b>天空</b> blue?\n\u0085🙂", Pinned: true,
			Time: events.Time{Time: time.Date(2026, 1, 2, 15, 4, 5, 0, time.UTC)}, Metadata: []byte(`{"ticket":9007199254740993}`),
		}),
		"tool traffic in a batch": do(events.Command{Type: events.CommandBatch, Messages: []events.Message{
			{ID: "call", Role: events.RoleAssistant, ToolCalls: []events.ToolCall{{ID: "c1", Name: "weather", Arguments: []byte(`{"city":"Oslo"}`)}}},
			{ID: "result", Role: events.RoleTool, Text: "No such station.", ToolCallID: "c1", Name: "weather", IsError: true},
		}}),
		"a provider's own message": add(events.Message{
			ID: "own", Format: events.FormatOpenAI, Raw: []byte(`{"role":"assistant","content":[{"type":"text","text":"It is."}]}`),
		}),
		"the same message again":        add(rules),
		"other content under a used id": add(events.Message{ID: "rules", Text: "Be long."}),
		"the context for OpenAI": func() (any, error) {
			return c.ContextAs(ctx, record, events.Query{Format: events.FormatOpenAI, MaxTokens: 500, Q: "blue", Through: "own"})
		},
		"a budget that is too small": func() (any, error) { return c.Context(ctx, record, events.Query{MaxTokens: 1}) },
		"recall":                     func() (any, error) { return c.Recall(ctx, record, "hello") },
		"search": func() (any, error) {
			found, err := c.Search(ctx, record, "station & more", 1)
			return events.Messages{Messages: found}, err
		},
		"unpin":      do(events.Command{Type: events.CommandUnpin, Target: "hello"}),
		"pin":        do(events.Command{Type: events.CommandPin, Target: "own"}),
		"restore":    do(events.Command{Type: events.CommandRestore, Target: "hello"}),
		"remove":     do(events.Command{Type: events.CommandRemove, Target: "own"}),
		"messages":   func() (any, error) { return c.Messages(ctx, record, events.Query{After: 2}) },
		"the record": describe,
		"an answer to no question": do(events.Command{
			Type: events.CommandAnswer, Elicitation: "q1", Action: events.ActionAccept, Value: []byte("false"),
			Message: events.Message{ToolContext: map[string]any{"token": "t"}},
		}),
		"a preset, and options that win over it": do(events.Command{Type: events.CommandConfigure, Options: &events.Options{
			Preset: events.PresetThrifty, MaxTokens: new(30000), Cache: &events.CacheOptions{Read: new(0.5)}, System: new("Be kind."),
		}}),
		"rewind":                               do(events.Command{Type: events.CommandRewind, Target: "call"}),
		"a rewound message":                    func() (any, error) { return c.Recall(ctx, record, "result") },
		"the context after a rewind":           func() (any, error) { return c.Context(ctx, record, events.Query{}) },
		"the outline after a rewind":           func() (any, error) { return c.Outline(ctx, record, events.Query{After: 2}) },
		"a retry of a message that had no run": do(events.Command{Type: events.CommandRetry, Target: "hello"}),
		"cancel":                               do(events.Command{Type: events.CommandCancel}),
		"delete":                               do(events.Command{Type: events.CommandDelete}),
	}
}

func tree(data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	must(0, decoder.Decode(&value))
	return value
}

// has says whether got is want, but for further keys in its objects.
func has(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for key := range want {
			value, present := object[key]
			ok = ok && present && has(value, want[key])
		}
		return ok
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(list, want, has)
	}
	return got == want
}

func TestGoClientPassesTheExamples(t *testing.T) {
	t.Parallel()
	var examples struct {
		Steps []struct {
			Name, Read, Error      string
			Command, Query, Answer json.RawMessage
			Events                 []json.RawMessage
		}
	}
	must(0, json.Unmarshal(must(os.ReadFile("examples.json")), &examples))
	n := gatewaytest.Pipeline(t, app.Config{}, ingest.Role, topicworker.Role, archiveworker.Role)
	conn := servers.Connect(t, n.Config.NATS)
	commands, reads := must(conn.SubscribeSync(n.Bus.In(record))), must(conn.SubscribeSync(n.Bus.Read(record, "*")))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	calls := goCalls(ctx, must(client.New(conn, client.Config{})))
	valid := func(p place, data []byte) {
		t.Helper()
		if err := p.Validate(data); err != nil {
			t.Errorf("%s: %v", data, err)
		}
	}
	payload := func(channel, message string) place {
		return asyncAPI.At("channels", channel, "messages", message, "payload")
	}

	for _, step := range examples.Steps {
		result, err := calls[step.Name]()
		sub, subject, want, schema := commands, n.Bus.In(record), step.Command, payload("commands", "command")
		if step.Read != "" {
			sub, subject, want, schema = reads, n.Bus.Read(record, step.Read), step.Query, payload("reads", "query")
		}
		valid(schema, want)
		sent := must(sub.NextMsgWithContext(ctx))
		if diff := cmp.Diff(tree(want), tree(sent.Data)); diff != "" || sent.Subject != subject {
			t.Errorf("%s: sent to %s, -example +client:\n%s", step.Name, sent.Subject, diff)
		}

		failure, _ := errors.AsType[*events.Error](err)
		switch data := must(events.Marshal(result)); {
		case err != nil || step.Error != "":
			if failure == nil || failure.Code != step.Error {
				t.Fatalf("%s: got the error %v, want %q", step.Name, err, step.Error)
			}
		case step.Read != "":
			if valid(payload("answers", step.Read), data); !has(tree(data), tree(step.Answer)) {
				t.Errorf("%s: got %s, want %s", step.Name, data, step.Answer)
			}
		default:
			missing := step.Events
			for _, e := range result.([]events.Event) {
				one := must(events.Marshal(e))
				if valid(gatewaytest.Event(e.Type), one); len(missing) > 0 && has(tree(one), tree(missing[0])) {
					missing = missing[1:]
				}
			}
			if len(missing) > 0 {
				t.Errorf("%s: %s lacks %s", step.Name, data, missing[0])
			}
		}
	}
	answer := must(conn.RequestWithContext(ctx, asyncAPI.At("channels", "status", "address").Strings()[0], nil))
	valid(payload("workers", "worker"), answer.Data)
}

// No client has a method for the proxy's command, so its example is not in examples.json.
func TestExchangeExampleGivesEventsAndUsageAsDescribed(t *testing.T) {
	t.Parallel()
	described := asyncAPI.At("channels", "commands", "messages", "command")
	example := must(json.Marshal(described.At("examples", "1", "payload").Value()))
	if err := described.At("payload").Validate(example); err != nil {
		t.Errorf("%s: %v", example, err)
	}
	n := gatewaytest.Pipeline(t, app.Config{}, ingest.Role, topicworker.Role, archiveworker.Role)
	c := must(client.New(servers.Connect(t, n.Config.NATS), client.Config{}))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()

	command := must(events.ParseCommand(example))
	var told events.Exchanged
	for _, e := range must(c.Do(ctx, record, command)) {
		if err := gatewaytest.Event(e.Type).Validate(must(events.Marshal(e))); err != nil {
			t.Errorf("%s: %v", e.Type, err)
		}
		if e.Type == events.ExchangeRecorded {
			told = must(events.DataOf[events.Exchanged](e))
		}
	}
	if diff := cmp.Diff(events.Exchanged{Added: 2, Usage: command.Exchange.Usage}, told); diff != "" {
		t.Errorf("the event, -want +got:\n%s", diff)
	}
	read := must(c.Record(ctx, record))
	if err := schemas.At("Record").Validate(must(events.Marshal(read))); err != nil || !cmp.Equal(read.Usage.Proxy, told.Usage) {
		t.Errorf("the record's usage is %+v: %v", read.Usage.Proxy, err)
	}
}
