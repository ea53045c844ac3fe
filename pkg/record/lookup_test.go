package record_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/record"
)

func lookUp(rec *record.Record, name, arguments string) record.Message {
	return must(rec.Lookup(ctx, events.ToolCall{ID: "c", Name: name, Arguments: []byte(arguments)}))
}

func TestTheToolsNeverChangeAndCountInTheBudget(t *testing.T) {
	rec := open(record.Config{Options: record.Options{Topic: "none"}})
	offered := map[string]string{}
	var bodies []providertest.Body
	for i := range 30 {
		for _, format := range append([]string{events.FormatEcho}, providertest.Formats...) {
			body := must(rec.ContextAs(ctx, events.Query{Format: format, Tools: true, MaxTokens: 250}))
			tools := gjson.GetBytes(body, "tools").Raw
			if i == 0 {
				offered[format] = tools
			}
			if tools != offered[format] || !strings.Contains(tools, events.ToolRecall) || gjson.GetBytes(body, "tokens").Int() > 250 {
				t.Fatalf("after %d messages: %s", i, body)
			}
			if i == 1 && format != events.FormatEcho {
				bodies = append(bodies, providertest.Body{Format: format, JSON: body})
			}
		}
		say(rec, fmt.Sprint("The sky is blue, for the time number ", i))
	}
	with, without := must(rec.Context(ctx, events.Query{Tools: true})), must(rec.Context(ctx, events.Query{}))
	if added := with.Tokens - without.Tokens; added < 80 || added > 130 || without.Tools != nil {
		t.Errorf("the tools add %d tokens; without them a context has %v", added, without.Tools)
	}
	for i, problem := range providertest.SDKProblems(t, bodies) {
		if problem != "" {
			t.Errorf("%s: %s", bodies[i].JSON, problem)
		}
	}
}

func TestRecallGivesTheTextAndTheArgumentsPieceByPiece(t *testing.T) {
	rec := open(record.Config{})
	text := strings.Repeat("Größe 天空 4711. ", 3000)
	must(rec.Add(ctx, record.Message{ID: "m1", Role: events.RoleAssistant, Text: text, ToolCalls: []events.ToolCall{
		{Name: "write", Arguments: []byte(`"{\"path\":\"a.go\"}"`)},
	}}))
	note := regexp.MustCompile(`\n\[\d+ more characters; to read on, recall (.*) from offset (\d+)\]$`)
	whole, pieces := "", 0
	for arguments := `{"archive_id":"m1"}`; arguments != ""; pieces++ {
		piece := lookUp(rec, events.ToolRecall, arguments).Text
		whole, arguments = whole+note.ReplaceAllString(piece, ""), ""
		if next := note.FindStringSubmatch(piece); next != nil {
			arguments = fmt.Sprintf(`{"archive_id":%q,"offset":%q}`, next[1], next[2])
		}
	}
	if pieces < 2 || whole != text+"\n"+`Called write with {"path":"a.go"}` {
		t.Errorf("%d pieces, which end in %s", pieces, whole[max(0, len(whole)-200):])
	}
}

func TestAModelIsToldOfItsMistakes(t *testing.T) {
	rec := open(record.Config{})
	must(rec.Add(ctx, record.Message{ID: "m1", Text: "The sky is blue."}))
	for _, c := range [][3]string{
		{events.ToolRecall, `{"archive_id":"m2"}`, `no archive or message "m2"`},
		{events.ToolRecall, `{"archive_id":"m1","offset":99}`, "has 16 characters"},
		{events.ToolRecall, `{oops`, `such as {"archive_id"`},
		{events.ToolSearch, ``, `such as {"query"`},
		{events.ToolSearch, `{"query":" "}`, `such as {"query"`},
		{"echo_find", `{}`, `no tool "echo_find"`},
	} {
		result := lookUp(rec, c[0], c[1])
		if !result.IsError || result.ToolCallID != "c" || !strings.Contains(result.Text, c[2]) {
			t.Errorf("%s(%s): %+v", c[0], c[1], result)
		}
		must(rec.Add(ctx, result))
	}
	if _, err := rec.Lookup(ctx, `{"type":"text","text":"Hello"}`); err == nil {
		t.Error("a block of text passes for a call")
	}
}

func TestSearchPassesOverRewoundMessagesAndEarlierLookups(t *testing.T) {
	rec := open(record.Config{Options: record.Options{Topic: "none"}}, "My old booking code for the ferry to Oslo is QX7.")
	for i := range 20 {
		must(rec.Add(ctx, record.Message{ID: fmt.Sprint("m", i), Text: "Booking code ZZ9."}))
	}
	must(rec.Do(ctx, events.Command{Type: events.CommandRewind, Target: "m0"}))
	for range 2 {
		result := lookUp(rec, events.ToolSearch, `{"query":"booking code"}`)
		if strings.Count(result.Text, "QX7") != 1 || strings.Contains(result.Text, "ZZ9") {
			t.Fatal(result.Text)
		}
		must(rec.Add(ctx, result))
	}
	if result := lookUp(rec, events.ToolRecall, `{"archive_id":"m3"}`); !result.IsError {
		t.Errorf("a rewound message is recalled: %s", result.Text)
	}
}

func TestRemovingAMessageRemovesTheLookupsThatRepeatIt(t *testing.T) {
	for _, preset := range []string{events.PresetClassic, events.PresetThrifty} {
		rec := open(record.Config{Options: record.Options{Preset: preset, Topic: "none", Capacity: new(2)}})
		must(rec.Add(ctx, record.Message{ID: "secret", Text: strings.Repeat("My diagnosis is Zyxquitis. ", 40)}))
		say(rec, "The ferry to Oslo leaves at nine.", "Thank you.", "Anything else?")
		archiveID := must(rec.Messages(ctx))[0].ArchiveID
		for i, c := range [][2]string{
			{events.ToolRecall, `{"archive_id":"(Archived ` + archiveID + `)"}`},
			{events.ToolRecall, `{"archive_id":"secret","offset":30}`},
			{events.ToolSearch, `{"query":"diagnosis"}`},
			{events.ToolSearch, `{"query":"Oslo"}`},
		} {
			call := events.ToolCall{ID: fmt.Sprint("c", i), Name: c[0], Arguments: []byte(c[1])}
			must(rec.Add(ctx, record.Message{Role: events.RoleAssistant, ToolCalls: []events.ToolCall{call}}))
			result := must(rec.Lookup(ctx, call)).Text
			if i < 3 && !strings.Contains(result, "Zyxquitis") {
				t.Fatalf("%s gives %s", c, result)
			}
			if i == 3 { // a neighbour may be among the matches
				result, _, _ = strings.Cut(result, "\n")
			}
			raw := must(events.Marshal(map[string]string{"role": "tool", "tool_call_id": call.ID, "content": result}))
			must(rec.Add(ctx, record.Message{Format: events.FormatOpenAI, Raw: raw}))
		}
		must(rec.Do(ctx, events.Command{Type: events.CommandRemove, Target: "secret"}))
		left := must(rec.Messages(ctx))
		if all := fmt.Sprint(left, must(rec.Describe(ctx))); len(left) != 5 || strings.Contains(all, "Zyxquitis") {
			t.Errorf("%s: %d messages are left: %s", preset, len(left), all)
		}
	}
}
