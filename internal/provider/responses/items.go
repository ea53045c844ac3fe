// Package responses is OpenAI's Responses API.
//
// Its conversation is a list of items, and one reply has several: reasoning, a
// message, calls. So a Raw is one item, or {"output":[…]} with the items that
// belong together.
package responses

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// API is a [provider.API].
type API struct{}

// Name implements [provider.Format].
func (API) Name() string { return events.FormatResponses }

// Types of item.
const (
	typeMessage      = "message"
	typeReasoning    = "reasoning"
	typeFunctionCall = "function_call"
	typeCustomCall   = "custom_tool_call"
	// outputSuffix makes the type of a call that of its result.
	outputSuffix = "_output"
)

// itemsOf returns the items of a Raw, and whether they came in a list.
func itemsOf(raw gjson.Result) (items []gjson.Result, listed bool) {
	list := rawjson.First(raw, "output", "input", "items")
	if list.IsArray() && !raw.Get("type").Exists() && !raw.Get("role").Exists() {
		return list.Array(), true
	}
	return []gjson.Result{raw}, false
}

// Wrap returns the Raw for the items of one reply.
func Wrap(items []string) string { return `{"output":` + rawjson.List(items) + "}" }

// typeOf knows that a message may leave its type out.
func typeOf(item gjson.Result) string {
	kind := item.Get("type").Str
	if kind == "" && item.Get("role").Exists() {
		return typeMessage
	}
	return kind
}

// isCall is true of a call that a result answers: a function's, or that of a tool
// such as the shell. A tool that the server runs has its result in the call.
func isCall(item gjson.Result) bool { return IsCallType(typeOf(item), item.Get("call_id").Str) }

// IsCallType reports whether an item of this type and call_id is a call that a result answers.
func IsCallType(kind, callID string) bool {
	return kind == typeFunctionCall || kind == typeCustomCall || strings.HasSuffix(kind, "_call") && callID != ""
}

func isResult(item gjson.Result) bool { return isResultType(typeOf(item), item.Get("call_id").Str) }

func isResultType(kind, callID string) bool {
	return strings.HasSuffix(kind, "_call"+outputSuffix) || kind == "tool_search_output" && callID != ""
}

// isServerCall is true of web_search_call, mcp_call and their kin.
func isServerCall(item gjson.Result) bool {
	return strings.HasSuffix(typeOf(item), "_call") && !isCall(item)
}

// callIDKey names the field in which a result names its call.
func callIDKey(result gjson.Result) string {
	if typeOf(result) == "local_shell_call_output" && !result.Get("call_id").Exists() {
		return "id"
	}
	return "call_id"
}

var roles = map[string]string{
	"user": events.RoleUser, "assistant": events.RoleAssistant, "system": events.RoleSystem, "developer": events.RoleSystem,
}

// Role returns Echo's role for one of the API's, or "" for an unknown one.
func Role(name string) string { return roles[name] }

// RoleOf returns the role in Echo of whoever wrote an item, or "" for an unknown one.
func RoleOf(item gjson.Result) string {
	if item.Get("role").Exists() {
		return Role(strings.ToLower(item.Get("role").Str))
	}
	return RoleOfType(typeOf(item), item.Get("call_id").Str)
}

// RoleOfType is [RoleOf] for an item that names no role, by its type and call_id.
func RoleOfType(kind, callID string) string {
	switch {
	case isResultType(kind, callID):
		return events.RoleTool
	case kind == "mcp_approval_response":
		return events.RoleUser
	}
	return events.RoleAssistant
}
