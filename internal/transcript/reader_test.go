package transcript_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

func readAll(in io.Reader, o transcript.Options) ([]transcript.Item, error) {
	var items []transcript.Item
	for r := transcript.NewReader(in, o); ; {
		item, err := r.Next()
		if errors.Is(err, io.EOF) {
			return items, nil
		} else if err != nil {
			return items, err
		}
		items = append(items, item)
	}
}

func read(t testing.TB, file string) []transcript.Item {
	t.Helper()
	items, err := readAll(strings.NewReader(file), transcript.Options{Record: "r"})
	if err != nil {
		t.Fatalf("%.200s: %v", file, err)
	}
	return items
}

// export writes items, which also hides their lines.
func export(t testing.TB, items []transcript.Item) string {
	t.Helper()
	var out bytes.Buffer
	for _, item := range items {
		if err := transcript.NewWriter(&out).Write(events.Record{Record: item.Record}, events.Stored{Message: item.Message}); err != nil {
			t.Fatal(err)
		}
	}
	return out.String()
}

// Each line of want is the record, the line, the raw's format and the message.
type fileCase struct {
	name, file string
	want       []string
}

var files = append([]fileCase{
	{"a Responses request", `{"model":"m","instructions":"Be brief","input":[{"role":"user","content":[{"type":"input_text","text":"Hi"}]},
		{"type":"reasoning","id":"rs_1","summary":[]},{"type":"function_call","call_id":"a","name":"f","arguments":"{}"},
		{"type":"function_call_output","call_id":"a","output":"1"}]}
		{"model":"m","input":"Hello"}`, []string{
		"r 1 responses system:Be brief", "r 1 responses user:Hi", "r 2 responses assistant: call(a f {})", "r 3 responses tool:1 for(a )", "r-2 4 responses user:Hello",
	}},
	{"Responses items", `{"role":"user","content":[{"type":"input_text","text":"Hi"}]}
		{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}`, []string{"r 1 responses user:Hi", "r 2 responses assistant: call(a f {})"}},
	{"text", "Hi\n\n  你好 \nHi", []string{"r 1  user:Hi", "r 3  user:你好", "r 4  user:Hi"}},
	{"echo", `{"text":"a","role":"user","time":5,"pinned":true,"metadata":{"k":1}}
{"record":"x","id":"m1","role":"assistant","text":"b"}`, []string{"r 1  user:a", "x 2  assistant:b"}},
	{"openai, one a line", `{"messages":[{"role":"user","content":"a"}]}
{"messages":[{"role":"user","content":"a"}]}`, []string{"r 1 openai user:a", "r-2 2 openai user:a"}},
	{"openai, bare messages", `[{"role":"user","content":"a"},
{"role":"assistant","content":"b"}]`, []string{"r 1 openai user:a", "r 2 openai assistant:b"}},
	{"lists of messages", `[[{"role":"user","content":"a"}],[{"role":"user","content":"b"}]]`, []string{"r 1 openai user:a", "r-2 1 openai user:b"}},
	{"anthropic", `{"messages":[
{"role":"user","content":"a"}],
"system":"s"}`, []string{"r 3 anthropic system:s", "r 2 anthropic user:a"}},
	{"anthropic by its model", `{"model":"claude-x","messages":[{"role":"user","content":"a"}]}`, []string{"r 1 anthropic user:a"}},
	{"gemini", `[{"system_instruction":{"role":"user","parts":[{"text":"s"}]},"contents":[{"role":"model","parts":[{"text":"a"}]}]}]`,
		[]string{"r 1 gemini system:s", "r 1 gemini assistant:a"}},
	{"sharegpt", `[{"id":"c","system":"s","conversations":[{"from":"human","value":"a"},{"from":"gpt","value":""},
{"from":"function_call","value":"{\"name\":\"f\",\"arguments\":{}}"},{"from":"observation","value":"1"}]},
{"id":"c","conversations":[{"from":"gpt","value":"b"}]}]`, []string{
		"c 1  system:s", "c 1  user:a", "c 2  assistant: call(call_2_0 f {})", "c 2  tool:1 for(call_2_0 f)", "c-2 3  assistant:b",
	}},
	{"chatgpt", `[{"id":"c","current_node":"5","mapping":{"0":{"message":null},
"5":{"parent":"4","message":{"author":{"role":"tool"},"content":{"text":"shown"}}},
"old":{"parent":"0","message":{"author":{"role":"user"},"content":{"parts":["before the edit"]}}},
"1":{"parent":"0","message":{"author":{"role":"user"},"create_time":1.5,"content":{"parts":["draw"]}}},
"2":{"parent":"1","message":{"author":{"role":"assistant"},"content":{"parts":[""]}}},
"3":{"parent":"2","message":{"id":"n3","author":{"role":"assistant"},"recipient":"paint","content":{"text":"cat"}}},
"4":{"parent":"3","message":{"author":{"role":"tool"},"content":{"parts":[{"content_type":"image_asset_pointer"}]}}}}}]`,
		[]string{"c 4  user:draw", `c 6  assistant: call(n3 paint "cat")`, "c 7  tool:[image]\nshown for(n3 paint)"}},
	{"empty", " \n", nil},
}, otherFiles...)

func TestRead(t *testing.T) {
	t.Parallel()
	for _, tc := range files {
		var got []string
		items := read(t, tc.file)
		for _, item := range items {
			got = append(got, fmt.Sprint(item.Record, " ", item.Line, " ", item.Message.Format, " ", providertest.Describe(item.Message)))
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s (-want +got)\n%s", tc.name, diff)
		}
		if diff := cmp.Diff(export(t, items), export(t, read(t, export(t, items)))); diff != "" {
			t.Errorf("%s, exported and read again:\n%s", tc.name, diff)
		}
	}
}

func TestReadFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		}
	}
	for name, change := range map[string]func(string) string{
		"byte-order mark": func(s string) string { return "\ufeff" + s },
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE":        utf16(unicode.BigEndian),
		"gzip":            zipped,
		"CRLF":            strings.NewReplacer("\n", "\r\n").Replace,
		"blank lines":     func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", "\n \t\n") + "\n\n" },
		"spaces":          strings.NewReplacer(`{"role":`, `{ "role" : `).Replace,
		"role case": strings.NewReplacer(`:"user"`, `:"User"`, `"assistant"`, `"ASSISTANT"`, `:"model"`, `:"Model"`,
			`"human"`, `"Human"`, `"gpt"`, `"GPT"`, `"tool"`, `"Tool"`).Replace,
	} {
		for _, tc := range files {
			items, err := readAll(iotest.OneByteReader(strings.NewReader(change(tc.file))), transcript.Options{Record: "r"})
			if diff := cmp.Diff(export(t, read(t, tc.file)), export(t, items)); diff != "" || err != nil {
				t.Errorf("%s with %s: %v\n%s", tc.name, name, err, diff)
			}
		}
	}
}

func zipped(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func TestADamagedGzipFileIsAnError(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"Hello\nthere\n", `{"text":"Hello"}` + "\n" + `{"text":"there"}`} {
		whole := zipped(text)
		for size := 2; size < len(whole); size++ {
			if _, err := readAll(strings.NewReader(whole[:size]), transcript.Options{}); err == nil || !strings.Contains(err.Error(), "gzip") {
				t.Errorf("%q, cut to %d of %d bytes: %v", text, size, len(whole), err)
			}
		}
	}
}

func TestMadeUpIDs(t *testing.T) {
	t.Parallel()
	ids := func(file string) (ids []string) {
		for _, item := range read(t, file) {
			ids = append(ids, item.Message.ID)
		}
		return ids
	}
	short, grown, other := ids("Hi\nyes\nyes"), ids("Hi\nyes\nyes\nbye"), ids("Hello\nyes\nyes")
	if !slices.Equal(short, grown[:3]) {
		t.Errorf("a file that grew changed its ids: %v, then %v", short, grown)
	}
	if all := slices.Compact(slices.Sorted(slices.Values(append(grown, other...)))); len(all) != 7 {
		t.Errorf("want 7 distinct ids, got %v", all)
	}
	if a, b := ids(`{"role":"user","content":"é"}`), ids(`{"content":"\u00e9","role":"user"}`); a[0] != b[0] {
		t.Errorf("one message, written in two ways, has the ids %s and %s", a[0], b[0])
	}
	// A change here would make every earlier import happen again.
	if want := "m351c993bb0017e0878d9"; short[0] != want {
		t.Errorf("got the id %s, want %s", short[0], want)
	}
}

func TestRecordsAreDistinctAndValid(t *testing.T) {
	t.Parallel()
	file, names := "", []string{"", "r-2", "", "a b", "a.b", "a b", strings.Repeat("x", 128), strings.Repeat("x", 128), "会话"}
	for _, name := range names {
		file += fmt.Sprintf(`{"id":%q,"conversations":[{"from":"human","value":"a"}]}`, name)
	}
	records := map[string]bool{}
	for _, item := range read(t, file) {
		records[item.Record] = true
		if err := events.CheckID("record", item.Record); err != nil {
			t.Error(err)
		}
	}
	if len(records) != len(names) {
		t.Errorf("%d conversations went into %v", len(names), records)
	}
}

var brokenFiles = []struct{ format, file, want string }{
	{"", "{\"text\":\"a\"}\n{\"text\":\"b\n{\"text\":\"c\"}", `line 2: invalid character '\n' in string`},
	{"", "{\"text\":\"a\"\n{\"text\":\"c\"}", "line 2: invalid character '{' after object key:value pair, in the value that starts on line 1"},
	{"", `{'text':'a'}`, "line 1: invalid character"},
	{"", "{\"text\":\"a\"}\nHello", "line 2: want a JSON object but found 'H'"},
	{"", "My export\n{\"text\":\"a\"}", "line 2: this looks like JSON"},
	{"", `"text":"a"}`, "line 1: this looks like JSON"},
	{"", "[10:00] Hi", "give the format text"},
	{"", "[{\"text\":\"a\"},\n", "line 2: the file ends inside the list that starts on line 1"},
	{"", `[{"text":"a"} {"text":"a"}]`, "want , or ]"},
	{"", `[{"text":"a"},]`, "found ']'"},
	{"", "\n\n{\"text\":\"a\",\"rol\":1}", `unknown_field: line 3: unknown field "rol"`},
	{"", `{"record":"a.b","text":"a"}`, `line 1: record "a.b"`},
	{"", `{"type":"delete"}`, "holds messages only"},
	{"", "a\ncaf\xe9", "line 2: the file is not UTF-8"},
	{"", "{\"text\":\n\"caf\xe9\"}", "line 2: the file is not UTF-8"},
	{"", "H\x00i\x00", "line 1: a NUL byte"},
	{"", "{\"messages\":[\n{\"role\":\"user\",\"content\":\"a\"},\n{\"role\":\"robot\"}]}", `line 3: openai message: role "robot"`},
	{"", `{"messages":["a"]}`, "messages: want a list of objects"},
	{"", "{\"conversations\":[\n{\"from\":\"robot\",\"value\":\"a\"}]}", `line 2: from "robot"`},
	{"", `{"conversations":[{"from":"function_call","value":"f("}]}`, "function_call: want JSON"},
	{"", `{"current_node":"a","mapping":{"a":{"parent":"a"}}}`, "its own ancestor"},
	{"", `{"current_node":"b","mapping":{"a":{}}}`, `no node "b"`},
	{"", `{"mapping":{"a":{}}}`, `no "current_node"`},
	{"", `{"current_node":"a","mapping":{"a":{"message":{"create_time":"soon","content":{"text":"a"}}}}}`, `time "soon"`},
	{"gemini", `{"messages":[]}`, `with a list of "contents"`},
	{"echo", "Hello", "line 1: want a JSON object"},
	{"xml", "", `format "xml": want one of`},
	{"", "role,text\nuser,a\nuser,one, two", "line 3: the row has 3 cells"},
	{"", "role,text\nuser,a\nuser,\"open\nuser,b", "line 3: extraneous or missing"},
	{"", "role,text\nrobot,a", `line 2: role "robot"`},
	{"", "role,text\nuser,caf\xe9", "line 2: the file is not UTF-8"},
	{"", "text,time\na,01/02/2026 15:04", "want the year first"},
	{"", "text,time\na,46024.63", "want the year first"},
	{"csv", "prompt,response\na,b", "has no column text"},
	{"", "PK\x03\x04\x00\xff", "this is a zip"},
}

func TestReadRefuses(t *testing.T) {
	t.Parallel()
	for _, tc := range append(slices.Clone(brokenFiles), []struct{ format, file, want string }{
		{"", "a\n" + strings.Repeat("a", events.MaxTextBytes+1), "limit: line 2"},
		{"", `{"role":"user","content":"a","x":"` + strings.Repeat("a", events.MaxCommandBytes) + `"}`, "limit: line 1"},
		{"", `{"role":"user","content":"a","x":` + strings.Repeat("[", 70) + strings.Repeat("]", 70) + `}`, "limit: line 1"},
		{"", "role,text\nuser,\"" + strings.Repeat("a\n", 2*events.MaxCommandBytes), "a quote may be left open"},
	}...) {
		_, err := readAll(strings.NewReader(tc.file), transcript.Options{Format: tc.format})
		if e, ok := errors.AsType[*events.Error](err); !ok || !strings.Contains(e.Error(), tc.want) {
			t.Errorf("%.60q: got %v, want %q", tc.file, err, tc.want)
		}
	}
}

func TestFormatOverridesTheShape(t *testing.T) {
	t.Parallel()
	const file = `{"messages":[{"role":"user","content":"a"}]}`
	for format, want := range map[string]string{"anthropic": "anthropic a", "text": " " + file} {
		items, err := readAll(strings.NewReader(file), transcript.Options{Format: format})
		if err != nil || items[0].Message.Format+" "+items[0].Message.Text != want {
			t.Errorf("%s: got %+v, %v", format, items, err)
		}
	}
}

func TestReadYieldsBeforeTheFileEnds(t *testing.T) {
	t.Parallel()
	down := errors.New("down")
	in := io.MultiReader(strings.NewReader(`[{"conversations":[{"from":"human","value":"a"}]},{"conv`), iotest.ErrReader(down))
	if items, err := readAll(in, transcript.Options{}); len(items) != 1 || !errors.Is(err, down) {
		t.Errorf("got %d messages and %v, want 1 and the reader's error", len(items), err)
	}
}

func TestWrite(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	large := expand(t, own("openai", `{"role":"user","content":"`+strings.Repeat("a", events.MaxTextBytes)+`"}`))[0]
	for _, s := range []events.Stored{
		{ID: "m1", Author: "Ana", Pinned: true, Message: events.Message{Text: "<a>", Reply: true, ToolContext: map[string]any{"k": "secret"}}},
		{ID: "removed"},
		{ID: "m3", Message: large},
	} {
		if err := transcript.NewWriter(&out).Write(events.Record{Record: "r"}, s); err != nil {
			t.Fatal(err)
		}
	}
	if line, _, _ := strings.Cut(out.String(), "\n"); line != `{"record":"r","id":"m1","author":"Ana","text":"<a>","pinned":true}` {
		t.Error(line)
	}
	if items := read(t, out.String()); len(items) != 2 || expand(t, items[1].Message)[0].Text != large.Text {
		t.Errorf("read %d messages, want 2 and the large one whole", len(items))
	}
}

// Whatever is read is a valid command, and survives an export.
func FuzzReader(f *testing.F) {
	for _, tc := range files {
		f.Add(tc.file, uint8(0))
	}
	for i, tc := range brokenFiles {
		f.Add(tc.file, uint8(i))
	}
	names := append([]string{""}, transcript.Formats()...)
	f.Fuzz(func(t *testing.T, file string, format uint8) {
		items, err := readAll(strings.NewReader(file), transcript.Options{Format: names[int(format)%len(names)]})
		if e, ok := errors.AsType[*events.Error](err); err != nil && (!ok || !strings.HasPrefix(e.Message, "line ")) {
			t.Fatalf("the error names no line: %v", err)
		}
		for _, item := range items {
			if err := errors.Join(events.CheckID("record", item.Record), events.CheckID("id", item.Message.ID),
				events.Command{Message: item.Message}.Validate()); err != nil || item.Line < 1 {
				t.Fatalf("%+v: %v", item, err)
			}
		}
		written := export(t, items)
		if again := read(t, written); len(again) != len(items) || export(t, again) != written {
			t.Fatalf("wrote\n%s\nand then\n%s", written, export(t, again))
		}
	})
}

// A record's id outlives its conversation, so it must not be a slice of that text.
func TestAReaderHoldsNoConversationThatItHasRead(t *testing.T) {
	live := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for _, form := range []string{
		`{"id":"c%d","conversations":[{"from":"human","value":"%s"}]}`,
		`{"record":"c%d","text":"%s"}`,
	} {
		var file strings.Builder
		for i := range 100 {
			fmt.Fprintf(&file, form+"\n", i, strings.Repeat("a", 100<<10))
		}
		r, before := transcript.NewReader(strings.NewReader(file.String()), transcript.Options{}), live()
		for range 100 {
			if _, err := r.Next(); err != nil {
				t.Fatal(err)
			}
		}
		if held := live() - before; held > file.Len()/4 {
			t.Errorf("%s: the reader holds %d bytes of a file of %d", form, held, file.Len())
		}
		runtime.KeepAlive(r)
	}
}

func own(format, raw string) events.Message {
	return events.Message{Format: format, Raw: []byte(raw)}
}

func expand(t testing.TB, m events.Message) []events.Message {
	t.Helper()
	pieces, err := formats.Expand(m)
	if err != nil {
		t.Fatalf("%.200s: %v", m.Raw, err)
	}
	return pieces
}
