package responses

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// mediaTexts stand in the text for the parts that have none.
var mediaTexts = map[string]string{
	"input_image": "[image]", "computer_screenshot": "[image]", "input_audio": "[audio]",
	"input_file": "[file]", "input_video_reference": "[video]",
}

// Derive implements [provider.Format]. In a list, which may be a whole response's
// output, each run of the model's items is one message, and so is each other item.
func (API) Derive(raw gjson.Result) ([]events.Message, error) {
	items, listed := itemsOf(raw)
	var runs [][]gjson.Result
	for i, item := range items {
		err := checkItem(item)
		if err != nil && listed {
			err = provider.Within(fmt.Sprintf("item %d", i), err)
		}
		if err != nil {
			return nil, err
		}
		if i == 0 || RoleOf(item) != events.RoleAssistant || RoleOf(items[i-1]) != events.RoleAssistant {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], item)
	}
	if len(runs) > events.MaxBatch {
		return nil, provider.TooManyPieces(len(runs))
	}
	if len(runs) == 0 {
		return []events.Message{{Role: events.RoleAssistant, Raw: json.RawMessage(Wrap(nil))}}, nil
	}
	var messages []events.Message
	for _, run := range runs {
		m := deriveRun(run)
		m.Raw = json.RawMessage(run[0].Raw)
		if listed {
			m.Raw = json.RawMessage(wrapLike(raw, rawsOf(run)))
		}
		messages = append(messages, m)
	}
	return messages, nil
}

// wrapLike returns the Raw for items, with the stamp that old has.
func wrapLike(old gjson.Result, items []string) string {
	return rawjson.SetText(Wrap(items), provider.StampField, old.Get(provider.StampField).Str)
}

func rawsOf(items []gjson.Result) []string {
	raws := make([]string, len(items))
	for i, item := range items {
		raws[i] = item.Raw
	}
	return raws
}

// itemType admits types that are newer than Echo.
var itemType = regexp.MustCompile(`^[a-z0-9_]+$`)

func checkItem(item gjson.Result) error {
	if err := provider.CheckShape(item, events.FormatResponses); err != nil {
		return err
	}
	kind, content := typeOf(item), item.Get("content")
	switch {
	case kind == "item_reference":
		return provider.Invalid("item_reference stands for an item that only OpenAI has: send the item itself, or ask with store:false")
	case !item.IsObject() || kind == "" || isInputPart(item):
		return provider.Invalid(`want an item with a "type" or a "role", or a response with "output"`)
	case !itemType.MatchString(kind) || kind == "error" || (kind != typeMessage && content.Type == gjson.String):
		return provider.Invalid("type %.60q: want an item of a response's output or a request's input, and no event of a stream", kind)
	case RoleOf(item) == "":
		return provider.Invalid("role %.40q: want user, assistant, system or developer", item.Get("role").String())
	case kind != typeMessage:
		return nil
	case !item.Get("role").Exists():
		return provider.Invalid(`a message needs "role"`)
	case content.Type != gjson.String && !content.IsArray():
		return provider.Invalid("content: want a string or a list of parts")
	}
	for i, part := range content.Array() {
		if content.IsArray() && part.Get("type").Str == "" {
			return provider.Invalid(`content[%d]: want an object with a "type"`, i)
		}
	}
	return nil
}

func deriveRun(items []gjson.Result) events.Message {
	m := events.Message{Role: RoleOf(items[0])}
	var texts []string
	for _, item := range items {
		switch {
		case isResult(item):
			m.ToolCallID, m.Name = item.Get(callIDKey(item)).String(), item.Get("name").Str
			m.IsError = item.Get("status").Str == "failed"
			texts = append(texts, contentText(item.Get("output")))
		case isCall(item):
			m.ToolCalls = append(m.ToolCalls, deriveCall(item))
		case typeOf(item) == typeMessage:
			texts = append(texts, contentText(item.Get("content")))
		}
	}
	m.Text = provider.JoinTexts(texts)
	return m
}

// argumentKeys are where the types of call have their arguments.
var argumentKeys = []string{"arguments", "input", "action", "actions", "operation"}

func deriveCall(item gjson.Result) events.ToolCall {
	call := events.ToolCall{
		ID: item.Get("call_id").String(), Name: item.Get("name").Str,
		Arguments: provider.Arguments(rawjson.First(item, argumentKeys...)),
	}
	if !isPlainCall(item) {
		call.Name = cmp.Or(call.Name, strings.TrimSuffix(typeOf(item), "_call"))
	}
	return call
}

// isPlainCall is true of the calls whose results Echo can write itself.
func isPlainCall(item gjson.Result) bool {
	return typeOf(item) == typeFunctionCall || typeOf(item) == typeCustomCall
}

// contentText gives a part that it does not know, such as a shell's output, as JSON.
func contentText(content gjson.Result) string {
	var texts []string
	for _, part := range content.Array() { // any other value is its own only element
		text := rawjson.First(part, "text", "refusal")
		switch {
		case text.Exists():
			texts = append(texts, text.String())
		case part.Type == gjson.JSON:
			texts = append(texts, cmp.Or(mediaTexts[part.Get("type").Str], rawjson.Compact(part.Raw)))
		default:
			texts = append(texts, part.String())
		}
	}
	return provider.JoinTexts(texts)
}
