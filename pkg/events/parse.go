package events

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

var messageFields = []string{
	"text", "author", "role", "time", "pinned", "metadata", "tool_calls", "tool_call_id",
	"name", "is_error", "reply", "tool_context", "format", "raw", "continues",
}

// commandFields lists what each type may carry beside "type" and "id".
var commandFields = map[string][]string{
	CommandMessage:   messageFields,
	CommandBatch:     {"messages"},
	CommandConfigure: {"options"},
	CommandPin:       {"message"},
	CommandUnpin:     {"message"},
	CommandRestore:   {"message"},
	CommandRemove:    {"message"},
	CommandRewind:    {"message"},
	CommandRetry:     {"message", "tool_context"},
	CommandAnswer:    {"elicitation", "action", "value", "tool_context"},
	CommandCancel:    {},
	CommandDelete:    {"idle_since", "owner"},
	CommandExchange:  {"exchange", "messages", "options"},
}

type object = map[string]json.RawMessage

// ParseCommand reads and validates one command. Its error is an [*Error] that
// names the cause and quotes no secret. With an error, the command holds
// nothing but its ID, if that could be read.
func ParseCommand(data []byte) (Command, error) {
	fields, err := parseObject(data)
	if err != nil {
		return Command{}, err
	}
	c, err := decodeCommand(data, fields)
	if err == nil {
		err = c.Validate()
	}
	if err != nil {
		var id string
		if json.Unmarshal(fields["id"], &id) != nil || CheckID("id", id) != nil {
			id = ""
		}
		return Command{Message: Message{ID: id}}, err
	}
	return c, nil
}

func parseObject(data []byte) (object, error) {
	switch {
	case len(data) > MaxCommandBytes:
		return nil, Errorf(CodeLimit, "the command has %d bytes; the limit is 1 MiB", len(data))
	case !utf8.Valid(data):
		return nil, Errorf(CodeBadJSON, "the command is not valid UTF-8")
	case depth(data) > MaxDepth:
		return nil, Errorf(CodeLimit, "the JSON is nested more than %d deep", MaxDepth)
	}
	var fields object
	err := json.Unmarshal(data, &fields)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, Errorf(CodeBadJSON, `%v at byte %d; want a JSON object such as {"text":"Hello"}`, syntax, syntax.Offset)
	}
	if err != nil || fields == nil {
		return nil, Errorf(CodeBadJSON, `want a JSON object such as {"text":"Hello"}`)
	}
	return fields, nil
}

// depth returns how deep the brackets outside strings nest.
func depth(data []byte) int {
	now, deepest, quoted := 0, 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			now++
			deepest = max(deepest, now)
		case c == '}' || c == ']':
			now--
		}
	}
	return deepest
}

func decodeCommand(data []byte, fields object) (Command, error) {
	var kind string
	if raw, ok := fields["type"]; ok && json.Unmarshal(raw, &kind) != nil {
		return Command{}, Errorf(CodeInvalid, "type: want a string")
	}
	if err := checkFields(cmp.Or(kind, CommandMessage), fields); err != nil {
		return Command{}, err
	}
	if err := checkLengths(data); err != nil {
		return Command{}, err
	}
	// A message in a batch is a message command, so it may name its type.
	var wire struct {
		Command
		Messages []struct {
			Type string `json:"type"`
			Message
		} `json:"messages"`
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	if err := decoder.Decode(&wire); err != nil {
		return Command{}, describeDecoding(err)
	}
	for i, m := range wire.Messages {
		if m.Type != "" && m.Type != CommandMessage {
			return Command{}, Errorf(CodeInvalid, "messages[%d]: type %.40q: a batch holds messages only", i, m.Type)
		}
		wire.Command.Messages = append(wire.Command.Messages, m.Message)
	}
	return wire.Command, nil
}

// checkLengths counts a command's lists before they are decoded: a megabyte of
// "{}," would take hundreds as messages. Items of no size take nothing.
func checkLengths(data []byte) error {
	if len(data) < 8<<10 {
		return nil
	}
	type calls struct {
		ToolCalls []struct{} `json:"tool_calls"`
	}
	var outer struct {
		calls
		Messages []struct{} `json:"messages"`
	}
	var inner struct{ Messages []calls }
	// Decoding proper reports a wrong type. This goes on counting past one.
	if _ = json.Unmarshal(data, &outer); len(outer.Messages) > MaxBatch {
		return tooManyMessages(len(outer.Messages))
	} else if len(outer.Messages) > 0 {
		_ = json.Unmarshal(data, &inner)
	}
	for _, m := range append(inner.Messages, outer.calls) {
		if len(m.ToolCalls) > MaxToolCalls {
			return tooManyCalls(len(m.ToolCalls))
		}
	}
	return nil
}

func checkFields(kind string, fields object) error {
	allowed, ok := commandFields[kind]
	if !ok {
		return unknownType(kind)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if name != "type" && name != "id" && !slices.Contains(allowed, name) {
			return Errorf(CodeUnknownField, "unknown field %.40q: a %s command has %s",
				name, kind, strings.Join(append([]string{"type", "id"}, allowed...), ", "))
		}
	}
	return nil
}

func unknownType(kind string) error {
	return Errorf(CodeInvalid, "type %.40q: want one of %s", kind, strings.Join(slices.Sorted(maps.Keys(commandFields)), ", "))
}

func describeDecoding(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := strings.NewReplacer("Command.", "", "Message.", "").Replace(wrong.Field)
		got, _, _ := strings.Cut(wrong.Value, " ")
		return Errorf(CodeInvalid, "%s: want %s, got a JSON %s", field, jsonType(wrong.Type.Kind()), got)
	}
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return Errorf(CodeUnknownField, "unknown field %.42s", name)
	}
	return Errorf(CodeInvalid, "%v", err)
}

func jsonType(kind reflect.Kind) string {
	switch kind {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}
