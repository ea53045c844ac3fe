package reply

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

const (
	chatDelta   = "choices.0.delta"
	chatMessage = "choices.0.message"
	chatFinish  = "choices.0.finish_reason"
	// chatSignature is where Gemini signs a call behind this API. See [partFilter].
	chatSignature = "extra_content"
)

// chatDialect is the Chat Completions API's.
type chatDialect struct {
	*splice
	identity identity
	// messages has what the client has from each round that has ended.
	messages []string
	// shownCalls counts the client's calls.
	shownCalls int
	// hasRole says that the client has got the role. A client joins it like any text.
	hasRole bool

	draft *chatDraft
	// owners has the call of each piece that has been read and not yet shown.
	owners []*chatCall
	// signature is a hidden call's, which the client's next call inherits.
	signature string
}

func (d *chatDialect) begin() { d.draft, d.owners, d.signature = &chatDraft{}, nil, "" }

func (d *chatDialect) read(chunk gjson.Result) {
	delta := d.open(chunk).Get("delta")
	d.draft.add(delta)
	for _, piece := range delta.Get("tool_calls").Array() {
		d.owners = append(d.owners, d.draft.calls.addPiece(piece))
	}
}

// open reads what a chunk and a whole completion share, and returns the choice.
func (d *chatDialect) open(v gjson.Result) (choice gjson.Result) {
	for key, value := range v.ForEach {
		switch key.Str {
		case "choices":
			choice = value.Get("0")
			d.understood = d.understood || value.IsArray()
		case "usage":
			d.noteUsage(value)
		case "error":
			d.reported = d.reported || rawjson.Has(value)
		case "object":
			d.reported = d.reported || value.Str == "error"
		}
	}
	if d.identity == nil && !d.later && d.hide {
		d.identity = identityOf(v, "id", "created")
	}
	d.reported = d.reported || rawjson.Has(choice.Get("error"))
	if reason := choice.Get("finish_reason").Str; reason != "" {
		d.ending = endingOf(reason)
	}
	return choice
}

func (d *chatDialect) undecided() bool {
	return d.hide && d.ending == unfinished && !d.reported && slices.ContainsFunc(d.owners, (*chatCall).mayBecomeRecall)
}

func (d *chatDialect) show(chunk gjson.Result) shown {
	event := chunk.Raw
	if len(d.owners) > 0 {
		event = d.showPieces(event)
	}
	if d.later && d.hasRole {
		event = rawjson.Unset(event, chatDelta+".role")
	}
	d.hasRole = d.hasRole || d.hide && chunk.Get(chatDelta+".role").Str != ""
	if !d.altered() || !chunk.Get("choices").Exists() && !chunk.Get("usage").Exists() {
		return shown{now: event}
	}
	trimmed := event != chunk.Raw
	event = d.withTotal(d.identity.onto(event), "usage")

	speaks := hasContent(gjson.Get(event, chatDelta))
	finishes := chunk.Get(chatFinish).Str != ""
	counts := rawjson.Has(chunk.Get("usage"))
	switch {
	case d.reported:
		return shown{now: event}
	case d.hid && finishes && speaks:
		now := rawjson.Unset(rawjson.Set(event, chatFinish, "null"), "usage")
		return shown{now: now, held: d.withFinishReason(rawjson.Set(event, chatDelta, "{}"))}
	case d.hid && (finishes || counts && !speaks && !trimmed):
		return shown{held: d.withFinishReason(event)}
	case trimmed && !speaks && !finishes && (d.hid || !counts):
		return shown{}
	}
	return shown{now: event}
}

// showPieces takes the pieces of hidden calls out of a chunk.
func (d *chatDialect) showPieces(chunk string) string {
	const path = chatDelta + ".tool_calls"
	before := rawjson.Elements(gjson.Get(chunk, path))
	if len(before) > len(d.owners) { // the chunk repeats a key, and read took the other value
		return chunk
	}
	owners := d.owners[:len(before)]
	d.owners = d.owners[len(before):]
	var after []string
	for i, piece := range before {
		piece = d.showPiece(piece, owners[i])
		if piece != "" {
			after = append(after, piece)
		}
	}
	switch {
	case slices.Equal(before, after):
		return chunk
	case len(after) == 0:
		return rawjson.Unset(chunk, path)
	}
	return rawjson.Set(chunk, path, rawjson.List(after))
}

// showPiece returns a call or a piece of one as the client gets it, or "".
func (d *chatDialect) showPiece(piece string, call *chatCall) string {
	if call.isEmpty() && d.altered() {
		return ""
	}
	if call.isEmpty() {
		return piece
	}
	signature := gjson.Get(piece, chatSignature)
	if d.noteCall(call.function()) {
		d.signature = cmp.Or(d.signature, signature.Raw)
		return ""
	}
	if !call.shown {
		call.shown, call.index = true, d.shownCalls
		d.shownCalls++
		if !rawjson.Has(signature) && d.signature != "" {
			call.inherited = d.signature
			piece = rawjson.Set(piece, chatSignature, d.signature)
		}
		d.signature = ""
	}
	if !d.altered() {
		return piece
	}
	return rawjson.Edit(piece, "index", func(string) string { return strconv.Itoa(call.index) })
}

// hasContent reports whether a delta has a field that is not empty.
func hasContent(delta gjson.Result) bool {
	for _, value := range delta.ForEach {
		if !slices.Contains([]string{"null", `""`, "[]", "{}"}, value.Raw) {
			return true
		}
	}
	return false
}

func (d *chatDialect) withFinishReason(completion string) string {
	if !d.mayGoOn() || gjson.Get(completion, chatFinish).Str == "" {
		return completion
	}
	return rawjson.SetText(completion, chatFinish, "stop")
}

func (d *chatDialect) whole(body gjson.Result) string {
	choice := d.open(body)
	message := choice.Get("message")
	d.understood = message.IsObject()
	if d.reported || !d.understood {
		return body.Raw
	}
	if choice.Get("finish_reason").Str == "" {
		d.ending = complete
	}
	d.draft.addWhole(message)
	var calls []string
	for i, call := range message.Get("tool_calls").Array() {
		piece := d.showPiece(call.Raw, d.draft.calls.all[i])
		if piece != "" {
			calls = append(calls, piece)
		}
	}
	if !d.altered() {
		return body.Raw
	}
	// The last round's message keeps the fields that a draft does not know.
	spliced := rawjson.Unset(message.Raw, "tool_calls")
	for key, value := range gjson.Parse(joinMessages(append(slices.Clip(d.messages), d.visible()))).ForEach {
		spliced = rawjson.Set(spliced, gjson.Escape(key.Str), value.Raw)
	}
	if len(calls) > 0 {
		spliced = rawjson.Set(spliced, "tool_calls", rawjson.List(calls))
	} else if !rawjson.Has(gjson.Get(spliced, "content")) {
		spliced = rawjson.Set(spliced, "content", `""`)
	}
	completion := rawjson.Set(d.identity.onto(body.Raw), chatMessage, spliced)
	return d.withFinishReason(d.withTotal(completion, "usage"))
}

// visible returns the round's message as the client has it.
func (d *chatDialect) visible() string {
	var calls []string
	for _, call := range d.draft.calls.all {
		switch {
		case call.inherited != "":
			calls = append(calls, rawjson.Set(call.json(), chatSignature, call.inherited))
		case call.shown:
			calls = append(calls, call.json())
		}
	}
	return d.draft.message(calls)
}

func (d *chatDialect) end() (raw string, recalls []events.ToolCall) {
	var calls []string
	for _, call := range d.draft.calls.all {
		if call.isEmpty() {
			continue
		}
		written := call.json()
		if d.hides(call.function()) {
			hidden := recall(gjson.Get(written, "id"), gjson.Get(written, "function.arguments"))
			recalls = append(recalls, hidden)
			// Some servers refuse a history with arguments that are no object.
			written = rawjson.SetText(written, "function.arguments", string(hidden.Arguments))
		}
		calls = append(calls, written)
	}
	d.messages = append(d.messages, d.visible())
	return d.draft.message(calls), recalls
}

func (d *chatDialect) seen() string { return joinMessages(d.messages) }

func (*chatDialect) tokens(usage gjson.Result) Usage {
	return readUsage(usage, "prompt_tokens", "completion_tokens")
}
