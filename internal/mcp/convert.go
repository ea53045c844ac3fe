package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/echo/echo/pkg/tool"
)

// convert turns a finished call into text for the model, or into the question
// that its structured content describes.
func convert(result *mcp.CallToolResult, hide func(string) string) (tool.Result, error) {
	var parts []string
	for _, content := range result.Content {
		parts = append(parts, describe(content))
	}
	var structured bytes.Buffer
	if json.Compact(&structured, result.RawStructuredContent) != nil || structured.String() == "null" {
		structured.Reset()
	}
	var marked struct {
		IsElicitation bool `json:"is_elicitation"`
		tool.Question
	}
	if !result.IsError && json.Unmarshal(structured.Bytes(), &marked) == nil && marked.IsElicitation {
		q, err := tool.NewQuestion(marked.Component, marked.Input)
		if err != nil {
			return tool.Result{}, err
		}
		q.Secret = q.Secret || marked.Secret
		if len(marked.Schema) > 0 {
			q.Schema = marked.Schema
		}
		parts = slices.DeleteFunc(parts, func(part string) bool { return strings.Contains(part, "is_elicitation") })
		return pause{Done: true, Text: hide(joinLines(parts...))}.ask(q)
	}
	if !slices.ContainsFunc(parts, func(part string) bool { return repeats(part, result.StructuredContent) }) {
		parts = append(parts, structured.String())
	}
	text := hide(joinLines(parts...))
	if result.IsError {
		return tool.Result{}, errors.New(cmp.Or(text, "the tool failed without saying why"))
	}
	return tool.Text(text), nil
}

// repeats reports whether text already says what the structured content does.
// Most servers send both, and the model should pay for one.
func repeats(text string, structured any) bool {
	if fields, ok := structured.(map[string]any); ok && len(fields) == 1 {
		for _, only := range fields {
			if only == any(text) {
				return true
			}
		}
	}
	var decoded any
	if json.Unmarshal([]byte(text), &decoded) != nil {
		return false
	}
	a, _ := json.Marshal(decoded)
	b, _ := json.Marshal(structured)
	return bytes.Equal(a, b)
}

func describe(content mcp.Content) string {
	switch c := content.(type) {
	case mcp.TextContent:
		return c.Text
	case mcp.ImageContent:
		return fmt.Sprintf("[an image (%s), not shown]", c.MIMEType)
	case mcp.AudioContent:
		return fmt.Sprintf("[audio (%s), not shown]", c.MIMEType)
	case mcp.ResourceLink:
		return fmt.Sprintf("[%s: %s]", c.Name, c.URI)
	case mcp.EmbeddedResource:
		switch r := c.Resource.(type) {
		case mcp.TextResourceContents:
			return r.Text
		case mcp.BlobResourceContents:
			return fmt.Sprintf("[%s (%s), not shown]", r.URI, r.MIMEType)
		}
	}
	return "[content that cannot be shown]"
}

func joinLines(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

var secretField = regexp.MustCompile(`(?i)(^|[_-])(otp|pin|passcode|password|(one_?time|verification)_?code)($|[_-])`)

// question turns a server's elicitation into a form or a link. MCP has no mark
// for a secret, so a form is one if a field looks like it.
func question(params mcp.ElicitationParams) tool.Question {
	if params.Mode == mcp.ElicitationModeURL {
		return tool.URL(params.Message, params.URL)
	}
	schema := schemaOf(params.RequestedSchema)
	var form struct {
		Properties map[string]struct {
			Format    string `json:"format"`
			WriteOnly bool   `json:"writeOnly"`
		} `json:"properties"`
	}
	_ = json.Unmarshal(schema, &form) // the question's validation judges the schema
	q := tool.Form(params.Message, schema)
	for name, field := range form.Properties {
		q.Secret = q.Secret || field.WriteOnly || field.Format == "password" || secretField.MatchString(name)
	}
	return q
}

func response(answer tool.Answer) *mcp.ElicitationResult {
	result := &mcp.ElicitationResult{}
	result.Action = mcp.ElicitationResponseAction(answer.Action)
	if answer.Accepted() && bytes.HasPrefix(bytes.TrimSpace(answer.Value), []byte("{")) {
		result.Content = answer.Value
	}
	return result
}
