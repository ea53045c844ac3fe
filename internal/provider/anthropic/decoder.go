package anthropic

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// A decoder holds a reply as far as it has come.
type decoder struct {
	stamp, seed string

	blocks []*draftBlock
	// open has the blocks by their index in the stream.
	open  map[int64]*draftBlock
	text  provider.Visible
	stop  string
	usage events.Usage
}

// A draftBlock is a block as it started, and what has been added to it.
type draftBlock struct {
	start string
	// added has the new text of each field.
	added map[string][]byte
	input []byte
}

// deltaFields names the field that each type of delta adds text to.
var deltaFields = map[string]string{
	"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature", "compaction_delta": "content",
}

// newDecoder returns a decoder that puts stamp on a reply that has thinking. Paused
// is that of the request. For the seed, see [provider.Finish].
func newDecoder(stamp, seed, paused string) provider.Decoder {
	d := &decoder{stamp: stamp, seed: seed, open: map[int64]*draftBlock{}}
	for _, block := range gjson.Parse(paused).Array() {
		d.startBlock(block)
	}
	return d
}

func (d *decoder) Usage() events.Usage { return d.usage }

func (d *decoder) Event(event gjson.Result) (string, error) {
	index := event.Get("index").Int()
	switch event.Get("type").Str {
	case "message_start":
		d.readUsage(event.Get("message.usage"))
	case "content_block_start":
		text := d.startBlock(event.Get("content_block"))
		d.open[index] = d.blocks[len(d.blocks)-1]
		return text, nil
	case "content_block_delta":
		return d.addDelta(d.open[index], event.Get("delta"))
	case "message_delta":
		d.readUsage(event.Get("usage"))
		d.stop = cmp.Or(event.Get("delta.stop_reason").Str, d.stop)
	default:
		if rawjson.Has(event.Get("error")) {
			return "", API{}.Problem(0, []byte(event.Raw))
		}
	}
	return "", nil
}

func (d *decoder) Whole(body gjson.Result) error {
	if rawjson.Has(body.Get("error")) {
		return API{}.Problem(0, []byte(body.Raw))
	}
	d.readUsage(body.Get("usage"))
	d.stop = cmp.Or(body.Get("stop_reason").Str, "end_turn")
	for _, block := range body.Get("content").Array() {
		d.startBlock(block)
	}
	return nil
}

// readUsage counts cached input as input, as the other providers do.
func (d *decoder) readUsage(usage gjson.Result) {
	input := usage.Get("input_tokens").Int() + usage.Get("cache_read_input_tokens").Int() + usage.Get("cache_creation_input_tokens").Int()
	d.usage.InputTokens = max(d.usage.InputTokens, int(input))
	d.usage.OutputTokens = max(d.usage.OutputTokens, int(usage.Get("output_tokens").Int()))
}

func (d *decoder) startBlock(block gjson.Result) (text string) {
	d.blocks = append(d.blocks, &draftBlock{start: block.Raw, added: map[string][]byte{}})
	if block.Get("type").Str != "text" {
		return ""
	}
	return d.text.Add(block.Get("text").Str)
}

func (d *decoder) addDelta(block *draftBlock, delta gjson.Result) (string, error) {
	if block == nil {
		return "", provider.Fail(provider.Unavailable, "the stream adds to a block that it has not started")
	}
	kind := delta.Get("type").Str
	field, isText := deltaFields[kind]
	switch {
	case isText:
		block.added[field] = append(block.added[field], delta.Get(field).Str...)
	case kind == "input_json_delta":
		block.input = append(block.input, delta.Get("partial_json").Str...)
	case kind == "citations_delta" && delta.Get("citation").IsObject():
		citations := rawjson.Elements(gjson.Get(block.start, "citations"))
		block.start = rawjson.Set(block.start, "citations", rawjson.List(append(citations, delta.Get("citation").Raw)))
	}
	if field != "text" {
		return "", nil
	}
	return d.text.Add(delta.Get("text").Str), nil
}

// finished returns the block's JSON.
func (b *draftBlock) finished() string {
	block := b.start
	for _, field := range []string{"text", "thinking", "signature", "content"} {
		if len(b.added[field]) > 0 {
			block = rawjson.SetText(block, field, gjson.Get(block, field).Str+string(b.added[field]))
		}
	}
	if len(b.input) > 0 {
		block = rawjson.Set(block, "input", provider.ArgumentObject([]byte(rawjson.Quote(string(b.input)))))
	}
	return block
}

func (d *decoder) Reply() (provider.Reply, error) {
	if d.stop == "" {
		return provider.Reply{}, provider.Unfinished()
	}
	if err := provider.EndingFailure(d.stop); err != nil {
		return provider.Reply{}, err
	}
	var blocks []string
	var calls []events.ToolCall
	for _, draft := range d.blocks {
		block := tidyBlock(draft.finished())
		if rawjson.Type(block) == "" {
			continue
		}
		blocks = append(blocks, block)
		if rawjson.Type(block) == "tool_use" {
			arguments := cmp.Or(string(draft.input), gjson.Get(block, "input").Raw)
			calls = append(calls, events.ToolCall{ID: gjson.Get(block, "id").Str, Name: gjson.Get(block, "name").Str, Arguments: []byte(arguments)})
		}
	}
	if d.stop == "pause_turn" && len(calls) == 0 {
		return provider.Reply{Paused: rawjson.List(blocks)}, nil
	}
	reply, err := provider.Finish(d.text.String(), calls, provider.EndingOf(d.stop) == provider.CutShort, d.seed)
	if err != nil || reply.Cut || !slices.ContainsFunc(blocks, needsRaw) {
		return reply, err
	}
	raw := `{"role":"assistant","content":` + rawjson.List(blocks) + "}"
	if slices.ContainsFunc(blocks, isThinking) {
		raw = rawjson.SetText(raw, provider.StampField, d.stamp)
	}
	reply.Message.Format, reply.Message.Raw = events.FormatAnthropic, []byte(raw)
	return reply, nil
}

// needsRaw is true of a block that a message's text and calls cannot stand for.
func needsRaw(block string) bool {
	kind := rawjson.Type(block)
	return kind != "text" && kind != "tool_use" || gjson.Get(block, "caller.tool_id").Exists()
}

// An Assembler folds an answer into its blocks. Unlike a decoder it keeps them
// however the reply ends.
type Assembler struct{ d decoder }

// NewAssembler returns an Assembler for one answer.
func NewAssembler() *Assembler { return &Assembler{decoder{open: map[int64]*draftBlock{}}} }

// Start takes a whole message, or the one that starts a stream.
func (a *Assembler) Start(message gjson.Result) {
	for _, block := range message.Get("content").Array() {
		a.d.startBlock(block)
	}
}

// Event takes an event that starts a block or adds to one.
func (a *Assembler) Event(event gjson.Result) error {
	if _, err := a.d.Event(event); err != nil {
		return err
	}
	if sealed := event.Get("delta.encrypted_content"); rawjson.Has(sealed) {
		block := a.d.open[event.Get("index").Int()]
		block.start = rawjson.Set(block.start, "encrypted_content", sealed.Raw)
	}
	return nil
}

// Blocks returns the blocks as a reply that is not streamed has them.
func (a *Assembler) Blocks() []string {
	var blocks []string
	for _, draft := range a.d.blocks {
		blocks = append(blocks, draft.finished())
	}
	return blocks
}

// Message returns a reply's blocks as a message that Anthropic takes back, or "" if
// it would be empty.
func Message(blocks []string) string {
	blocks = rawjson.Map(blocks, tidyBlock)
	if len(blocks) == 0 {
		return ""
	}
	return `{"role":"assistant","content":` + rawjson.List(blocks) + "}"
}
