package gemini

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// rates bill an image by tiles of 768 pixels, as Gemini 2 does, and at least at
// Gemini 3's flat price.
var rates = provider.Rates{
	Page: 1200,
	Image: func(width, height int) int {
		const mostTiles = 16
		return max(1120, 258*min(mostTiles, ((width+767)/768)*((height+767)/768)))
	},
}

// serverToolKeys mark the traffic of a tool that Gemini runs. Its signature holds
// the tool's result, and is no reasoning that could be left out.
var serverToolKeys = []string{"toolCall", "tool_call", "toolResponse", "tool_response"}

func isThought(part gjson.Result) bool { return part.Get("thought").Bool() }

// signatureOf returns the signature of the reasoning that led to a part, or "".
func signatureOf(part gjson.Result) string {
	signature := rawjson.First(part, signatureKeys...).Str
	if signature == Placeholder || rawjson.Has(rawjson.First(part, serverToolKeys...)) {
		return ""
	}
	return signature
}

// Weigh implements [provider.Format].
func (API) Weigh(raw gjson.Result) provider.Weight {
	var w provider.Weight
	counted := slices.Concat([]string{"text", "thought"}, callKeys, responseKeys, codeKeys, signatureKeys)
	for _, part := range raw.Get("parts").Array() {
		switch {
		case isThought(part):
			w.Reasoning += rates.Rest(part)
		case rawjson.Has(rawjson.First(part, serverToolKeys...)):
			w.Attached += rates.Rest(part)
		default:
			w.Attached += rates.Rest(part, counted...)
			w.Attached += rates.Rest(rawjson.First(part, responseKeys...), "id", "name", "response")
			if signatureOf(part) != "" {
				w.Reasoning += rates.Field("signature", rawjson.First(part, signatureKeys...))
			}
		}
	}
	return w
}

// WithoutReasoning implements [provider.Format]. A first call gets the placeholder
// when it is rendered.
func (API) WithoutReasoning(raw gjson.Result) string {
	parts := rawjson.Map(rawjson.Elements(raw.Get("parts")), func(part string) string {
		switch v := gjson.Parse(part); {
		case isThought(v):
			return ""
		case signatureOf(v) != "":
			return rawjson.Tidy(part, signatureKeys...)
		}
		return part
	})
	return rawjson.Set(raw.Raw, "parts", rawjson.List(parts))
}

// Rewrite implements [provider.Format]. The text takes the place of the first part
// of text, and each signature stays on its part.
func (API) Rewrite(raw gjson.Result, m events.Message) string {
	var parts []string
	text, calls, found := m.Text, m.ToolCalls, false
	for _, part := range raw.Get("parts").Array() {
		signature := signatureOf(part)
		_, callKey := rawjson.Either(part, callKeys...)
		switch {
		case isThought(part):
			parts = append(parts, part.Raw)
			found = true
		case callKey != "" && len(calls) > 0:
			if text != "" {
				parts = append(parts, textPart(text))
			}
			parts = append(parts, rawjson.Set(part.Raw, callKey+".args", provider.ArgumentObject(calls[0].Arguments)))
			text, calls = "", calls[1:]
			found = found || signature != ""
		case rawjson.Has(part.Get("text")) && (text != "" || signature != ""):
			parts = append(parts, rawjson.SetText(textPart(text), "thoughtSignature", signature))
			text = ""
			found = found || signature != ""
		}
	}
	if !found {
		return ""
	}
	if text != "" {
		parts = append(parts, textPart(text))
	}
	return Message(parts)
}
