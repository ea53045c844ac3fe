package openai

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// A decoder holds a reply as far as it has come.
type decoder struct {
	stamp, seed string

	text provider.Visible
	// thinking is the text of the parts of that type.
	thinking  strings.Builder
	reasoning ReasoningState
	calls     []*draftCall
	// latest is the call that each index in the stream stands for.
	latest  map[int64]*draftCall
	finish  string
	refused bool
	usage   events.Usage
}

type draftCall struct {
	events.ToolCall
	reasoning ReasoningState
}

// newDecoder returns a decoder that puts stamp on the reply's Raw. For the seed,
// see [provider.Finish].
func newDecoder(stamp, seed string) provider.Decoder {
	return &decoder{stamp: stamp, seed: seed, latest: map[int64]*draftCall{}}
}

func (d *decoder) Usage() events.Usage { return d.usage }

func (d *decoder) Event(chunk gjson.Result) (string, error) {
	choice, err := d.open(chunk)
	if err != nil {
		return "", err
	}
	delta := choice.Get("delta")
	for _, piece := range delta.Get("tool_calls").Array() {
		d.callOf(piece).add(piece)
	}
	return d.addMessage(delta), nil
}

func (d *decoder) Whole(body gjson.Result) error {
	choice, err := d.open(body)
	if err != nil {
		return err
	}
	if !choice.IsObject() {
		return provider.Fail(provider.BadReply, "the reply has no choices")
	}
	d.finish = cmp.Or(d.finish, "stop")
	for _, call := range choice.Get("message.tool_calls").Array() {
		d.newCall(call).add(call)
	}
	d.addMessage(choice.Get("message"))
	return nil
}

// open reads what a chunk and a whole completion share, and returns the choice.
func (d *decoder) open(v gjson.Result) (gjson.Result, error) {
	usage := v.Get("usage")
	if usage.Get("prompt_tokens").Int() > 0 {
		d.usage.InputTokens = int(usage.Get("prompt_tokens").Int())
		d.usage.OutputTokens = int(usage.Get("completion_tokens").Int())
	}
	choice := v.Get("choices.0")
	if rawjson.Has(v.Get("error")) || v.Get("object").Str == "error" {
		return choice, provider.ReadProblem(0, []byte(v.Raw))
	}
	if rawjson.Has(choice.Get("error")) {
		return choice, provider.ReadProblem(0, []byte(choice.Raw))
	}
	d.finish = cmp.Or(choice.Get("finish_reason").Str, d.finish)
	return choice, nil
}

// addMessage takes all but the calls of a message or a delta, and returns its text.
func (d *decoder) addMessage(message gjson.Result) string {
	d.reasoning.Add(message)
	text := message.Get("refusal").Str
	d.refused = d.refused || text != ""
	for _, part := range message.Get("content").Array() { // a string is its own only element
		switch part.Get("type").Str {
		case "", "text", "output_text":
			text += cmp.Or(part.Str, part.Get("text").Str)
		case "refusal":
			text += part.Get("refusal").Str
			d.refused = true
		case thinkingPart:
			for _, piece := range part.Get("thinking").Array() {
				d.thinking.WriteString(cmp.Or(piece.Str, piece.Get("text").Str))
			}
		}
	}
	return d.text.Add(text)
}

// callOf returns the call that a piece belongs to. Some servers give every call
// the index 0, and tell them apart by id.
func (d *decoder) callOf(piece gjson.Result) *draftCall {
	index, id := piece.Get("index").Int(), piece.Get("id").Str
	call, known := d.latest[index]
	if !known || id != "" && id != call.ID && piece.Get("function.name").Str != "" {
		call = d.newCall(piece)
		d.latest[index] = call
	}
	return call
}

func (d *decoder) newCall(piece gjson.Result) *draftCall {
	call := &draftCall{ToolCall: events.ToolCall{ID: piece.Get("id").Str}}
	d.calls = append(d.calls, call)
	return call
}

func (c *draftCall) add(piece gjson.Result) {
	c.Name = cmp.Or(c.Name, piece.Get("function.name").Str)
	c.Arguments = append(c.Arguments, piece.Get("function.arguments").String()...)
	c.reasoning.Add(piece)
}

func (d *decoder) Reply() (provider.Reply, error) {
	if d.finish == "" {
		return provider.Reply{}, provider.Unfinished()
	}
	if err := provider.EndingFailure(d.finish); err != nil {
		return provider.Reply{}, err
	}
	var calls []events.ToolCall
	for _, call := range d.calls {
		calls = append(calls, call.ToolCall)
	}
	reply, err := provider.Finish(d.text.String(), calls, provider.EndingOf(d.finish) == provider.CutShort, d.seed)
	if err != nil || reply.Cut {
		return reply, err
	}
	reply.Refused = d.refused
	if d.needsRaw() {
		reply.Message.Format, reply.Message.Raw = events.FormatOpenAI, []byte(d.raw(reply.Message))
	}
	return reply, nil
}

// needsRaw reports whether the server wants more back than text and calls say: its
// reasoning, or an id such as "functions.find:0", which Echo would not write.
func (d *decoder) needsRaw() bool {
	for _, call := range d.calls {
		if call.reasoning.any() || provider.SafeID(call.ID, provider.MaxCallIDBytes) != call.ID && call.ID != "" {
			return true
		}
	}
	// A server that thinks wants its field back with a call, even if it is empty.
	return d.thinking.Len() > 0 || d.reasoning.any() || len(d.calls) > 0 && len(d.reasoning.fields) > 0
}

func (d *decoder) raw(m events.Message) string {
	var thoughts []string
	if d.thinking.Len() > 0 {
		thoughts = []string{`{"type":"thinking","thinking":[{"type":"text","text":` + rawjson.Quote(d.thinking.String()) + "}]}"}
	}
	message := d.reasoning.Into(`{"role":"assistant","content":` + contentJSON(thoughts, m.Text) + "}")
	var calls []string
	for i, call := range m.ToolCalls {
		calls = append(calls, d.calls[i].reasoning.Into(CallObject(provider.ShownCall{ID: call.ID, Name: call.Name}, call)))
	}
	if len(calls) > 0 {
		message = rawjson.Set(message, "tool_calls", rawjson.List(calls))
	}
	return rawjson.SetText(message, provider.StampField, d.stamp)
}
