package transcript

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// parseRequest reads a request body, a bare list of messages, or one message.
func parseRequest(v value, root gjson.Result, format string) (conversation, error) {
	key := "messages"
	if format == events.FormatGemini {
		key = "contents"
	}
	c, messages := forRecord(root), root.Get(key)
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
			c.name, c.heading, messages = safeID(c.name), heading, gjson.Parse(rawjson.Unset(text, "record"))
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
