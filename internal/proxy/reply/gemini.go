package reply

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider/gemini"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

const (
	geminiParts  = "candidates.0.content.parts"
	geminiFinish = "candidates.0.finishReason"
	geminiUsage  = "usageMetadata"
	// emptyPart is what Gemini itself sends when it has nothing more to say.
	emptyPart = `{"text":""}`
)

// geminiDialect is the Gemini API's. A chunk of its stream has the form of a whole answer.
type geminiDialect struct {
	*splice
	identity identity
	// parts are those that the client has from the rounds that have ended.
	parts []string

	draft  gemini.Assembler
	filter partFilter
}

func (d *geminiDialect) begin() {
	d.draft, d.filter = gemini.Assembler{}, partFilter{splice: d.splice}
}

func (d *geminiDialect) read(chunk gjson.Result) {
	candidate := chunk.Get("candidates.0")
	for _, part := range candidate.Get("content.parts").Array() {
		d.draft.Add(part)
	}
	d.noteUsage(chunk.Get(geminiUsage))
	d.understood = d.understood || candidate.IsObject()
	switch candidate.Get("finishReason").Str {
	case "", "FINISH_REASON_UNSPECIFIED":
	case "STOP":
		d.ending = complete
	default:
		d.ending = stopped
	}
	if candidate.IsObject() {
		return
	}
	d.reported = d.reported || rawjson.Has(chunk.Get("error"))
	if rawjson.Has(chunk.Get("promptFeedback.blockReason")) {
		d.understood, d.ending = true, stopped
	}
}

func (*geminiDialect) undecided() bool { return false }

func (d *geminiDialect) show(chunk gjson.Result) shown {
	if !d.hide {
		return shown{now: chunk.Raw}
	}
	event := d.rewrite(chunk)
	if !d.hid || d.reported {
		return shown{now: event}
	}
	parts := gjson.Get(event, geminiParts).Raw
	isEmpty := slices.Contains([]string{"", "[]", "[" + emptyPart + "]"}, rawjson.Compact(parts))
	emptied := event
	if parts != "" {
		emptied = rawjson.Set(event, geminiParts, "["+emptyPart+"]")
	}
	switch {
	case d.ending == unfinished && isEmpty && parts != "":
		return shown{}
	case d.ending == unfinished:
		return shown{now: event}
	case isEmpty:
		return shown{held: emptied}
	case d.mayGoOn():
		return shown{now: rawjson.Unset(rawjson.Unset(event, geminiFinish), "candidates.0.finishMessage"), held: emptied}
	}
	return shown{held: event}
}

// rewrite returns a chunk without hidden calls, as a part of the one reply.
func (d *geminiDialect) rewrite(chunk gjson.Result) string {
	if d.identity == nil && !d.later {
		d.identity = identityOf(chunk, "responseId", "createTime")
	}
	event := rawjson.EditEach(chunk.Raw, geminiParts, d.filter.show)
	if !d.later {
		return event
	}
	return d.withTotal(d.identity.onto(event), geminiUsage)
}

func (d *geminiDialect) whole(body gjson.Result) string {
	d.read(body)
	if !d.understood {
		return body.Raw
	}
	d.ending = cmp.Or(d.ending, complete)
	answer := d.rewrite(body)
	if !d.altered() {
		return answer
	}
	if !body.Get("candidates.0").Exists() { // the prompt is blocked, and the client gets only that
		d.parts = nil
		return answer
	}
	parts := slices.Concat(d.parts, rawjson.Elements(gjson.Get(answer, geminiParts)))
	if len(parts) == 0 {
		parts = []string{emptyPart}
	}
	return rawjson.SetText(rawjson.Set(answer, geminiParts, rawjson.List(parts)), "candidates.0.content.role", "model")
}

func (d *geminiDialect) end() (raw string, recalls []events.ToolCall) {
	parts := d.joinHiddenCalls(d.draft.Parts())
	for _, part := range parts {
		call := gjson.Get(part, "functionCall")
		if d.hides(call.Get("name").Str) {
			recalls = append(recalls, recall(call.Get("id"), call.Get("args")))
		}
	}
	filter := partFilter{splice: d.splice}
	d.parts = append(d.parts, rawjson.Map(parts, filter.show)...)
	return gemini.Message(parts), recalls
}

func (d *geminiDialect) seen() string {
	var joined gemini.Assembler
	for _, part := range d.parts {
		joined.Add(gjson.Parse(part))
	}
	return gemini.Message(joined.Parts())
}

// tokens always reports the cache, since Gemini leaves out a count of 0.
func (*geminiDialect) tokens(usage gjson.Result) Usage {
	input, counted := count(usage, "promptTokenCount")
	cached, _ := count(usage, "cachedContentTokenCount")
	said, _ := count(usage, "candidatesTokenCount")
	thought, _ := count(usage, "thoughtsTokenCount")
	return Usage{Input: max(input, cached), Cached: cached, Output: said + thought, ReportsCache: counted}
}
