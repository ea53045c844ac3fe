package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

// A refusal is the action of a user who typed it in place of a value.
type refusal string

func (r refusal) Error() string { return string(r) }

// ask puts a question to the user until the answer is valid.
func (c *console) ask(ctx context.Context, q tool.Question) (tool.Answer, error) {
	c = c.onStderr()
	input := gjson.ParseBytes(q.Input)
	c.printf("%s\n", c.paint(accent, "? "+c.wrapped(cmp.Or(input.Get("text").Str, q.Component), 2)))
	for {
		value, err := c.askComponent(ctx, q, input)
		if action, ok := errors.AsType[refusal](err); ok {
			return tool.Answer{Action: string(action)}, nil
		} else if err != nil {
			return tool.Answer{}, err
		}
		err = q.Check(value)
		if err == nil {
			return tool.Answer{Action: tool.Accept, Value: value}, nil
		}
		c.printf("  %s\n", c.paint(bad, c.wrapped(err.Error(), 2)))
	}
}

func (c *console) askComponent(ctx context.Context, q tool.Question, input gjson.Result) (json.RawMessage, error) {
	schema := gjson.ParseBytes(q.Schema)
	f := fieldOf("answer", schema)
	f.secret, f.required = q.Secret, true
	switch q.Component {
	case tool.ComponentPills, tool.ComponentMulti:
		f.choices = choicesOf(input.Get("options"), "label", "value")
	case tool.ComponentDoctorList:
		f.choices = choicesOf(input.Get("doctors"), "name", "id")
	case tool.ComponentOTP:
		f.label, f.digits = "code", int(input.Get("length").Int())
	case tool.ComponentURL:
		c.printf("  %s\n", safe(input.Get("url").Str))
		_, err := c.askField(ctx, field{label: "Enter when done"})
		return nil, err
	default:
		if rest, _ := sjson.Delete(input.Get("@ugly").Raw, "text"); rest != "{}" {
			c.printf("  %s\n", c.wrapped(rest, 2))
		}
		if schema.Get("properties").IsObject() {
			return c.askForm(ctx, schema, q.Secret)
		}
		f.required = f.kind != ""
	}
	return c.askField(ctx, f)
}

// askForm asks for the fields in the order of the schema.
func (c *console) askForm(ctx context.Context, schema gjson.Result, secret bool) (json.RawMessage, error) {
	object := map[string]json.RawMessage{}
	for name, property := range schema.Get("properties").ForEach {
		f := fieldOf(name.Str, property)
		f.secret = f.secret || secret
		f.required = slices.ContainsFunc(schema.Get("required").Array(), func(r gjson.Result) bool { return r.Str == name.Str })
		if about := property.Get("description").Str; about != "" {
			c.printf("  %s\n", c.wrapped(f.label+": "+about, 2))
		}
		value, err := c.askField(ctx, f)
		if err != nil {
			return nil, err
		}
		if value != nil {
			object[name.Str] = value
		}
	}
	return events.Marshal(object)
}

// askField returns nil for an optional field that is left empty.
func (c *console) askField(ctx context.Context, f field) (json.RawMessage, error) {
	for i, choice := range f.choices {
		c.printf("  %2d) %s\n", i+1, c.wrapped(strings.Join(strings.Fields(choice.label+choice.details), " "), 6))
	}
	c.printf("  %s\n", c.paint(faint, safe(strings.Join(append(f.hints(), "/decline or /cancel"), "; "))))
	for {
		line, err := c.prompt(ctx, "  "+oneLine(f.label, narrowest), f.secret)
		if err != nil {
			return nil, err
		}
		if action, ok := strings.CutPrefix(strings.ToLower(line), "/"); ok && (action == tool.Decline || action == tool.Cancel) {
			return nil, refusal(action)
		}
		value, err := f.parse(line)
		if err == nil {
			return value, nil
		}
		c.printf("  %s\n", c.paint(bad, err.Error()))
	}
}
