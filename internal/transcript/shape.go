package transcript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// shapeOf tells the format of a conversation, a list of messages, a message or a line of a
// log. It is "" for what fits none.
func shapeOf(root gjson.Result) string {
	has := func(name string) bool { return root.Get(name).Exists() }
	switch {
	case root.IsArray():
		return shapeOfMessages(root, root.Array())
	case has("mapping"), has("current_node"), has("create_time") && has("title"):
		return formatChatGPT
	case has("chat_messages"):
		return formatClaude
	case rawjson.Has(root.Get("conversations")) && !has("conversations.0.messages"):
		return formatShareGPT
	case rawjson.Has(root.Get("contents")):
		return events.FormatGemini
	case isCodexLine(root):
		return formatCodex
	case isClaudeCodeLine(root):
		return formatClaudeCode
	case root.Get("text").Type != gjson.String && isResponses(root):
		return events.FormatResponses
	case rawjson.Has(root.Get("messages")) && root.Get("type").Str != events.CommandBatch:
		return shapeOfMessages(root, root.Get("messages").Array())
	case isEcho(root):
		return events.FormatEcho
	}
	return shapeOfMessages(root, []gjson.Result{root})
}

// isEcho is also true of a command that is no message, which gets an error of its own.
func isEcho(root gjson.Result) bool {
	kind := root.Get("type").Str
	if kind != "" && kind != events.CommandMessage {
		_, err := events.ParseCommand([]byte(root.Raw))
		return err == nil
	}
	if root.Get("text").Exists() {
		return true
	}
	isProviders := root.Get("content").Exists() || rawjson.Has(rawjson.First(root, "parts", "tool_calls.0.function", "function_call"))
	return !isProviders && (rawjson.Has(rawjson.First(root, "raw", "tool_calls", "tool_call_id")) || strings.EqualFold(root.Get("role").Str, events.RoleTool))
}

func shapeOfMessages(root gjson.Result, messages []gjson.Result) string {
	switch {
	case slices.ContainsFunc(messages, isLangChain):
		return formatLangChain
	case slices.ContainsFunc(messages, isAISDK):
		return formatAISDK
	case slices.ContainsFunc(messages, func(m gjson.Result) bool { return !isMessage(m) }):
		return ""
	}
	return providerOf(root, messages)
}

// isResponses is true of a request body of the Responses API, and of an item that has
// no role.
func isResponses(root gjson.Result) bool {
	isBody := rawjson.Has(root.Get("input")) && !root.Get("type").Exists() && !rawjson.Has(rawjson.First(root, "messages", "role")) &&
		(root.Get("input").IsArray() || root.Get("model").Exists())
	isItem := !root.Get("role").Exists() && slices.ContainsFunc(provider.Clues(root), isResponsesClue)
	return isBody || isItem
}

// providerOf goes by what only one provider has. Plain text is valid for both
// OpenAI and Anthropic, so there the rest of the request decides.
func providerOf(root gjson.Result, messages []gjson.Result) string {
	hasSystem, suitsOpenAI := false, false
	for _, m := range messages {
		for _, clue := range provider.Clues(m) {
			if formats.Named(clue.Shape) != nil {
				return clue.Shape
			}
		}
		if rawjson.Has(m.Get("parts")) && !rawjson.Has(m.Get("content")) {
			return events.FormatGemini
		}
		role := strings.ToLower(m.Get("role").Str)
		hasSystem = hasSystem || role == events.RoleSystem
		suitsOpenAI = suitsOpenAI || role == "tool" || role == "function" || role == "developer"
		for _, kind := range m.Get("content.#.type").Array() {
			switch kind.Str {
			case "input_audio", "file", "refusal":
				suitsOpenAI = true
			case "image", "document", "tool_addition", "tool_reference":
				return events.FormatAnthropic
			}
		}
	}
	if suitsOpenAI {
		return events.FormatOpenAI
	}
	if rawjson.Has(rawjson.First(root, "system", "anthropic_version", "tools.0.input_schema")) ||
		!hasSystem && strings.HasPrefix(root.Get("model").Str, "claude") {
		return events.FormatAnthropic
	}
	return events.FormatOpenAI
}

// isMessage says that a provider could have written m. A role beside some other field for
// the text, or parts that are not Gemini's, would be read as an empty message.
func isMessage(m gjson.Result) bool {
	switch {
	case !m.IsObject() || slices.ContainsFunc(provider.Clues(m), isResponsesClue):
		return true // its format's reader says what is wrong with it
	case m.Get("content").Exists():
		return m.Get("role").Exists()
	case m.Get("parts").IsArray():
		return !slices.ContainsFunc(m.Get("parts").Array(), func(part gjson.Result) bool { return part.Get("content").Exists() })
	}
	hasCalls := rawjson.Has(rawjson.First(m, "tool_calls", "function_call"))
	return m.Get("role").Exists() && (hasCalls || !rawjson.Has(rawjson.First(m, "text", "message", "value", "body", "msg")))
}

func isResponsesClue(c provider.Clue) bool { return c.Shape == events.FormatResponses }

// unknownShape names the fields of a value, and of the first of its messages.
func unknownShape(root gjson.Result) error {
	fields := func(object gjson.Result) string {
		names := object.Get("@keys").Array()
		return fmt.Sprintf("%.200s", names[:min(len(names), 12)])
	}
	what := "an object with the fields " + fields(root)
	if first := rawjson.First(root, "messages.0", "conversations.0", "0"); first.IsObject() {
		what = "a list of objects with the fields " + fields(first)
	}
	return unknown(what)
}

func unknown(what string) error {
	return events.Errorf(events.CodeUnknownField, "Echo does not know this shape, %s. %s", what, knownShapes())
}

func knownShapes() string { return "Echo reads the formats " + strings.Join(Formats(), ", ") }

// lowered returns a role or a type, however it is spaced and capitalised.
func lowered(field gjson.Result) string { return strings.ToLower(strings.TrimSpace(field.String())) }
