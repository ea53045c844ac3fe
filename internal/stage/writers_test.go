package stage_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"

	"github.com/echo/echo/internal/agent"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

// A witness notes the families of fields that one writer commits.
type witness struct {
	store.Store
	writer string
	wrote  map[string]bool
}

var keySuffix = regexp.MustCompile(`^(h:\w+):v$|^([a-gi-z]:).*`)

func (w witness) Commit(ctx context.Context, record string, c store.Commit) (store.Receipt, error) {
	for key := range c.Set {
		w.wrote[keySuffix.ReplaceAllString(key, "$1$2")+" "+w.writer] = true
	}
	return w.Store.Commit(ctx, record, c)
}

// recalling is a model that recalls the message "long", and then replies.
type recalling struct{}

func (recalling) Format() string { return "" }

func (recalling) Generate(_ context.Context, request llm.Request, _ func(string)) (llm.Reply, error) {
	if request.Messages[len(request.Messages)-1].Role == events.RoleTool {
		return llm.Reply{Message: events.Message{Text: "sky it is"}}, nil
	}
	call := events.ToolCall{ID: "c", Name: agent.Recall, Arguments: []byte(`{"archive_id":"long"}`)}
	return llm.Reply{Message: events.Message{ToolCalls: []events.ToolCall{call}}}, nil
}

// documentedWriters reads the table "Who writes what", as "<family> <writer>".
func documentedWriters() map[string]bool {
	page := string(must(os.ReadFile("../../docs/architecture.md")))
	_, section, _ := strings.Cut(page, "## Who writes what")
	section, _, _ = strings.Cut(section, "\n## ")
	allowed := map[string]bool{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`<]+)[^|]*\\|[^|]*\\| ([a-z, ]+) \\|$").FindAllStringSubmatch(section, -1) {
		for writer := range strings.SplitSeq(row[2], ", ") {
			allowed[row[1]+" "+writer] = true
		}
	}
	return allowed
}

func TestEachFieldHasTheWritersThatTheDocsGiveIt(t *testing.T) {
	t.Parallel()
	r, wrote := newRig(), map[string]bool{}
	as := func(writer string) { r.runner.Store = witness{r.world, writer, wrote} }
	replies := agent.New(agent.Config{
		Store: r.world, Log: zap.NewNop(), Finder: r.reader.Finder, Stream: func(string, events.Delta) {},
		Agents: map[string]*agent.Agent{"default": {Model: recalling{}, Guard: llm.NewGuard(llm.Limits{}), Tools: agent.Builtins(r.reader)}},
	})
	for _, command := range []string{
		`{"type":"configure","options":{"topic":"SIMT","keep_recent":1,"capacity":6}}`,
		fmt.Sprintf(`{"id":"long","text":%q}`, long("sky")),
		`{"id":"stray","text":"pizza"}`,
		`{"type":"restore","message":"stray"}`,
		`{"role":"assistant","text":"","tool_calls":[{"id":"a","name":"f"}]}`,
		`{"role":"tool","tool_call_id":"a","text":"ok"}`,
		`{"role":"assistant","text":"","tool_calls":[{"id":"b","name":"echo_recall","arguments":{"archive_id":"long"}}]}`,
		`{"role":"tool","tool_call_id":"b","text":"sky"}`,
		`{"id":"bad","role":"nobody","text":"sky"}`,
		`{"text":"sky again","reply":true}`,
		`{"type":"remove","message":"long"}`,
		`{"type":"configure","options":{"capacity":0,"topic":"none","system":"Be brief."}}`,
		`{"type":"batch","messages":[` + strings.Repeat(`{"text":"sky"},`, 100) + `{"id":"paged","text":"sky"}]}`,
		`{"type":"batch","messages":[` + strings.Repeat(`{"text":"sky"},`, 200) + `{"id":"last","text":"sky"}]}`,
		`{"type":"remove","message":"paged"}`,
		`{"type":"rewind","message":"last"}`,
		`{"type":"configure","options":{"compaction":"stepped","capacity":4,"topic":"SIMT","agent":"none"}}`,
		`{"id":"failed","text":"sea","reply":true}`,
		`{"type":"retry","message":"failed"}`,
		`{"type":"remove","message":"failed"}`,
		`{"type":"delete"}`,
	} {
		as(map[bool]string{true: "erasure", false: "ingest"}[strings.Contains(command, "remove") || strings.Contains(command, "delete")])
		_ = r.deliver([]byte(command), noOrigin) // one is to be rejected
		for i, work := range []stage.Stage{replies, r.topic, r.archive} {
			as([]string{"agent", "topic", "archive"}[i])
			check(r.runner.Drain(ctx, "r", work))
		}
	}
	// An erasure is a command, and may write whatever ingest does.
	maps.DeleteFunc(wrote, func(write string, _ bool) bool {
		family, byErasure := strings.CutSuffix(write, " erasure")
		return byErasure && wrote[family+" ingest"]
	})
	if diff := cmp.Diff(slices.Sorted(maps.Keys(documentedWriters())), slices.Sorted(maps.Keys(wrote))); diff != "" {
		t.Errorf("the docs (-) and the commits (+) differ: %s", diff)
	}
}
