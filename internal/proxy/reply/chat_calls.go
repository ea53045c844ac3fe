package reply

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider/openai"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// chatCalls gathers the tool calls of Chat Completions from their pieces.
type chatCalls struct {
	all []*chatCall
	// latest is the call that each index in the stream stands for.
	latest map[int64]*chatCall
}

type chatCall struct {
	id, name  string
	arguments []byte
	// custom says that the tool takes any text, and is no function.
	custom    bool
	reasoning openai.ReasoningState

	// index is the client's, once the call is shown.
	index int
	shown bool
	// inherited is the signature that it got from a hidden call.
	inherited string
}

func (c *chatCalls) start() *chatCall {
	call := &chatCall{}
	c.all = append(c.all, call)
	return call
}

// addPiece returns the call that the piece belongs to.
func (c *chatCalls) addPiece(piece gjson.Result) *chatCall {
	if c.latest == nil {
		c.latest = map[int64]*chatCall{}
	}
	index := piece.Get("index").Int()
	call := c.latest[index]
	if call == nil || call.endsBefore(piece) {
		call = c.start()
		c.latest[index] = call
	}
	call.add(piece)
	return call
}

// endsBefore reports whether a piece with this call's index starts another call.
// Some servers give every call the index 0, and some of those give no ids. Others
// repeat the name in each piece, or give each piece a new id.
func (c *chatCall) endsBefore(piece gjson.Result) bool {
	id, name := piece.Get("id").Str, rawjson.First(piece, "function.name", "custom.name").Str
	hasNewID := id != "" && c.id != "" && id != c.id
	switch {
	case c.name == "":
		return false
	case hasNewID:
		return name != "" || json.Valid(c.arguments)
	case name == "":
		return false
	}
	saysMore := name != c.name || strings.HasPrefix(piece.Get("function.arguments").String(), "{")
	return saysMore && json.Valid(c.arguments)
}

func (c *chatCall) add(piece gjson.Result) {
	c.id = cmp.Or(c.id, piece.Get("id").Str)
	function, key := rawjson.Either(piece, "function", "custom")
	c.custom = c.custom || key == "custom"
	c.addFunction(function)
	c.reasoning.Add(piece)
}

// addFunction takes a name that comes in pieces, or again and again.
func (c *chatCall) addFunction(function gjson.Result) {
	name := function.Get("name").Str
	if c.name == "" || name != c.name && len(c.arguments) == 0 {
		c.name += name
	}
	c.arguments = append(c.arguments, rawjson.First(function, "arguments", "input").String()...)
}

// function names the function that is called, if it is one.
func (c *chatCall) function() string {
	if c.custom {
		return ""
	}
	return c.name
}

// isEmpty is true of a stray piece that has become no call.
func (c *chatCall) isEmpty() bool { return c.name == "" && len(c.arguments) == 0 }

// mayBecomeRecall reports whether the name so far leaves open whose call this is.
func (c *chatCall) mayBecomeRecall() bool {
	mayGrow := len(c.arguments) == 0 && c.name != events.ToolRecall
	return c.name == "" || mayGrow && strings.HasPrefix(events.ToolRecall, c.name)
}

func (c *chatCall) functionJSON() string {
	return `{"name":` + rawjson.Quote(c.name) + `,"arguments":` + rawjson.Quote(string(c.arguments)) + "}"
}

func (c *chatCall) json() string {
	call := rawjson.SetText("{}", "id", c.id)
	if c.custom {
		custom := `{"name":` + rawjson.Quote(c.name) + `,"input":` + rawjson.Quote(string(c.arguments)) + "}"
		return c.reasoning.Into(rawjson.Set(rawjson.SetText(call, "type", "custom"), "custom", custom))
	}
	return c.reasoning.Into(rawjson.Set(rawjson.SetText(call, "type", "function"), "function", c.functionJSON()))
}
