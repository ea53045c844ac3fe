package tool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The components that Echo knows. Any other name is the application's own.
const (
	ComponentPills      = "pills"
	ComponentMulti      = "multi"
	ComponentOTP        = "otp"
	ComponentDoctorList = "doctor_list"
	ComponentForm       = "form"
	ComponentURL        = "url"
)

const (
	maxQuestions     = 16
	maxQuestionBytes = 64 << 10
	maxAnswerBytes   = 64 << 10
	maxStateBytes    = 256 << 10
)

// Question asks the user for a value. For a component of your own, fill in the
// fields yourself.
type Question struct {
	// Component names what the application shows, and Input, a JSON object, is
	// its content.
	Component string          `json:"component"`
	Input     json.RawMessage `json:"input"`
	// Schema is the JSON Schema of a valid answer. Empty allows any, or none.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Secret keeps the answer from models, events, reads and logs.
	Secret bool `json:"secret,omitempty"`
}

// Option is a choice in [Pills] or [Multi].
type Option struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// Options returns choices whose values are their labels.
func Options(labels ...string) []Option {
	options := make([]Option, len(labels))
	for i, label := range labels {
		options[i] = Option{label, label}
	}
	return options
}

// Doctor is a card in a [DoctorList].
type Doctor struct {
	ID, Name, Specialty string
	// More has further fields for the card, such as a fee or the next free slot.
	More map[string]any
}

type object = map[string]any

// MarshalJSON writes the fields of More beside the others.
func (d Doctor) MarshalJSON() ([]byte, error) {
	card := object{}
	maps.Copy(card, d.More)
	card["id"], card["name"], card["specialty"] = d.ID, d.Name, d.Specialty
	return marshal(card)
}

// Pills asks for one of the options. The answer is its value.
func Pills(text string, options ...Option) Question {
	return build(ComponentPills, object{"text": text, "options": options})
}

// Multi asks for any of the options. The answer is a list of their values.
func Multi(text string, options ...Option) Question {
	return build(ComponentMulti, object{"text": text, "options": options})
}

// OTP asks for a one-time code of so many digits, 6 if length is 0. The answer
// is a string, and secret.
func OTP(text string, length int) Question {
	return build(ComponentOTP, object{"text": text, "length": cmp.Or(length, 6)})
}

// DoctorList asks for one of the doctors. The answer is an id.
func DoctorList(text string, doctors ...Doctor) Question {
	return build(ComponentDoctorList, object{"text": text, "doctors": doctors})
}

// Form asks for an object that fits schema, which [SchemaOf] can derive.
func Form(text string, schema json.RawMessage) Question {
	q := build(ComponentForm, object{"text": text})
	q.Schema = schema
	return q
}

// URL asks the user to visit a page. The answer has no value.
func URL(text, address string) Question {
	return build(ComponentURL, object{"text": text, "url": address})
}

// build leaves its errors to [Question.Validate], which meets them again, so
// that a tool can ask in one expression.
func build(component string, input object) Question {
	q, _ := NewQuestion(component, plain(input))
	return q
}

// plain returns v as JSON, or nothing if it has no such form.
func plain(v any) json.RawMessage {
	data, _ := marshal(v)
	return data
}

// NewQuestion makes a question from a component's name and its input as JSON.
// For a component that Echo knows it checks the input and derives the schema.
// Options may be plain strings.
func NewQuestion(component string, input json.RawMessage) (Question, error) {
	q := Question{Component: component, Input: input, Secret: component == ComponentOTP}
	if !validName.MatchString(component) {
		return q, fmt.Errorf("component %.80q: want 1 to 64 letters, digits, _ or -", component)
	}
	value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(input))
	fields, ok := value.(object)
	if !ok {
		return q, fmt.Errorf("%s question: the input must be a JSON object", component)
	}
	schema, err := answerSchema(component, fields)
	if err != nil {
		return q, fmt.Errorf("%s question: %w", component, err)
	}
	if q.Input = plain(fields); schema != nil {
		q.Schema = plain(schema)
	}
	return q, nil
}

// answerSchema also brings input into the form that applications expect.
func answerSchema(component string, input object) (object, error) {
	switch component {
	case ComponentPills, ComponentMulti:
		options, _ := input["options"].([]any)
		for i, option := range options {
			if label, ok := option.(string); ok {
				options[i] = object{"label": label, "value": label}
			}
		}
		one, err := oneOf(options, "options", "value")
		if component == ComponentMulti {
			return object{"type": "array", "items": one, "uniqueItems": true}, err
		}
		return one, err
	case ComponentDoctorList:
		doctors, _ := input["doctors"].([]any)
		return oneOf(doctors, "doctors", "id")
	case ComponentOTP:
		if input["length"] == nil {
			input["length"] = json.Number("6")
		}
		number, _ := input["length"].(json.Number)
		length, err := number.Int64()
		if err != nil || length < 4 || length > 12 {
			return nil, errors.New("length: want 4 to 12")
		}
		return object{"type": "string", "pattern": fmt.Sprintf("^[0-9]{%d}$", length)}, nil
	case ComponentForm:
		return object{"type": "object"}, nil
	case ComponentURL:
		// An application will make a link of it, so javascript: must not pass.
		address, _ := input["url"].(string)
		if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
			return nil, errors.New("url: want an http or https address")
		}
	}
	return nil, nil
}

func oneOf(items []any, name, key string) (object, error) {
	if len(items) == 0 {
		return nil, fmt.Errorf("%s: want a list of at least one", name)
	}
	var values []any
	for i, item := range items {
		fields, _ := item.(object)
		switch value := fields[key].(type) {
		case string, json.Number, bool:
			if !slices.Contains(values, value) {
				values = append(values, value)
			}
		default:
			return nil, fmt.Errorf("%s[%d] has no %s", name, i, key)
		}
	}
	return object{"enum": values}, nil
}

// Validate reports why the question cannot be put to a user.
func (q Question) Validate() error {
	if size := len(q.Input) + len(q.Schema); size > maxQuestionBytes {
		return fmt.Errorf("%.64s question: it has %d bytes; the limit is 64 KiB", q.Component, size)
	}
	if _, err := NewQuestion(q.Component, q.Input); err != nil {
		return err
	}
	if q.Component == ComponentOTP && !q.Secret {
		return errors.New("otp question: it must be secret")
	}
	if _, err := compile(q.Schema); err != nil {
		return fmt.Errorf("%s question: %w", q.Component, err)
	}
	return nil
}

// Check reports why value does not answer the question. The error never quotes
// a secret value.
func (q Question) Check(value json.RawMessage) error {
	if len(value) > maxAnswerBytes {
		return fmt.Errorf("the value has %d bytes; the limit is 64 KiB", len(value))
	}
	schema, err := compile(q.Schema)
	if err != nil {
		return err
	}
	var decoded any
	if len(value) > 0 {
		if decoded, err = jsonschema.UnmarshalJSON(bytes.NewReader(value)); err != nil {
			return errors.New("the value is not JSON")
		}
	}
	switch err := schema.Validate(decoded); {
	case err == nil:
		return nil
	case q.Secret:
		return fmt.Errorf("the value does not fit the schema %.300s", q.Schema)
	default:
		return describe(err)
	}
}

// What a user can do with a question.
const (
	Accept  = "accept"
	Decline = "decline"
	Cancel  = "cancel"
)

// Answer is the user's response to a [Question].
type Answer struct {
	// Action is [Accept], [Decline] or [Cancel].
	Action string `json:"action"`
	// Value fits the question's schema. Only an accepted answer has one.
	Value json.RawMessage `json:"value,omitempty"`
	// Reference stands for a secret Value wherever a model can read. When the
	// model passes it as an argument, that tool gets the value instead.
	Reference string `json:"reference,omitempty"`
}

// Accepted reports whether the user gave an answer.
func (a Answer) Accepted() bool { return a.Action == Accept }

// Decode stores the value in v. It fails unless the answer was accepted, with
// an error that a tool can return as it is.
func (a Answer) Decode(v any) error {
	if !a.Accepted() {
		return errors.New(a.String())
	}
	return json.Unmarshal(a.Value, v)
}

// String describes the answer to a model, without a secret value.
func (a Answer) String() string {
	switch {
	case a.Action == Decline:
		return "The user declined to answer."
	case !a.Accepted():
		return "The user dismissed the question."
	case a.Reference != "":
		return "The user answered. The value is hidden from you. To give it to the tool that needs it, pass exactly this text as the argument: " + a.Reference
	case len(a.Value) == 0 || string(a.Value) == "null":
		return "The user confirmed."
	}
	return "The user answered: " + string(a.Value)
}
