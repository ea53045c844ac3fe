// Package formats finds a provider's API by name, and applies it to Echo's messages.
//
// [Expand] takes a provider's message in, and [Render] gives a context out in a
// provider's form. A message's Raw is only ever sent in its own format. In any other,
// the message is written from its text and calls.
package formats

import (
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/anthropic"
	"github.com/echo/echo/internal/provider/gemini"
	"github.com/echo/echo/internal/provider/openai"
	"github.com/echo/echo/internal/provider/responses"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// All returns every API.
func All() []provider.API {
	return []provider.API{openai.API{}, responses.API{}, anthropic.API{}, gemini.API{}}
}

// Named returns the API of a format, or nil. The format echo has none.
func Named(format string) provider.API {
	for _, api := range All() {
		if api.Name() == format {
			return api
		}
	}
	return nil
}

// OfVendor returns the API that a configuration's "provider" names, or nil.
func OfVendor(name string) provider.API {
	for _, api := range All() {
		if api.Vendor().Name == name {
			return api
		}
	}
	return nil
}

// Check returns an [*events.Error] unless a context can have this format.
func Check(format string) error {
	if format == "" || format == events.FormatEcho || Named(format) != nil {
		return nil
	}
	return provider.Invalid("format %.40q: want echo, openai, responses, anthropic or gemini", format)
}

// Render returns c as {"tokens":N, ...} with the request fields of a provider. For
// the format "echo" or "" it returns c itself. For alternate, see [provider.Arrange].
//
// A context that ends with the model's text still does: the caller adds the user's
// next message.
func Render(c events.Context, format string, alternate bool) (json.RawMessage, error) {
	if err := Check(format); err != nil {
		return nil, err
	}
	api := Named(format)
	if api == nil {
		if c.Messages == nil {
			c.Messages = []events.ContextMessage{}
		}
		return events.Marshal(c)
	}
	messages, _ := provider.Arrange(c.Messages, api.Layout(), alternate)
	fields := api.Render(messages, alternate)[1:]
	if len(c.Tools) > 0 {
		fields = `"tools":` + rawjson.List(api.Declare(provider.ToolsOf(c.Tools))) + "," + fields
	}
	out, err := events.Marshal(json.RawMessage(fmt.Sprintf(`{"tokens":%d,%s`, c.Tokens, fields)))
	if err != nil {
		return nil, events.Errorf(events.CodeInternal, "render the context for %s: %v", format, err)
	}
	return out, nil
}

// Added returns the most tokens that [Render] adds to these messages: an opening turn,
// fillers and prefixes. It reads no Raw, and is cheap.
func Added(messages []events.ContextMessage, format string, alternate bool) int {
	api := Named(format)
	if api == nil {
		return 0
	}
	_, added := provider.Arrange(messages, api.Layout(), alternate)
	return added
}

// AddedToRequest is [Added] for a request that Echo makes itself. The rest of such a
// request is in [provider.PromptTokens] and [provider.Tool.Tokens].
func AddedToRequest(messages []events.ContextMessage, format string) int {
	api := Named(format)
	if api == nil {
		return 0
	}
	_, added := provider.Request{Messages: messages}.Conversation(api.Layout())
	return added
}

// MovesSystemFirst says whether [Render] takes every system message to the front.
func MovesSystemFirst(format string, alternate bool) bool {
	api := Named(format)
	return api != nil && (alternate || api.Layout().SystemApart)
}

// Weigh estimates what m.Raw sends beyond m.Text and m.ToolCalls. It is zero for a
// message without Raw.
func Weigh(m events.Message) provider.Weight {
	api, raw := owner(m)
	if api == nil {
		return provider.Weight{}
	}
	return api.Weigh(raw)
}

// WithoutReasoning returns m with a Raw that has no reasoning, and that its provider
// still takes. Attachments stay.
func WithoutReasoning(m events.Message) events.Message {
	api, raw := owner(m)
	if api == nil {
		return m
	}
	return withRaw(m, api.WithoutReasoning(raw))
}

// Rewritten takes a message whose Text, or whose calls' Arguments, have been changed.
// It returns it with a Raw that has the old reasoning, untouched and in its place, the
// new text and calls, and no attachments. Raw and Format are empty if there is no
// reasoning to keep.
func Rewritten(m events.Message) events.Message {
	api, raw := owner(m)
	if api == nil || m.Role != events.RoleAssistant {
		return withRaw(m, "")
	}
	return withRaw(m, api.Rewrite(raw, m))
}

// owner returns the API that would send the message's Raw, or nil.
func owner(m events.Message) (provider.API, gjson.Result) {
	api := Named(m.Format)
	if api == nil {
		return nil, gjson.Result{}
	}
	raw, own := provider.Own(m, m.Format)
	if !own {
		return nil, gjson.Result{}
	}
	return api, raw
}

func withRaw(m events.Message, raw string) events.Message {
	if raw == "" {
		m.Format, m.Raw = "", nil
		return m
	}
	m.Raw = json.RawMessage(raw)
	return m
}
