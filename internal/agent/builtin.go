package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/pkg/tool"
)

// Names of the built-in tools.
const (
	elicitSelection = "elicit_selection"
	elicitOTP       = "elicit_otp"
	elicitDoctor    = "elicit_doctor"
	Recall          = lookup.AgentRecall
	Search          = lookup.AgentSearch
)

func isBuiltin(name string) bool {
	return slices.Contains([]string{elicitSelection, elicitOTP, elicitDoctor, Recall, Search}, name)
}

// History reads what has left a record's window.
type History = lookup.History

// Builtins returns the tools that Echo brings.
func Builtins(history History) []tool.Tool {
	tools := []tool.Tool{
		asking(elicitSelection, "Ask the user to choose among options, shown as buttons. Returns the choice.", "", `{
			"type":"object","required":["component","text","options"],"properties":{
			"component":{"type":"string","enum":["pills","multi"],"description":"pills: one choice. multi: several."},
			"text":{"type":"string","description":"The question"},
			"options":{"type":"array","items":{"type":"string"},"minItems":1}}}`),
		asking(elicitOTP, "Ask the user for a one-time code. Returns a reference to pass in place of the code.", tool.ComponentOTP, `{
			"type":"object","required":["text"],"properties":{
			"text":{"type":"string","description":"The question"},
			"length":{"type":"integer","default":6,"description":"Digits in the code"}}}`),
		asking(elicitDoctor, "Ask the user to choose a doctor, shown as cards. Returns the doctor's id.", tool.ComponentDoctorList, `{
			"type":"object","required":["text","doctors"],"properties":{
			"text":{"type":"string","description":"The question"},
			"doctors":{"type":"array","minItems":1,"items":{"type":"object","required":["id","name"],"properties":{
				"id":{"type":"string"},"name":{"type":"string"},"specialty":{"type":"string"}}}}}}`),
		recall(history), search(history),
	}
	for i := range tools {
		tools[i].ReadOnly = true
	}
	return tools
}

// asking returns a tool whose arguments are a component's input. With no
// component of its own it takes that from them too.
func asking(name, description, component, schema string) tool.Tool {
	run := func(_ context.Context, call tool.Call) (tool.Result, error) {
		if len(call.Answers) > 0 {
			return tool.Text(call.Answers[0].String()), nil
		}
		var input map[string]json.RawMessage
		if err := json.Unmarshal(call.Arguments, &input); err != nil {
			return tool.Result{}, err
		}
		var chosen string
		_ = json.Unmarshal(input["component"], &chosen) // absent unless the schema has it
		delete(input, "component")
		data, err := json.Marshal(input)
		if err != nil {
			return tool.Result{}, err
		}
		q, err := tool.NewQuestion(cmp.Or(component, chosen), data)
		return tool.Ask("", q), err
	}
	return tool.Tool{Name: name, Description: description, Schema: json.RawMessage(strings.NewReplacer("\n", "", "\t", "").Replace(schema)), Run: run}
}

func recall(history History) tool.Tool {
	type arguments struct {
		ArchiveID string `json:"archive_id"`
		Offset    int    `json:"offset,omitempty" jsonschema:"Characters to skip, to read on if the text was cut"`
	}
	return tool.New(Recall, `Read the whole of a message that is shown as a summary with "(Archived <archive_id>)".`,
		func(ctx context.Context, call tool.Call, a arguments) (tool.Result, error) {
			found, err := lookup.Recall(ctx, history, call.Record, a.ArchiveID, a.Offset)
			quote(ctx, found)
			return tool.Text(found.Text), err
		})
}

func search(history History) tool.Tool {
	type arguments struct {
		Query string `json:"query"`
	}
	return tool.New(Search, lookup.SearchDescription(false),
		func(ctx context.Context, call tool.Call, a arguments) (tool.Result, error) {
			found, err := lookup.Search(ctx, history, call.Record, a.Query)
			quote(ctx, found)
			return tool.Text(found.Text), err
		})
}

// quotesKey leads to a channel with room for what a tool's result repeats of
// other messages. The result is erased with them.
type quotesKey struct{}

func quote(ctx context.Context, found lookup.Result) {
	if quotes, ok := ctx.Value(quotesKey{}).(chan lookup.Result); ok {
		quotes <- found
	}
}
