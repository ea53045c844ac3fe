package reply

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
)

// A partFilter takes the hidden calls out of one round's parts, given in order.
type partFilter struct {
	*splice
	// signature is a hidden call's. Gemini signs only the first call of a reply, and
	// refuses a reply whose first call is not signed, so the next call inherits it.
	signature string
	// tool is the latest call's. If the client asks for arguments to be streamed, parts
	// without a name go on with that call.
	tool string
}

// show returns the part as the client gets it, or "".
func (f *partFilter) show(part string) string {
	call := gjson.Get(part, "functionCall")
	if !rawjson.Has(call) {
		return part
	}
	own := gjson.Get(part, "thoughtSignature").Str
	f.tool = cmp.Or(call.Get("name").Str, f.tool)
	if f.noteCall(f.tool) {
		f.signature = cmp.Or(f.signature, own)
		return ""
	}
	part = rawjson.SetText(part, "thoughtSignature", cmp.Or(own, f.signature))
	f.signature = ""
	return part
}

// joinHiddenCalls makes one part of each hidden call whose arguments were streamed.
func (d *geminiDialect) joinHiddenCalls(parts []string) []string {
	var joined []string
	open := -1 // where the latest call is, if it is hidden
	for _, part := range parts {
		call := gjson.Get(part, "functionCall")
		name := call.Get("name").Str
		switch {
		case d.hides(name):
			open = len(joined)
			joined = append(joined, withArguments(part, call))
		case rawjson.Has(call) && name == "" && open >= 0:
			joined[open] = withArguments(joined[open], call)
		case rawjson.Has(call):
			open = -1
			joined = append(joined, part)
		default:
			joined = append(joined, part)
		}
	}
	return joined
}

// withArguments adds a piece's partial arguments to the call in part. It takes paths
// of one key, which is all that echo_recall has.
func withArguments(part string, piece gjson.Result) string {
	for _, partial := range piece.Get("partialArgs").Array() {
		path := "functionCall.args." + gjson.Escape(strings.TrimPrefix(partial.Get("jsonPath").Str, "$."))
		switch value := rawjson.First(partial, "stringValue", "numberValue", "boolValue"); {
		case value.Type == gjson.String:
			part = rawjson.SetText(part, path, gjson.Get(part, path).Str+value.Str)
		case value.Exists():
			part = rawjson.Set(part, path, value.Raw)
		}
	}
	return rawjson.Unset(rawjson.Unset(part, "functionCall.partialArgs"), "functionCall.willContinue")
}
