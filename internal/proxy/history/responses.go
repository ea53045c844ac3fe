package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider/responses"
	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

type responsesRules struct{}

var responsesDialect = &dialect{
	rules: responsesRules{}, api: responses.API{},
	listKey: "input", blocksKey: "content", textType: "input_text", replyRole: "assistant",
	setupKeys:      []string{"tools", "instructions"},
	unseenKeys:     []string{"previous_response_id", "conversation", "background"},
	repliesAreRuns: true, templated: true,
}

// roleOf takes the server's own compaction for a system message, which no edit touches:
// it stands for all that came before it.
func (responsesRules) roleOf(item outline.Value) string {
	role, itemType := item.Get("role"), item.Type()
	switch {
	case role.Has():
		return responses.Role(role.Str())
	case itemType == "" || itemType == "item_reference": // a reference may leave its type out
		return ""
	case itemType == "compaction" || itemType == "compaction_trigger" || itemType == "additional_tools":
		return events.RoleSystem
	}
	return responses.RoleOfType(itemType, item.Get("call_id").Str())
}

// isCompaction is true of an item that the server may also put in the middle of a reply.
func isCompaction(item outline.Value) bool { return item.Type() == "compaction" }

func isMessageItem(item outline.Value) bool {
	return item.Get("role").Has() && cmp.Or(item.Type(), "message") == "message"
}

func isReasoningItem(item outline.Value) bool { return item.Type() == "reasoning" }

func isRawReasoning(item string) bool { return rawjson.Type(item) == "reasoning" }

func isCallItem(item outline.Value) bool {
	return responses.IsCallType(item.Type(), item.Get("call_id").Str())
}

func (responsesRules) replies(outline.Value) outline.Value { return outline.Value{} }

func (responsesRules) user(body outline.Value) string {
	return cmp.Or(chatRules{}.user(body), body.Get("client_metadata").Get("x-codex-installation-id").Str())
}

// functions prefers the body's own tools. Codex has none, and declares all in a leading
// item, whose list takes the same tools.
func (responsesRules) functions(r *Request) (list outline.Value, taken bool) {
	for _, holder := range slices.Concat(r.leading, []outline.Value{r.body}) {
		tools := holder.Get("tools")
		offered, named := findFunctions(tools)
		if offered {
			list = tools
		}
		taken = taken || named
	}
	return list, taken
}

// clientToolTypes are the tools that the client runs.
var clientToolTypes = []string{"function", "custom", "shell", "local_shell", "apply_patch"}

func findFunctions(tools outline.Value) (offered, taken bool) {
	for tool := range tools.Children {
		within, takenWithin := findFunctions(tool.Get("tools")) // of a namespace
		offered = offered || within || slices.Contains(clientToolTypes, tool.Type())
		taken = taken || takenWithin || isRecall(tool)
	}
	return offered, taken
}

func (responsesRules) forbidCalls(body outline.Value) outline.Patch {
	return body.Set("tool_choice", `"none"`)
}

func (responsesRules) plain(m events.Message) string {
	if m.Role == events.RoleTool {
		return `{"type":"function_call_output","call_id":` + rawjson.Quote(m.ToolCallID) + `,"output":` + rawjson.Quote(m.Text) + "}"
	}
	message := responsesDialect.message(m.Role, rawjson.Quote(m.Text))
	if len(m.ToolCalls) == 0 {
		return message
	}
	return responses.Wrap(append([]string{message}, writeCalls(m, responses.CallItem)...))
}

func (responsesRules) stub(p Piece, s Stub) []string {
	item := p.items[0]
	switch {
	case p.Role == events.RoleAssistant:
		return stubRun(p.items, s)
	case p.Role == events.RoleTool:
		return []string{stubOutput(item, stubText(s, 0))}
	case isMessageItem(item):
		return []string{item.With(item.Set("content", stubContent(item.Get("content"), stubText(s, 0), "input_text")))}
	}
	return []string{item.Raw()}
}

// stubOutput leaves a result whole if it cannot hold text, such as a screenshot.
func stubOutput(item outline.Value, text string) string {
	output := item.Get("output")
	switch itemType := item.Type(); {
	case output.IsString(), itemType == "function_call_output", itemType == "custom_tool_call_output":
		return item.With(item.Set("output", stubContent(output, text, "input_text")))
	case itemType == "shell_call_output" && output.IsArray() && !output.IsEmpty():
		commands := output.List()
		outcome := cmp.Or(commands[len(commands)-1].Get("outcome").Raw(), "null")
		return item.With(output.Replace(`[{"stdout":`, rawjson.Quote(text), `,"stderr":"","outcome":`, outcome, "}]"))
	}
	return item.Raw()
}

// stubRun puts the text into a reply's first message. Its other messages go, and so do the
// calls of the server's own tools.
func stubRun(items []outline.Value, s Stub) []string {
	calls := count(items, isCallItem)
	text, arguments := stubText(s, calls), stubArguments(s, calls)
	stubbed := make([]string, len(items))
	for i, item := range items {
		switch itemType := item.Type(); {
		case isMessageItem(item) && text != "":
			stubbed[i] = item.With(item.Set("content", stubContent(item.Get("content"), text, "output_text")))
			text = ""
		case isCallItem(item):
			stubbed[i] = item.Raw()
			custom := itemType == "custom_tool_call"
			if len(arguments[0]) > 0 && (custom || itemType == "function_call") {
				stubbed[i] = item.With(setArguments(item, custom, arguments[0]))
			}
			arguments = arguments[1:]
		case !isMessageItem(item) && !strings.HasSuffix(itemType, "_call"):
			stubbed[i] = item.Raw()
		}
	}
	stubbed = withoutGaps(items, stubbed)
	if text != "" {
		return slices.Insert(stubbed, 0, responsesDialect.message(events.RoleAssistant, rawjson.Quote(text)))
	}
	return stubbed
}

// withoutGaps takes a reply's items and what each became, which is "" if it is to go.
// Reasoning goes with the item that it led to, and the items behind that lose their ids.
// If one cannot, that item stays after all.
func withoutGaps(items []outline.Value, changed []string) []string {
	var out []string
	for start := 0; start < len(items); {
		led := start
		for led < len(items) && isReasoningItem(items[led]) {
			led++
		}
		end := led
		for end < len(items) && !isReasoningItem(items[end]) {
			end++
		}
		kept := changed[start:end]
		isParted := start < led && led < end && changed[led] == ""
		switch {
		case isParted && slices.ContainsFunc(kept, responses.StaysTied):
			changed[led] = items[led].Raw()
		case isParted:
			kept = rawjson.Map(changed[led:end], responses.WithoutID)
		}
		out = append(out, kept...)
		start = end
	}
	return slices.DeleteFunc(out, func(item string) bool { return item == "" })
}

func (responsesRules) withoutReasoning(items []string) []string {
	if !slices.ContainsFunc(items, isRawReasoning) || slices.ContainsFunc(items, responses.StaysTied) {
		return items
	}
	return rawjson.Map(slices.DeleteFunc(slices.Clone(items), isRawReasoning), responses.WithoutID)
}

// isUnsendable reports whether a reply has reasoning that is only an id, which a server
// that stores nothing does not know.
func (r *Request) isUnsendable(items []string) bool {
	return r.dialect == responsesDialect && r.body.Get("store").Raw() == "false" &&
		slices.ContainsFunc(items, func(item string) bool {
			return isRawReasoning(item) && !responses.IsReadable(gjson.Parse(item))
		})
}

func (responsesRules) mend(r *Request, drafts []draft) {
	untieFromLostReasoning(r.Pieces, drafts)
	if slices.ContainsFunc(r.Pieces, awaitsAnswer) {
		mendReferences(drafts)
	}
}

// untieFromLostReasoning is for clients that put each result directly behind its call. The
// later calls of a reply are then pieces of their own, still tied to the first one's reasoning.
func untieFromLostReasoning(pieces []Piece, drafts []draft) {
	lost := false
	for i, p := range pieces {
		switch {
		case p.Role == events.RoleTool:
		case slices.ContainsFunc(p.items, isReasoningItem):
			lost = !sendsReasoning(drafts[i])
		case !isCallItem(p.items[0]):
			lost = false
		case lost && len(drafts[i]) == 1:
			t := &drafts[i][0]
			t.change(rawjson.Map(t.items, responses.WithoutID))
		}
	}
}

// sendsReasoning takes the draft of a piece that has some.
func sendsReasoning(d draft) bool {
	return slices.ContainsFunc(d, func(t turn) bool {
		isWhole := t.piece != nil && !t.changed
		return isWhole || slices.ContainsFunc(t.items, isRawReasoning)
	})
}

// awaitsAnswer is true of a piece with a request for approval or a program.
func awaitsAnswer(p Piece) bool {
	return p.Role == events.RoleAssistant && slices.ContainsFunc(p.items, func(item outline.Value) bool {
		return item.Type() == "mcp_approval_request" || item.Type() == "program"
	})
}

func mendReferences(drafts []draft) {
	var items []string
	for t := range turnsOf(drafts) {
		items = append(items, t.items...)
	}
	mended := responses.MendReferences(items)
	for t := range turnsOf(drafts) {
		own := mended[:len(t.items)]
		mended = mended[len(t.items):]
		if !slices.Equal(own, t.items) {
			t.change(withoutGaps(outline.Of(rawjson.List(t.items)).List(), own))
		}
	}
}
