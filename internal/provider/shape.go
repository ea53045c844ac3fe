package provider

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// Shapes that are often sent as a provider's, though only a file may hold them.
const (
	ShapeAISDK     = "the AI SDK"
	shapeLangChain = "LangChain"
)

// LibraryFields are added to a part by a library or by MCP, and no provider takes them.
var LibraryFields = []string{"providerOptions", "providerMetadata", "_meta", "meta", "annotations"}

// A Clue is something in a message that only one format has.
type Clue struct {
	// Shape is the name of a format, or of a library whose messages Echo does not read.
	Shape string
	// What says where the clue is, for an error.
	What string
}

// CheckShape refuses a message that has another format's fields or parts. What no
// format is known to have passes, since providers and servers keep adding to theirs.
func CheckShape(message gjson.Result, format string) error {
	for _, clue := range Clues(message) {
		switch clue.Shape {
		case format:
			continue
		case ShapeAISDK, shapeLangChain:
			return Invalid("%s belongs to %s's own messages: send the provider's message, or Echo's text and tool_calls", clue.What, clue.Shape)
		}
		return Invalid("%s belongs to the format %s", clue.What, clue.Shape)
	}
	return nil
}

// Clues returns what tells the format of a message. Plain text has none.
func Clues(message gjson.Result) []Clue {
	var clues []Clue
	for key, value := range message.ForEach {
		shape := shapeOfField(message, key.Str, value)
		if shape != "" {
			clues = append(clues, Clue{shape, describeField(key.Str, value)})
		}
		if key.Str != "content" || !value.IsArray() {
			continue
		}
		for i, part := range value.Array() {
			shape := shapeOfPart(part)
			if shape != "" {
				clues = append(clues, Clue{shape, fmt.Sprintf("content[%d]: %.60s", i, part.Get("type").Str)})
			}
		}
	}
	return clues
}

func describeField(key string, value gjson.Result) string {
	if value.Type == gjson.String && (key == "type" || key == "role") {
		return fmt.Sprintf("%s %.60q", key, value.Str)
	}
	return key
}

func shapeOfField(message gjson.Result, key string, value gjson.Result) string {
	if value.Type == gjson.Null || value.Raw == "[]" {
		return ""
	}
	switch key {
	case "tool_calls":
		if value.Get("0.args").Exists() {
			return shapeLangChain
		}
		return events.FormatOpenAI
	case "function_call", "tool_call_id", "choices":
		return events.FormatOpenAI
	case "candidates":
		return events.FormatGemini
	case "toolCalls", "toolCallId", "toolInvocations":
		return ShapeAISDK
	case "parts":
		return shapeOfParts(message, value)
	case "output":
		if value.IsArray() && !message.Get("role").Exists() {
			return events.FormatResponses
		}
	case "type":
		return shapeOfType(message, value.Str)
	}
	return ""
}

func shapeOfParts(message, parts gjson.Result) string {
	switch {
	case rawjson.Has(message.Get("content")): // the parts repeat it
		return ""
	case parts.Get("0.type").Exists():
		return ShapeAISDK
	}
	return events.FormatGemini
}

// shapeOfType reads the type of a message that has no role, as most of the
// Responses API's items have none.
func shapeOfType(message gjson.Result, kind string) string {
	if message.Get("role").Exists() {
		return ""
	}
	switch kind {
	case "human", "ai", "system", "tool", "constructor":
		return shapeLangChain
	case "tool-call", "tool-result":
		return ShapeAISDK
	case "tool_use", "tool_result", "server_tool_use", "thinking":
		return events.FormatAnthropic
	case "reasoning", "item_reference":
		return events.FormatResponses
	}
	if strings.HasSuffix(kind, "_call") || strings.HasSuffix(kind, "_call_output") {
		return events.FormatResponses
	}
	return ""
}

func shapeOfPart(part gjson.Result) string {
	has := func(names ...string) bool { return rawjson.Has(rawjson.First(part, names...)) }
	kind := part.Get("type").Str
	switch kind {
	case "input_text", "output_text", "input_image", "input_file", "function_call", "function_call_output":
		return events.FormatResponses
	case "image_url":
		return events.FormatOpenAI
	case "tool_use", "tool_result", "redacted_thinking", "search_result", "container_upload", "compaction":
		return events.FormatAnthropic
	case "thinking":
		if part.Get("thinking").IsArray() { // Mistral's
			return events.FormatOpenAI
		}
		return events.FormatAnthropic
	case "reasoning", "redacted-reasoning", "step-start":
		return ShapeAISDK
	case "tool_call":
		return shapeLangChain
	case "input_audio":
		if has("input_audio") {
			return events.FormatOpenAI
		}
		return events.FormatResponses
	case "image", "file", "document", "audio":
		switch {
		case has("source"):
			return events.FormatAnthropic
		case has("file"):
			return events.FormatOpenAI
		case has("base64", "source_type", "mime_type"):
			return shapeLangChain
		case has("image", "data", "url", "mediaType"):
			return ShapeAISDK
		}
	}
	switch {
	case strings.HasPrefix(kind, "tool-"):
		return ShapeAISDK
	case strings.HasSuffix(kind, "_tool_use"), strings.HasSuffix(kind, "_tool_result"):
		return events.FormatAnthropic
	}
	return ""
}
