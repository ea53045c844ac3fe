package gemini

import (
	"encoding/json"
	"slices"

	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/pkg/events"
)

const (
	roleUser  = "user"
	roleModel = "model"
	// placeholder is the signature that Gemini takes on a call that it did not
	// make: "context_engineering_is_the_way_to_go" in base64.
	placeholder = "Y29udGV4dF9lbmdpbmVlcmluZ19pc190aGVfd2F5X3RvX2dv"
)

type object = map[string]any

type content struct {
	Role  string   `json:"role,omitempty"`
	Parts []object `json:"parts"`
}

func textContent(role, text string) content { return content{role, []object{{"text": text}}} }

func body(req llm.Request) object {
	system, messages := req.Split()
	out := object{"contents": contents(messages)}
	if system != "" {
		out["systemInstruction"] = textContent("", system)
	}
	var declarations []object
	for _, tool := range req.Tools {
		if schema, err := tool.Parameters(); err == nil {
			declarations = append(declarations, object{"name": tool.Name, "description": tool.Description, "parametersJsonSchema": schema})
		}
	}
	if declarations != nil {
		out["tools"] = []object{{"functionDeclarations": declarations}}
		if req.NoTools {
			out["toolConfig"] = object{"functionCallingConfig": object{"mode": "NONE"}}
		}
	}
	return out
}

// contents keeps Gemini's rules: the turns start and end with the user's, a
// call follows no other turn of the model, and responses have their own turn.
func contents(messages []events.Message) []content {
	var out []content
	for i, m := range messages {
		if m.Role == events.RoleTool {
			continue // it went in behind its call
		}
		turn := content{roleUser, partsOf(m)}
		if m.Role == events.RoleAssistant {
			turn.Role = roleModel
		}
		switch last := len(out) - 1; {
		case len(turn.Parts) == 0:
		case turn.Role == roleModel && last < 0:
			out = append(out, textContent(roleUser, "(The conversation continues.)"), turn)
		case turn.Role == roleModel && out[last].Role == roleModel:
			out[last].Parts = append(out[last].Parts, turn.Parts...)
		default:
			out = append(out, turn)
		}
		if len(m.ToolCalls) > 0 {
			out = append(out, responses(callsIn(turn.Parts), m.ToolCalls, messages[i+1:]))
		}
	}
	if len(out) == 0 || out[len(out)-1].Role == roleModel {
		out = append(out, textContent(roleUser, "Continue."))
	}
	return out
}

// partsOf returns parts that hold exactly the message's calls, in order.
func partsOf(m events.Message) []object {
	var raw content
	if m.Format != events.FormatGemini || json.Unmarshal(m.Raw, &raw) != nil ||
		len(raw.Parts) == 0 || len(callsIn(raw.Parts)) != len(m.ToolCalls) {
		raw.Parts = plainParts(m)
	}
	for i, p := range callsIn(raw.Parts) {
		if call := p["functionCall"].(object); call["id"] != nil {
			call["id"] = m.ToolCalls[i].ID
		}
		if i == 0 && p["thoughtSignature"] == nil { // only the first is ever signed
			p["thoughtSignature"] = placeholder
		}
	}
	return raw.Parts
}

func plainParts(m events.Message) []object {
	var parts []object
	if m.Text != "" {
		parts = append(parts, object{"text": m.Text})
	}
	for _, call := range m.ToolCalls {
		parts = append(parts, object{"functionCall": object{"id": call.ID, "name": call.Name, "args": llm.Arguments(call)}})
	}
	return parts
}

func callsIn(parts []object) []object {
	return slices.DeleteFunc(slices.Clone(parts), func(p object) bool {
		_, ok := p["functionCall"].(object)
		return !ok
	})
}

// responses answers the calls in their order, since they may have no ids.
func responses(parts []object, calls []events.ToolCall, later []events.Message) content {
	turn := content{Role: roleUser}
	for i, call := range calls {
		result := object{"error": "The call has no result."}
		if at := slices.IndexFunc(later, func(m events.Message) bool { return m.ToolCallID == call.ID }); at >= 0 {
			if result = (object{"output": later[at].Text}); later[at].IsError {
				result = object{"error": later[at].Text}
			}
		}
		sent := parts[i]["functionCall"].(object)
		response := object{"name": sent["name"], "response": result}
		if id := sent["id"]; id != nil {
			response["id"] = id
		}
		turn.Parts = append(turn.Parts, object{"functionResponse": response})
	}
	return turn
}
