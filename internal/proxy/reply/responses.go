package reply

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider/responses"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// responsesDialect is the Responses API's.
type responsesDialect struct {
	*splice
	// identity is kept to a stream's end, since the SDKs refuse a response whose id changes.
	identity identity
	// items are those that the client has from the rounds that have ended, and added
	// counts all that it has seen added.
	items []string
	added int
	// sequence is the number of the client's next event.
	sequence int64

	slots itemSlots
	// output is the round's, once it has ended.
	output []string
}

func (d *responsesDialect) begin() { d.slots, d.output = itemSlots{}, nil }

func isLast(kind string) bool {
	return kind == "response.completed" || kind == "response.incomplete" || kind == "response.failed" || kind == "response.cancelled"
}

func (d *responsesDialect) read(event gjson.Result) {
	kind := event.Get("type").Str
	d.understood = d.understood || strings.HasPrefix(kind, "response.")
	switch {
	case kind == "response.output_item.added":
		d.slots.open(event)
	case kind == "response.output_item.done":
		d.slots.finish(event)
	case isLast(kind):
		d.readResponse(event.Get("response"), strings.TrimPrefix(kind, "response."))
	case kind == "error", kind == "response.error", kind == "" && rawjson.Has(event.Get("error")):
		d.reported = true
	case d.hide:
		d.slots.note(event, strings.HasPrefix(kind, "response.function_call_arguments."))
	}
}

// readResponse takes a response that has ended. Some servers leave its output to the events.
func (d *responsesDialect) readResponse(response gjson.Result, status string) {
	d.noteUsage(response.Get("usage"))
	d.output = rawjson.Elements(response.Get("output"))
	if done := d.slots.items(); len(done) > len(d.output) {
		d.output = done
	}
	for _, item := range d.output {
		d.noteItem(gjson.Parse(item))
	}
	if own := response.Get("status").Str; own != "" && status == "completed" {
		status = own
	}
	switch {
	case status == "failed", rawjson.Has(response.Get("error")):
		d.reported = true
	case status == "completed":
		d.ending = complete
	case status == "incomplete":
		d.ending = stopped
	}
}

// noteItem notes an item of the final output. A tool that the server runs has no
// call_id, or has its result beside it.
func (d *responsesDialect) noteItem(item gjson.Result) {
	kind, id := item.Get("type").Str, item.Get("call_id").Str
	isResult := func(other string) bool {
		return strings.HasSuffix(rawjson.Type(other), "_output") && gjson.Get(other, "call_id").Str == id
	}
	switch {
	case kind == "function_call":
		d.noteCall(item.Get("name").Str)
	case kind == "mcp_approval_request", strings.HasSuffix(kind, "_call") && id != "" && !slices.ContainsFunc(d.output, isResult):
		d.called = true
	}
}

func (d *responsesDialect) isHidden(item string) bool {
	return rawjson.Type(item) == "function_call" && d.hides(gjson.Get(item, "name").Str)
}

func (d *responsesDialect) undecided() bool {
	return d.hide && d.output == nil && !d.reported && d.slots.hasNamelessCall()
}

func (d *responsesDialect) show(event gjson.Result) shown {
	kind := event.Get("type").Str
	switch {
	case !d.hide && isLast(kind) && !d.reported:
		return shown{last: event.Raw}
	case !d.hide:
		return shown{now: event.Raw}
	case isLast(kind):
		return d.showLast(event.Raw)
	case kind == "response.created", kind == "response.queued", kind == "response.in_progress":
		return d.showStart(event)
	}
	slot := d.slots.find(event)
	if slot == nil {
		return d.send(event.Raw)
	}
	if d.hides(slot.tool) {
		d.hid = true
		return shown{}
	}
	if !slot.shown {
		slot.shown, slot.index = true, d.added
		d.added++
	}
	if !d.altered() {
		return d.send(event.Raw)
	}
	return d.send(rawjson.Edit(event.Raw, "output_index", func(string) string { return strconv.Itoa(slot.index) }))
}

func (d *responsesDialect) showStart(event gjson.Result) shown {
	if d.later {
		return shown{}
	}
	if d.identity == nil {
		d.identity = identityOf(event.Get("response"), "id", "created_at", "tool_choice")
	}
	return d.send(rawjson.Edit(event.Raw, "response", func(response string) string {
		return rawjson.EditEach(d.withoutTool(response), "output", d.unlessHidden)
	}))
}

func (d *responsesDialect) showLast(event string) shown {
	event = rawjson.Edit(event, "response", d.spliced)
	if d.reported {
		return d.send(event)
	}
	return shown{last: d.numbered(event)}
}

// send uses up a sequence number, which an event that is held must not.
func (d *responsesDialect) send(event string) shown {
	event = d.numbered(event)
	if number := gjson.Get(event, "sequence_number"); number.Exists() {
		d.sequence = number.Int() + 1
	}
	return shown{now: event}
}

func (d *responsesDialect) numbered(event string) string {
	if !d.altered() {
		return event
	}
	return rawjson.Edit(event, "sequence_number", func(string) string { return strconv.FormatInt(d.sequence, 10) })
}

func (d *responsesDialect) unlessHidden(item string) string {
	if d.isHidden(item) {
		return ""
	}
	return item
}

// withoutTool takes the hidden tool out of those that a response or a namespace lists.
func (d *responsesDialect) withoutTool(object string) string {
	return rawjson.EditEach(object, "tools", func(tool string) string {
		if d.hides(gjson.Get(tool, "name").Str) {
			return ""
		}
		return d.withoutTool(tool)
	})
}

// spliced returns a response that has ended as that of all rounds.
func (d *responsesDialect) spliced(response string) string {
	response = d.withoutTool(response)
	if !d.altered() {
		return response
	}
	response = rawjson.Set(response, "output", rawjson.List(slices.Concat(d.items, d.visible())))
	return d.withTotal(d.identity.onto(response), "usage")
}

// visible returns the items of the round's output that the client may send back.
//
// OpenAI refuses reasoning that comes back without what it led to. So reasoning that
// led only to hidden calls is left out, although its events have been relayed.
func (d *responsesDialect) visible() []string {
	var items []string
	// toHidden and toShown say what the reasoning before the current item has led to.
	toHidden, toShown := false, false
	inReasoning := false
	for _, item := range slices.Backward(d.output) {
		isReasoning := rawjson.Type(item) == "reasoning"
		if inReasoning && !isReasoning {
			toHidden, toShown = false, false
		}
		inReasoning = isReasoning
		switch {
		case d.isHidden(item):
			toHidden = true
		case !isReasoning:
			toShown = true
			items = append(items, item)
		case toShown || !toHidden:
			items = append(items, item)
		}
	}
	slices.Reverse(items)
	return items
}

// whole keeps the last round's id, so that previous_response_id can name all rounds.
func (d *responsesDialect) whole(body gjson.Result) string {
	d.reported = rawjson.Has(body.Get("error"))
	if !body.Get("output").IsArray() {
		return body.Raw
	}
	d.understood = true
	d.readResponse(body, "completed")
	if !d.later {
		d.identity = identityOf(body, "id", "tool_choice")
		delete(d.identity, "id")
	}
	return d.spliced(body.Raw)
}

func (d *responsesDialect) end() (raw string, recalls []events.ToolCall) {
	for _, item := range d.output {
		if d.isHidden(item) {
			recalls = append(recalls, recall(gjson.Get(item, "call_id"), gjson.Get(item, "arguments")))
		}
	}
	d.items = append(d.items, d.visible()...)
	return wrap(d.output), recalls
}

func (d *responsesDialect) seen() string { return wrap(d.items) }

func wrap(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return responses.Wrap(rawjson.Map(items, asInput))
}

// asInput leaves out what OpenAI writes in an item and does not take back. Other
// nulls stay, since some are required.
func asInput(item string) string {
	return rawjson.Compact(rawjson.Filter(item, func(key string, value gjson.Result) bool {
		return key != "created_by" && (key != "status" || rawjson.Has(value))
	}))
}

func (*responsesDialect) tokens(usage gjson.Result) Usage {
	return readUsage(usage, "input_tokens", "output_tokens")
}
