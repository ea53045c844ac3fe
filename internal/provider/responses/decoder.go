package responses

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// A decoder holds a reply as far as it has come.
type decoder struct {
	stamp, seed string

	// items are those that are done. An item's encrypted content is not whole before.
	items []gjson.Result
	// streamed is the text of the deltas, and message the place of its latest message.
	streamed provider.Visible
	message  string
	// status and reason say how the response ended.
	status, reason string
	usage          events.Usage
}

// newDecoder returns a decoder that puts stamp on the reply's Raw. For the seed,
// see [provider.Finish].
func newDecoder(stamp, seed string) provider.Decoder { return &decoder{stamp: stamp, seed: seed} }

func (d *decoder) Usage() events.Usage { return d.usage }

func (d *decoder) Event(event gjson.Result) (string, error) {
	switch kind := event.Get("type").Str; kind {
	case "response.output_text.delta", "response.refusal.delta":
		return d.addText(event.Get("output_index").String(), event.Get("delta").Str), nil
	case "response.output_item.done":
		d.items = append(d.items, event.Get("item"))
	case "response.completed", "response.incomplete", "response.failed", "response.cancelled":
		return "", d.end(event.Get("response"), strings.TrimPrefix(kind, "response."))
	default:
		if kind == "error" || rawjson.Has(event.Get("error")) {
			return "", provider.ReadProblem(0, []byte(event.Raw))
		}
	}
	return "", nil
}

// addText starts each message on a line of its own, as [API.Derive] does.
func (d *decoder) addText(message, text string) string {
	if d.message != "" && message != d.message {
		text = "\n" + text
	}
	d.message = message
	return d.streamed.Add(text)
}

func (d *decoder) Whole(body gjson.Result) error { return d.end(body, "completed") }

func (d *decoder) end(response gjson.Result, status string) error {
	d.usage.InputTokens = int(response.Get("usage.input_tokens").Int())
	d.usage.OutputTokens = int(response.Get("usage.output_tokens").Int())
	if rawjson.Has(response.Get("error")) {
		return provider.ReadProblem(0, []byte(response.Get("error").Raw))
	}
	d.status, d.reason = cmp.Or(response.Get("status").Str, status), response.Get("incomplete_details.reason").Str
	output := response.Get("output").Array()
	if len(output) > len(d.items) {
		d.items = append(d.items, output[len(d.items):]...)
	}
	return nil
}

func (d *decoder) Reply() (provider.Reply, error) {
	if d.status != "completed" && d.status != "incomplete" {
		return provider.Reply{}, provider.Unfinished()
	}
	if err := provider.EndingFailure(d.reason); err != nil {
		return provider.Reply{}, err
	}
	var texts []string
	var calls []events.ToolCall
	refused := false
	for _, item := range d.items {
		if typeOf(item) == typeMessage {
			texts = append(texts, contentText(item.Get("content")))
			refused = refused || item.Get(`content.#(type=="refusal")`).Exists()
		}
		if typeOf(item) == typeFunctionCall {
			calls = append(calls, events.ToolCall{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Arguments: []byte(item.Get("arguments").String())})
		}
	}
	var whole provider.Visible
	whole.Add(provider.JoinTexts(texts))
	reply, err := provider.Finish(cmp.Or(whole.String(), d.streamed.String()), calls, d.status == "incomplete", d.seed)
	if err != nil || reply.Cut {
		return reply, err
	}
	reply.Refused = refused
	itemsSayAll := reply.Message.Text == provider.JoinTexts(texts)
	if itemsSayAll && slices.ContainsFunc(d.items, needsRaw) {
		items := rawjson.Map(rawsOf(d.items), rawjson.Compact)
		reply.Message.Format, reply.Message.Raw = events.FormatResponses, []byte(rawjson.SetText(Wrap(items), provider.StampField, d.stamp))
	}
	return reply, nil
}

// needsRaw is true of an item that a message's text and calls cannot stand for.
func needsRaw(item gjson.Result) bool {
	kind := typeOf(item)
	return kind != typeMessage && kind != typeFunctionCall || rawjson.Has(rawjson.First(item, "phase", "namespace"))
}
