package reply

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider/anthropic"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// anthropicDialect is the Messages API's.
type anthropicDialect struct {
	*splice
	identity identity
	// blocks are those that the client has from the rounds that have ended, and started
	// counts all whose start it has seen.
	blocks  []string
	started int

	draft *anthropic.Assembler
	// indexes has the client's index for each of this round's. A hidden block has none.
	indexes map[int64]int
}

func (d *anthropicDialect) begin() {
	d.draft, d.indexes = anthropic.NewAssembler(), map[int64]int{}
}

func (d *anthropicDialect) read(event gjson.Result) {
	switch kind := event.Get("type").Str; kind {
	case "message_start":
		d.readMessage(event.Get("message"))
	case "content_block_start", "content_block_delta":
		d.understood = true
		err := d.draft.Event(event)
		d.garbled = d.garbled || err != nil
	case "ping":
		d.understood = true
	case "message_delta":
		d.usage = update(d.usage, event.Get("usage").Raw)
		d.ending = cmp.Or(endingOf(event.Get("delta.stop_reason").Str), d.ending)
	default:
		d.reported = d.reported || kind == "error" || rawjson.Has(event.Get("error"))
	}
}

func (d *anthropicDialect) readMessage(message gjson.Result) {
	d.understood = true
	d.draft.Start(message)
	d.noteUsage(message.Get("usage"))
	d.ending = endingOf(message.Get("stop_reason").Str)
	for _, block := range message.Get("content").Array() {
		d.noteBlock(block)
	}
}

func (d *anthropicDialect) noteBlock(block gjson.Result) (hidden bool) {
	return block.Get("type").Str == "tool_use" && d.noteCall(block.Get("name").Str)
}

func (d *anthropicDialect) isHidden(block string) bool {
	return rawjson.Type(block) == "tool_use" && d.hides(gjson.Get(block, "name").Str)
}

func (*anthropicDialect) undecided() bool { return false }

func (d *anthropicDialect) show(event gjson.Result) shown {
	switch event.Get("type").Str {
	case "message_start":
		blocks := len(event.Get("message.content").Array())
		if d.later {
			d.garbled = d.garbled || blocks > 0
			return shown{}
		}
		d.started = blocks
	case "content_block_start":
		hidden := d.noteBlock(event.Get("content_block"))
		if !hidden {
			d.indexes[event.Get("index").Int()] = d.started
			d.started++
		}
		return d.showBlock(event)
	case "content_block_delta", "content_block_stop":
		return d.showBlock(event)
	case "message_delta":
		return d.showFinish(event.Raw)
	case "message_stop":
		return shown{last: event.Raw}
	}
	return shown{now: event.Raw}
}

func (d *anthropicDialect) showBlock(event gjson.Result) shown {
	if !d.altered() {
		return shown{now: event.Raw}
	}
	index, visible := d.indexes[event.Get("index").Int()]
	if !visible {
		return shown{}
	}
	return shown{now: rawjson.Set(event.Raw, "index", strconv.Itoa(index))}
}

// showFinish gives the input's counts too, since message_start had only the first round's.
func (d *anthropicDialect) showFinish(event string) shown {
	if d.later {
		event = rawjson.Edit(event, "usage", func(string) string { return sum(d.earlierUsage, d.usage) })
	}
	if d.hid {
		return shown{held: d.withStopReason(event, "delta.stop_reason")}
	}
	return shown{now: event}
}

func (d *anthropicDialect) withStopReason(object, path string) string {
	if d.called || gjson.Get(object, path).Str != "tool_use" {
		return object
	}
	return rawjson.SetText(object, path, "end_turn")
}

func (d *anthropicDialect) whole(body gjson.Result) string {
	d.reported = rawjson.Has(body.Get("error"))
	if d.reported || !body.Get("content").IsArray() {
		return body.Raw
	}
	d.readMessage(body)
	if body.Get("stop_reason").Str == "" {
		d.ending = complete
	}
	if !d.altered() {
		return body.Raw
	}
	if !d.later {
		d.identity = identityOf(body, "id")
	}
	blocks := slices.Concat(d.blocks, slices.DeleteFunc(d.draft.Blocks(), d.isHidden))
	message := rawjson.Set(d.identity.onto(body.Raw), "content", rawjson.List(blocks))
	return d.withStopReason(d.withTotal(message, "usage"), "stop_reason")
}

func (d *anthropicDialect) end() (raw string, recalls []events.ToolCall) {
	blocks := d.draft.Blocks()
	for _, block := range blocks {
		if d.isHidden(block) {
			recalls = append(recalls, recall(gjson.Get(block, "id"), gjson.Get(block, "input")))
			continue
		}
		d.blocks = append(d.blocks, block)
	}
	return anthropic.Message(blocks), recalls
}

func (d *anthropicDialect) seen() string { return anthropic.Message(d.blocks) }

func (*anthropicDialect) tokens(usage gjson.Result) Usage {
	u := readUsage(usage, "input_tokens", "output_tokens")
	uncached, _ := count(usage, "input_tokens")
	u.Input = uncached + u.Cached + u.CacheWrite
	return u
}
