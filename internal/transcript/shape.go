package transcript

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// A conversation is what one JSON value of a file holds.
type conversation struct {
	// name is the conversation's own, if it has one.
	name    string
	heading Heading
	// loose marks a single message, which shares its record with others.
	loose bool
	items []Item
}

func (c *conversation) add(v value, at gjson.Result, m events.Message) {
	c.items = append(c.items, Item{Message: m, Line: v.lineAt(at.Index)})
}

func parseConversation(v value, format string) (conversation, error) {
	root := gjson.Parse(v.text)
	if format == "" {
		format = shapeOf(root)
	}
	switch format {
	case events.FormatEcho:
		return parseEcho(v, root)
	case FormatShareGPT:
		return parseShareGPT(v, root)
	case FormatChatGPT:
		return parseChatGPT(v, root)
	case events.FormatResponses:
		return parseResponses(v, root)
	}
	return parseRequest(v, root, format)
}

// shapeOf tells the format of a conversation, a list of messages or a message.
// What fits nothing is Echo's, whose errors list the fields that it has.
func shapeOf(root gjson.Result) string {
	messages := root
	switch {
	case root.IsArray():
	case rawjson.Has(root.Get("mapping")):
		return FormatChatGPT
	case rawjson.Has(root.Get("conversations")):
		return FormatShareGPT
	case rawjson.Has(root.Get("contents")):
		return events.FormatGemini
	case root.Get("text").Type != gjson.String && isResponses(root):
		return events.FormatResponses
	case rawjson.Has(root.Get("messages")) && root.Get("type").Str != events.CommandBatch:
		messages = root.Get("messages")
	case root.Get("text").Exists() || !rawjson.Has(rawjson.First(root, "parts", "tool_calls.0.function", "function_call")) && !root.Get("content").Exists():
		return events.FormatEcho
	}
	return providerOf(root, messages.Array())
}

// isResponses is true of a request body of the Responses API, and of an item that has
// no role.
func isResponses(root gjson.Result) bool {
	isBody := rawjson.Has(root.Get("input")) && !root.Get("type").Exists() && !rawjson.Has(rawjson.First(root, "messages", "role")) &&
		(root.Get("input").IsArray() || root.Get("model").Exists())
	isItem := !root.Get("role").Exists() && slices.ContainsFunc(provider.Clues(root), func(c provider.Clue) bool {
		return c.Shape == events.FormatResponses
	})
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

func parseEcho(v value, root gjson.Result) (conversation, error) {
	heading, text, err := takeHeading(v.text)
	c := conversation{loose: true, heading: heading}
	if err != nil {
		return c, atLine(v.line, err)
	}
	if record := root.Get("record"); record.Exists() {
		c.name, text = record.String(), rawjson.Unset(text, "record")
		if err := events.CheckRecord(c.name); err != nil && rawjson.Has(record) {
			return c, atLine(v.line, err)
		}
	}
	rewound := root.Get("rewound")
	if rewound.Exists() && !rewound.IsBool() {
		return c, atLine(v.line, provider.Invalid("rewound: want true or false"))
	}
	command, err := events.ParseCommand([]byte(formats.LowerRole(rawjson.Unset(text, "rewound"))))
	if err == nil && command.Kind() != events.CommandMessage {
		err = provider.Invalid("type %q: a transcript holds messages only", command.Type)
	}
	if err != nil {
		return c, atLine(v.line, err)
	}
	c.add(v, root, command.Message)
	c.items[0].Rewound = rewound.Bool()
	return c, nil
}

// parseRequest reads a request body, a bare list of messages, or one message.
func parseRequest(v value, root gjson.Result, format string) (conversation, error) {
	key := "messages"
	if format == events.FormatGemini {
		key = "contents"
	}
	c, messages := conversation{name: root.Get("record").String()}, root.Get(key)
	switch {
	case root.IsArray():
		messages = root
	case !rawjson.Has(messages) && rawjson.Has(rawjson.First(root, "role", "parts")):
		c.loose, messages = true, root
		if c.name != "" {
			heading, text, err := takeHeading(v.text)
			if err != nil {
				return c, atLine(v.line, err)
			}
			c.name, c.heading, messages = provider.SafeID(c.name, formats.MaxIDBytes), heading, gjson.Parse(rawjson.Unset(text, "record"))
		}
	case messages.Type != gjson.JSON:
		return c, atLine(v.line, provider.Invalid("want a request body for %s, with a list of %q", format, key))
	}
	if system, raw := systemOf(root, format); rawjson.Has(system) {
		c.add(v, system, events.Message{Role: events.RoleSystem, Format: format, Raw: json.RawMessage(raw)})
	}
	for _, m := range messages.Array() {
		if !m.IsObject() {
			return c, atLine(v.lineAt(m.Index), provider.Invalid("%s: want a list of objects", key))
		}
		c.add(v, m, events.Message{Format: format, Raw: json.RawMessage(m.Raw)})
	}
	return c, nil
}

// systemOf returns the system prompt that stands beside a request's messages,
// and the same as a message.
func systemOf(root gjson.Result, format string) (gjson.Result, string) {
	if format != events.FormatGemini {
		system := root.Get("system")
		return system, `{"role":"system","content":` + system.Raw + "}"
	}
	system := rawjson.First(root, "systemInstruction", "system_instruction", "config.systemInstruction", "config.system_instruction")
	switch {
	case system.Type == gjson.String:
		return system, `{"parts":[{"text":` + system.Raw + "}]}"
	case strings.EqualFold(system.Get("role").Str, "model"): // Gemini ignores the role here
		return system, rawjson.Unset(system.Raw, "role")
	}
	return system, system.Raw
}
