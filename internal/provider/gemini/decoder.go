package gemini

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// A decoder holds a reply as far as it has come.
type decoder struct {
	seed string

	parts           []draftPart
	text            provider.Visible
	finish, blocked string
	usage           events.Usage
	// written counts the bytes that text was given.
	written int
}

// A draftPart is a part as it came, or a run of plain text.
type draftPart struct {
	raw     string
	text    []byte
	thought bool
}

// NewDecoder returns a decoder. For the seed, see [provider.Finish].
func NewDecoder(seed string) provider.Decoder { return &decoder{seed: seed} }

func (d *decoder) Usage() events.Usage { return d.usage }

func (d *decoder) Event(chunk gjson.Result) (string, error) {
	if rawjson.Has(chunk.Get("error")) {
		return "", provider.ReadProblem(0, []byte(chunk.Raw))
	}
	d.readUsage(chunk.Get("usageMetadata"))
	d.blocked = cmp.Or(chunk.Get("promptFeedback.blockReason").String(), d.blocked)
	d.finish = cmp.Or(chunk.Get("candidates.0.finishReason").String(), d.finish)
	text := ""
	for _, part := range chunk.Get("candidates.0.content.parts").Array() {
		d.addPart(part)
		if !isThought(part) {
			text += part.Get("text").Str
		}
	}
	d.written += len(text)
	return d.text.Add(text), nil
}

func (d *decoder) Whole(body gjson.Result) error {
	if _, err := d.Event(body); err != nil {
		return err
	}
	if d.finish == "" && d.blocked == "" {
		return provider.Fail(provider.BadReply, "the reply is not complete")
	}
	return nil
}

// readUsage counts thinking as output.
func (d *decoder) readUsage(usage gjson.Result) {
	input := usage.Get("promptTokenCount").Int()
	if input == 0 {
		return
	}
	output := usage.Get("candidatesTokenCount").Int() + usage.Get("thoughtsTokenCount").Int()
	d.usage.InputTokens = int(input)
	d.usage.OutputTokens = int(max(output, usage.Get("totalTokenCount").Int()-input))
}

// addPart joins pieces of text, but never with a part that is signed.
func (d *decoder) addPart(part gjson.Result) {
	if !part.IsObject() {
		return
	}
	if !isPlainText(part.Raw) {
		d.parts = append(d.parts, draftPart{raw: rawjson.Compact(part.Raw)})
		return
	}
	text, last := part.Get("text").Str, len(d.parts)-1
	switch {
	case text == "":
	case last >= 0 && d.parts[last].raw == "" && d.parts[last].thought == isThought(part):
		d.parts[last].text = append(d.parts[last].text, text...)
	default:
		d.parts = append(d.parts, draftPart{text: []byte(text), thought: isThought(part)})
	}
}

func (p draftPart) finished() string {
	switch {
	case p.raw != "":
		return p.raw
	case p.thought:
		return rawjson.Set(textPart(string(p.text)), "thought", "true")
	}
	return textPart(string(p.text))
}

func (d *decoder) Reply() (provider.Reply, error) {
	if err := d.failure(); err != nil {
		return provider.Reply{}, err
	}
	var parts []string
	var calls []events.ToolCall
	for _, draft := range d.parts {
		parts = append(parts, draft.finished())
		call := gjson.Get(draft.raw, "functionCall")
		if rawjson.Has(call) {
			calls = append(calls, events.ToolCall{ID: call.Get("id").Str, Name: call.Get("name").Str, Arguments: []byte(call.Get("args").Raw)})
		}
	}
	reply, err := provider.Finish(d.text.String(), calls, d.finish != "STOP", d.seed)
	if err != nil || reply.Cut {
		return reply, err
	}
	if d.written != len(reply.Message.Text) { // the parts have thoughts in their text
		return reply, nil
	}
	reply.Message.Format, reply.Message.Raw = events.FormatGemini, []byte(`{"role":"model","parts":`+rawjson.List(parts)+"}")
	return reply, nil
}

// failure reads the finish reason, of which new ones keep coming. None of those has
// meant that the reply is whole.
func (d *decoder) failure() error {
	if d.blocked != "" {
		return provider.Fail(provider.Blocked, "the provider's filter stopped the prompt: %.60s", d.blocked)
	}
	switch d.finish {
	case "STOP", "MAX_TOKENS", "CONTINUATION":
		return nil
	case "", "FINISH_REASON_UNSPECIFIED":
		return provider.Unfinished()
	case "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL":
		return provider.Fail(provider.Malformed, "the reply ended with %s", d.finish)
	}
	if d.finish == "SPII" || d.finish == "MODEL_ARMOR" || provider.EndingOf(d.finish) == provider.Filtered {
		return provider.Fail(provider.Blocked, "the provider's filter stopped the reply: %.60s", d.finish)
	}
	return provider.Fail(provider.BadReply, "the reply ended with %.60s", d.finish)
}

// An Assembler folds the parts of an answer into as few as say the same. Its zero
// value is ready.
type Assembler struct{ d decoder }

// Add takes the next part.
func (a *Assembler) Add(part gjson.Result) { a.d.addPart(part) }

// Parts returns the parts so far.
func (a *Assembler) Parts() []string {
	var parts []string
	for _, draft := range a.d.parts {
		parts = append(parts, draft.finished())
	}
	return parts
}
