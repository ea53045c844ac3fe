package anthropic

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/synapse"
)

const (
	// DefaultBaseURL is Anthropic's own.
	DefaultBaseURL = "https://api.anthropic.com"
	// defaultMaxTokens bounds a reply with its thinking. The API has no default.
	defaultMaxTokens = 8192

	version = "2023-06-01"
)

// Vendor implements [provider.Protocol].
func (API) Vendor() provider.Vendor {
	return provider.Vendor{
		Name: "anthropic", BaseURL: DefaultBaseURL, KeyVariable: "ANTHROPIC_API_KEY",
		OwnFields: []string{"model", "messages", "system", "stream", "tools", "tool_choice"},
	}
}

// NewCall implements [provider.Protocol].
func (a API) NewCall(s provider.Settings, req provider.Request) provider.Call {
	messages, _ := req.Conversation(a.Layout())
	tools := a.Declare(req.Tools)
	c := newConversation(messages)
	c.limitMarks(0) // stored marks were meant for another request's prompt and tools
	c.turns = provider.WithOpener(c.turns, textBlock(provider.Opener))
	digest := dropStaleThinking(c.turns, s.Model, rawjson.List(tools), rawjson.List(c.system))
	c.settle(false)
	stamp := digest + "-" + lastThinking(c.turns)
	if !req.OneOff {
		c.setMarks(tools, s.Extra, req.Unsteady) // after the stamp, which marks must not change
	}
	paused := rawjson.Elements(gjson.Parse(req.Paused))
	if len(paused) > 0 {
		c.turns = append(c.turns, provider.Turn{Role: events.RoleAssistant, Parts: paused})
		c.trimPrefill()
	}

	// A budget for thinking must be less than max_tokens.
	maxTokens := defaultMaxTokens + gjson.Get(s.Extra, "thinking.budget_tokens").Int()
	body := fmt.Sprintf(`{"model":%s,"max_tokens":%d,%s`, rawjson.Quote(s.Model), maxTokens, c.fields())
	if !req.Whole {
		body += `,"stream":true`
	}
	if len(tools) > 0 {
		body += `,"tools":` + rawjson.List(tools)
	}
	if len(tools) > 0 && req.NoTools {
		body += `,"tool_choice":{"type":"none"}`
	}
	header := map[string]string{"Anthropic-Version": version}
	if s.APIKey != "" {
		header["X-Api-Key"] = s.APIKey
	}
	body = provider.WithExtra(body+"}", withoutNullMark(s.Extra))
	return provider.Call{Path: "/v1/messages", Header: header, Body: body, Decoder: newDecoder(stamp, body, req.Paused)}
}

// Declare implements [provider.Format].
func (API) Declare(tools []provider.Tool) []string {
	return provider.Declarations(tools, "input_schema")
}

// Problem implements [provider.Protocol].
func (API) Problem(status int, body []byte) *synapse.Error {
	e := provider.ReadProblem(status, body)
	// Anthropic tells of spent credit in the words of a 400 alone.
	if provider.ContainsAny(e.Message, "credit balance is too low", "reached your specified API usage limits", "workspace API usage limits") {
		e.Kind = provider.Quota
	}
	return e
}
