package openai

import (
	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"

	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/pkg/events"
)

func (m *Model) params(req llm.Request) sdk.ChatCompletionNewParams {
	p := sdk.ChatCompletionNewParams{
		Model:           m.endpoint.Model,
		ReasoningEffort: sdk.ReasoningEffort(m.effort),
		StreamOptions:   sdk.ChatCompletionStreamOptionsParam{IncludeUsage: sdk.Bool(true)},
	}
	p.SetExtraFields(m.extra)
	// Many chat templates take one system message, and only at the start.
	system, messages := req.Split()
	if system != "" {
		p.Messages = append(p.Messages, sdk.SystemMessage(system))
	}
	for _, message := range messages {
		p.Messages = append(p.Messages, render(message))
	}
	for _, tool := range req.Tools {
		if schema, err := tool.Parameters(); err == nil {
			p.Tools = append(p.Tools, sdk.ChatCompletionFunctionTool(sdk.FunctionDefinitionParam{
				Name: tool.Name, Description: sdk.String(tool.Description), Parameters: schema,
			}))
		}
	}
	if req.NoTools && p.Tools != nil {
		p.ToolChoice.OfAuto = sdk.String("none")
	}
	return p
}

func render(m events.Message) sdk.ChatCompletionMessageParamUnion {
	switch {
	case m.Role == events.RoleAssistant:
		return renderAssistant(m)
	case m.Role == events.RoleTool && m.IsError:
		return sdk.ToolMessage("Error: "+m.Text, m.ToolCallID) // the format has no flag for it
	case m.Role == events.RoleTool:
		return sdk.ToolMessage(m.Text, m.ToolCallID)
	case m.Format == events.FormatOpenAI && m.Raw != nil: // it may hold images
		return param.Override[sdk.ChatCompletionMessageParamUnion](m.Raw)
	}
	return sdk.UserMessage(m.Text)
}

func renderAssistant(m events.Message) sdk.ChatCompletionMessageParamUnion {
	var out sdk.ChatCompletionAssistantMessageParam
	if m.Text != "" || len(m.ToolCalls) == 0 {
		out.Content.OfString = sdk.String(m.Text)
	}
	for _, call := range m.ToolCalls {
		out.ToolCalls = append(out.ToolCalls, sdk.ChatCompletionMessageToolCallUnionParam{
			OfFunction: &sdk.ChatCompletionMessageFunctionToolCallParam{
				ID:       call.ID,
				Function: sdk.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: string(llm.Arguments(call))},
			},
		})
	}
	return sdk.ChatCompletionMessageParamUnion{OfAssistant: &out}
}
