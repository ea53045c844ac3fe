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

	parts           Assembler
	text            provider.Visible
	finish, blocked string
	usage           events.Usage
	// written counts the bytes that text was given.
	written int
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
		d.parts.Add(part)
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

func (d *decoder) Reply() (provider.Reply, error) {
	if err := d.failure(); err != nil {
		return provider.Reply{}, err
	}
	parts := d.parts.Parts()
	var calls []events.ToolCall
	for _, part := range parts {
		call := gjson.Get(part, "functionCall")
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
	reply.Message.Format, reply.Message.Raw = events.FormatGemini, []byte(Message(parts))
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
