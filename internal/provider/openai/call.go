package openai

import (
	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/synapse"
)

// DefaultBaseURL is OpenAI's own.
const DefaultBaseURL = "https://api.openai.com/v1"

// Vendor implements [provider.Protocol].
func (API) Vendor() provider.Vendor {
	return provider.Vendor{
		Name: "openai", BaseURL: DefaultBaseURL, KeyVariable: "OPENAI_API_KEY",
		OwnFields: []string{"model", "messages", "stream", "tools", "tool_choice", "n"},
	}
}

// NewCall implements [provider.Protocol].
func (a API) NewCall(s provider.Settings, req provider.Request) provider.Call {
	stamp := provider.Digest(s.Model)
	messages, _ := req.Conversation(a.Layout())
	provider.DropOthersRaw(messages, stamp)
	body := `{"model":` + rawjson.Quote(s.Model) + `,"messages":` + rawjson.List(render(messages, true))
	if !req.Whole {
		body += `,"stream":true,"stream_options":{"include_usage":true}`
	}
	if s.ReasoningEffort != "" {
		body += `,"reasoning_effort":` + rawjson.Quote(s.ReasoningEffort)
	}
	tools := a.Declare(req.Tools)
	if len(tools) > 0 {
		body += `,"tools":` + rawjson.List(tools)
	}
	if len(tools) > 0 && req.NoTools {
		body += `,"tool_choice":"none"`
	}
	body = provider.WithExtra(body+"}", s.Extra)
	return provider.Call{Path: "/chat/completions", Header: provider.Bearer(s.APIKey), Body: body, Decoder: newDecoder(stamp, body)}
}

// Declare implements [provider.Format].
func (API) Declare(tools []provider.Tool) []string {
	return rawjson.Map(provider.Declarations(tools, "parameters"), func(function string) string {
		return `{"type":"function","function":` + function + "}"
	})
}

// Problem implements [provider.Protocol].
func (API) Problem(status int, body []byte) *synapse.Error { return provider.ReadProblem(status, body) }
