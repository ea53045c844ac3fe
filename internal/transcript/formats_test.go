package transcript_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/echo/echo/internal/transcript"
)

// claudeCode returns a line of a session's log.
func claudeCode(kind, id, parent, rest string) string {
	return fmt.Sprintf(`{"type":%q,"uuid":%q,"parentUuid":%s,"sessionId":"s",%s}`+"\n", kind, id, parent, rest)
}

func codex(kind, payload string) string {
	return fmt.Sprintf(`{"timestamp":"2026-01-02T15:04:05.000Z","type":%q,"payload":%s}`+"\n", kind, payload)
}

func codexText(role, text string) string {
	return fmt.Sprintf(`{"type":"message","role":%q,"content":[{"type":"input_text","text":%q}]}`, role, text)
}

var otherFiles = []fileCase{
	{"the items of one reply, each by itself", `[{"role":"user","content":"Hi"},
{"type":"reasoning","id":"rs_1","summary":[]},
{"type":"function_call","call_id":"a","name":"f","arguments":"{}"},
{"type":"function_call_output","call_id":"a","output":"1"},
{"type":"message","role":"assistant","content":[{"type":"output_text","text":"One."}]}]`,
		[]string{"r 1 openai user:Hi", "r 2 responses assistant: call(a f {})", "r 4 responses tool:1 for(a )", "r 5 responses assistant:One."}},
	{"chatgpt's markers", `{"current_node":"a","mapping":{"a":{"message":{"author":{"role":"assistant"},"content":{"parts":[
"\ue203Go to \ue200entity\ue202[\"city\",\"Kiel\",0]\ue201.\ue204 \ue200cite\ue202turn0search1\ue201 See \ue200url\ue202the map\ue202turn0search2\ue201."]}}}}}`,
		[]string{"r 1  assistant:Go to Kiel. See the map."}},
	{"claude.ai", `[{"uuid":"c","name":"Ferry","chat_messages":[
{"uuid":"1","sender":"human","text":"When?","content":[],"attachments":[{"extracted_content":"At nine."}],"parent_message_uuid":"root"},
{"uuid":"2","sender":"assistant","text":"before the retry","parent_message_uuid":"1"},
{"uuid":"3","sender":"assistant","text":"not supported","parent_message_uuid":"1","content":[{"type":"thinking","thinking":"hm"},{"type":"tool_use","name":"f","input":{}},{"type":"tool_result","name":"f","content":[{"type":"text","text":"9"}]},{"type":"text","text":"Nine."}]}]},
{"uuid":"d","chat_messages":[{"sender":"human","text":"a"},{"sender":"assistant","text":"b"}]}]`, []string{
		"c 2  user:When?\nAt nine.", "c 4  assistant: call( f {})", "c 4  tool:9 for( f)", "c 4  assistant:Nine.", "d 5  user:a", "d 5  assistant:b",
	}},
	{"claude code", `{"type":"a-new-kind","sessionId":"s"}` + "\n" +
		claudeCode("user", "1", "null", `"message":{"content":"Read both"}`) +
		claudeCode("assistant", "2", `"1"`, `"message":{"id":"m","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]}`) +
		claudeCode("user", "3", `"2"`, `"message":{"content":[{"type":"tool_result","tool_use_id":"a","content":"A"}]}`) +
		claudeCode("assistant", "4", `"2"`, `"message":{"id":"m","content":[{"type":"tool_use","id":"b","name":"f","input":{}}]}`) +
		claudeCode("user", "side", "null", `"isSidechain":true,"agentId":"x","message":{"content":"Look"}`) +
		claudeCode("user", "5", `"4"`, `"message":{"content":[{"type":"tool_result","tool_use_id":"b","content":"B"}]}`) +
		claudeCode("user", "6", `"5"`, `"message":{"content":"taken back"}`) +
		claudeCode("attachment", "7", `"5"`, `"attachment":{"type":"queued_command","prompt":"Hurry"}`) +
		claudeCode("assistant", "8", `"7"`, `"isApiErrorMessage":true,"message":{"content":"API Error"}`) +
		claudeCode("system", "9", "null", `"subtype":"compact_boundary"`) +
		claudeCode("user", "10", `"9"`, `"message":{"content":"So far"}`), []string{
		"s 2 anthropic user:Read both", "s 3 anthropic assistant: call(a f {}) call(b f {})", "s 4 anthropic tool:A for(a )", "s 7 anthropic tool:B for(b )",
		"s 9 anthropic user:Hurry", "s-agent-x 6 anthropic user:Look", "s-2 12 anthropic user:So far",
	}},
	{"codex", codex("session_meta", `{"id":"s","base_instructions":{"text":"Code"}}`) +
		codex("event_msg", `{"type":"user_message","message":"Hi"}`) +
		codex("response_item", codexText("user", "Hi")) +
		codex("response_item", `{"type":"reasoning","summary":[],"content":null}`) +
		codex("response_item", `{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}`) +
		codex("response_item", `{"type":"function_call_output","call_id":"a","output":"1"}`) +
		codex("response_item", codexText("user", "taken back")) +
		codex("event_msg", `{"type":"thread_rolled_back","num_turns":1}`) +
		codex("compacted", `{"message":"So far","replacement_history":[`+codexText("developer", "Code")+","+codexText("user", "So far")+"]}"), []string{
		"s 1 responses system:Code", "s 3 responses user:Hi", "s 4 responses assistant: call(a f {})", "s 6 responses tool:1 for(a )",
		"s-2 9 responses system:Code", "s-2 9 responses user:So far",
	}},
	{"codex, with texts in events alone", codex("event_msg", `{"type":"user_message","message":"Hi"}`) + codex("event_msg", `{"type":"agent_message","message":"Yes"}`),
		[]string{"r 1 responses user:Hi", "r 2 responses assistant:Yes"}},
	{"the AI SDK's UI messages", `{"id":"c","messages":[{"id":"u","role":"user","parts":[{"type":"text","text":"Hi"},{"type":"file","mediaType":"image/png","url":"x"}]},
{"id":"a","role":"assistant","parts":[{"type":"step-start"},{"type":"reasoning","text":"hm"},{"type":"tool-f","toolCallId":"1","state":"output-available","input":{},"output":{"k": 1}},{"type":"dynamic-tool","toolName":"g","toolCallId":"2","state":"output-error","input":{},"errorText":"no"},{"type":"step-start"},{"type":"text","text":"One."}]}]}`, []string{
		"c 1  user:Hi\n[image]", "c 2  assistant: call(1 f {}) call(2 g {})", `c 2  tool:{"k":1} for(1 f)`, "c 2  tool:no for(2 g) failed", "c 2  assistant:One.",
	}},
	{"the AI SDK's model messages", `[{"role":"user","content":"Hi"},
{"role":"assistant","content":[{"type":"tool-call","toolCallId":"1","toolName":"f","input":{}}]},
{"role":"tool","content":[{"type":"tool-result","toolCallId":"1","toolName":"f","output":{"type":"json","value":[1]}}]},
{"role":"assistant","content":"x","parts":[{"type":"tool-invocation","toolInvocation":{"toolCallId":"2","toolName":"f","args":{},"result":"old"}},{"type":"text","text":"x"}]}]`, []string{
		"r 1 openai user:Hi", "r 2  assistant: call(1 f {})", "r 3  tool:[1] for(1 f)", "r 4  assistant: call(2 f {})", "r 4  tool:old for(2 f)", "r 4  assistant:x",
	}},
	{"langchain's three ways", `[{"type":"human","data":{"content":[{"type":"text","text":"Hi"},{"type":"image_url","image_url":{"url":"x"}}]}},
{"lc":1,"type":"constructor","id":["langchain","schema","messages","AIMessage"],"kwargs":{"content":[{"type":"tool_use","id":"1","name":"f","input":{}}],"tool_calls":[{"name":"f","args":{},"id":"1"}]}},
{"type":"tool","content":"no","tool_call_id":"1","name":"f","status":"error"}]`,
		[]string{"r 1  user:Hi\n[image]", "r 2  assistant: call(1 f {})", "r 3  tool:no for(1 f) failed"}},
	{"a table", "role,text\nuser,\"Hi, you\"\nassistant,\"Say \"\"yes\"\"\"\n", []string{"r 2  user:Hi, you", `r 3  assistant:Say "yes"`}},
	{"a table of several conversations", "Conversation ID;Sender;Message;Rating\n1;Customer;a;\n;;;\n2;Bot;b;5\n1;Ann;c;\n",
		[]string{"1 2  user:a", "2 4  assistant:b", "1 5  user:c"}},
	{"a line that only begins like a header", "text\nme later, please", []string{"r 1  user:text", "r 2  user:me later, please"}},
}

func TestTablesAsSpreadsheetsSaveThem(t *testing.T) {
	t.Parallel()
	want := export(t, read(t, `{"role":"user","text":"a\nb","time":"2026-01-02T15:04:00Z","metadata":{"Mood":"ok"}}`))
	for _, file := range []string{
		"role,text,time,Mood\nuser,\"a\nb\",2026-01-02 15:04,ok",
		"date,time,role,text,Mood\n2026-01-02,15:04,user,\"a\nb\",ok",
		"sep=;\r\nChats of January;;\r\n;;\r\n Role ;TEXT;Created At;Mood;\r\nUser;\"a\r\nb\";02.01.2026 15:04;ok;\r\n;;;;\r\n",
		"\tRole\tContent\tTimestamp\tMood\r0\thuman\t\"a\rb\"\t1767366240000\tok\r",
	} {
		items, err := readAll(strings.NewReader(file), transcript.Options{Record: "r", Format: "csv"})
		if got := export(t, items); err != nil || got != want {
			t.Errorf("%q: %v\n got %swant %s", file, err, got, want)
		}
	}
}

func TestTimesAndIDsAsDatabasesWriteThem(t *testing.T) {
	t.Parallel()
	want := time.Date(2026, 1, 2, 15, 4, 5, 0, time.UTC)
	for _, written := range []string{
		`"2026-01-02 15:04:05+00:00"`, `"2026-01-02 16:04:05+01"`, `"2026-01-02T15:04:05"`, `"2026-01-02 15:04:05.000 UTC"`, `"2026/01/02 3:04:05 pm"`,
		`"2026-01-02T10:04:05-0500"`, `1767366245`, `1767366245000`, `"1767366245000"`, `1767366245000000`,
	} {
		if m := read(t, `{"id":1,"text":"a","time":`+written+"}")[0].Message; !m.Time.Equal(want) || m.ID != "1" {
			t.Errorf("%s: got the time %v and the id %q", written, m.Time, m.ID)
		}
	}
}

func TestUnknownShapesAreRefusedByName(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{
		`{"instruction":"a","input":"","output":"b"}`:                       "[instruction input output]",
		`{"type":"user","text":"a"}`:                                        "[type text]",
		`{"type":"message","user":"U1","text":"a","ts":"1"}`:                `"ts"`,
		`{"id":"f","rating":"up","content":"{}"}`:                           "[id rating content]",
		`{"messages":[{"role":"user","text":"a"}]}`:                         "[role text]",
		`{"sessionId":"s","messages":[{"type":"user","content":"a"}]}`:      "[type content]",
		`{"sessionId":"s","type":"user","message":"a"}`:                     "[sessionId type message]",
		`{"kind":"request","parts":[{"part_kind":"user","content":"a"}]}`:   "[kind parts]",
		`{"role":"user","parts":[{"type":"hologram"}]}`:                     `"hologram"`,
		`{"conversations":[{"uuid":"c","messages":[{"role":"user"}]}]}`:     "[uuid messages]",
		`{"messages":[{"type":"ai","content":"a"},{"type":"remove"}]}`:      `"remove"`,
		"<!DOCTYPE html>\n<p>Hi":                                            "a web page",
		"**User:** Hi\n**Assistant:** Hello":                                "names its speakers",
		`{"id":"1","title":"T","chat":{"messages":[{"role":"assistant"}]}}`: "[id title chat]",
	} {
		items, err := readAll(strings.NewReader(file), transcript.Options{})
		if text := fmt.Sprint(err); len(items) > 0 || !strings.Contains(text, want) || !strings.Contains(text, "chatgpt, claude, claude-code") {
			t.Errorf("%s: got %d messages and %v, want %s and the known formats", file, len(items), err, want)
		}
	}
}

func TestAConversationThatCannotBeReadIsNamedAndSkipped(t *testing.T) {
	t.Parallel()
	good := func(id string) string {
		return `{"id":"` + id + `","current_node":"a","mapping":{"a":{"message":{"author":{"role":"user"},"content":{"parts":["Hi"]}}}}}`
	}
	var got []string
	r := transcript.NewReader(strings.NewReader("["+good("a")+",\n"+`{"id":"b","title":"B","create_time":1},`+"\n{},"+good("c")+"]"), transcript.Options{})
	for item, err := r.Next(); !errors.Is(err, io.EOF); item, err = r.Next() {
		if skipped, ok := errors.AsType[*transcript.Skipped](err); ok {
			item.Record = "skipped " + skipped.Record
		} else if err != nil {
			t.Fatal(err)
		}
		got = append(got, item.Record)
	}
	if fmt.Sprint(got) != "[a skipped b skipped transcript c]" {
		t.Error(got)
	}
}

func TestALogOutlastsAScreenshotAndAnUnfinishedLine(t *testing.T) {
	t.Parallel()
	image := `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + strings.Repeat("A", 2<<20) + `"}}`
	log := claudeCode("user", "1", "null", `"message":{"content":[{"type":"text","text":"See"},`+image+"]}") +
		`{"type":"custom-title","sessionId":"s","customTitle":"A bug"}` + "\n" + `{"type":"assistant","uuid":"2","mess`
	items, err := readAll(strings.NewReader(log), transcript.Options{})
	if len(items) != 1 || items[0].Message.Text != "See\n[image]" || items[0].Title != "A bug" || !strings.Contains(fmt.Sprint(err), "line 3") {
		t.Errorf("got %.300v and %v", items, err)
	}
}
