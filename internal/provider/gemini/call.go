package gemini

import (
	"strings"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/synapse"
)

// Defaults of the [provider.Vendor].
const (
	DefaultModel   = "gemini-3.5-flash-lite"
	DefaultBaseURL = "https://generativelanguage.googleapis.com"
)

// KeyHeader carries the key, which a URL would take into logs.
const KeyHeader = "X-Goog-Api-Key"

// Vendor implements [provider.Protocol].
func (API) Vendor() provider.Vendor {
	return provider.Vendor{
		Name: "gemini", BaseURL: DefaultBaseURL, Model: DefaultModel, KeyVariable: "GEMINI_API_KEY", AlwaysKeyed: true,
		OwnFields: []string{"contents", "systemInstruction", "tools", "toolConfig"},
	}
}

// NewCall implements [provider.Protocol].
func (a API) NewCall(s provider.Settings, req provider.Request) provider.Call {
	messages, _ := req.Conversation(a.Layout())
	body := "{" + fields(messages, false)
	tools := a.Declare(req.Tools)
	if len(tools) > 0 {
		body += `,"tools":` + rawjson.List(tools)
	}
	if len(tools) > 0 && req.NoTools {
		body += `,"toolConfig":{"functionCallingConfig":{"mode":"NONE"}}`
	}
	body = provider.WithExtra(body+"}", s.Extra)

	model := s.Model
	if !strings.HasPrefix(model, "models/") && !strings.HasPrefix(model, "tunedModels/") {
		model = "models/" + model
	}
	method := ":streamGenerateContent?alt=sse"
	if req.Whole {
		method = ":generateContent"
	}
	return provider.Call{Path: "/v1beta/" + model + method, Header: map[string]string{KeyHeader: s.APIKey}, Body: body, Decoder: NewDecoder(body)}
}

// Declare implements [provider.Format].
func (API) Declare(tools []provider.Tool) []string {
	functions := provider.Declarations(tools, "parametersJsonSchema")
	if len(functions) == 0 {
		return nil
	}
	return []string{`{"functionDeclarations":` + rawjson.List(functions) + "}"}
}

// Problem implements [provider.Protocol].
func (API) Problem(status int, body []byte) *synapse.Error { return provider.ReadProblem(status, body) }
