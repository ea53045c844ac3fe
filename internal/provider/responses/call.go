package responses

import (
	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/synapse"
)

// DefaultBaseURL is OpenAI's own.
const DefaultBaseURL = "https://api.openai.com/v1"

// Vendor implements [provider.Protocol].
func (API) Vendor() provider.Vendor {
	return provider.Vendor{
		Name: "openai-responses", BaseURL: DefaultBaseURL, KeyVariable: "OPENAI_API_KEY",
		OwnFields: []string{"model", "input", "instructions", "stream", "tools", "tool_choice", "previous_response_id", "conversation"},
	}
}

// NewCall implements [provider.Protocol]. The server stores nothing: the record is
// the conversation, and reasoning comes back encrypted to be kept in it.
func (a API) NewCall(s provider.Settings, req provider.Request) provider.Call {
	stamp := provider.Digest(s.Model)
	messages, _ := req.Conversation(a.Layout())
	provider.DropOthersRaw(messages, stamp)
	body := `{"model":` + rawjson.Quote(s.Model) + `,"store":false`
	if messages[0].Role == events.RoleSystem {
		body += `,"instructions":` + rawjson.Quote(messages[0].Text)
		messages = messages[1:]
	}
	body += `,"input":` + rawjson.List(render(messages, true, true))
	if !req.Whole {
		body += `,"stream":true,"include":["reasoning.encrypted_content"]`
	}
	tools := a.Declare(req.Tools)
	if len(tools) > 0 {
		body += `,"tools":` + rawjson.List(tools)
	}
	if len(tools) > 0 && req.NoTools {
		body += `,"tool_choice":"none"`
	}
	body = provider.WithExtra(body+"}", s.Extra)
	if s.ReasoningEffort != "" {
		body = rawjson.SetText(body, "reasoning.effort", s.ReasoningEffort)
	}
	return provider.Call{Path: "/responses", Header: provider.Bearer(s.APIKey), Body: body, Decoder: newDecoder(stamp, body)}
}

// Declare implements [provider.Format].
func (API) Declare(tools []provider.Tool) []string {
	// A strict schema must require every property, which most tools' do not.
	return rawjson.Map(provider.Declarations(tools, "parameters"), func(function string) string {
		return rawjson.Set(rawjson.SetText(function, "type", "function"), "strict", "false")
	})
}

// Problem implements [provider.Protocol].
func (API) Problem(status int, body []byte) *synapse.Error { return provider.ReadProblem(status, body) }
