package tool_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/echo/echo/pkg/tool"
)

func ExampleNew() {
	type arguments struct {
		Query string `json:"query" jsonschema:"What to look for"`
		Limit int    `json:"limit" default:"5"`
	}
	search := tool.New("search_guidelines", "Finds clinical guidelines.",
		func(_ context.Context, _ tool.Call, a arguments) (tool.Result, error) {
			return tool.Text(fmt.Sprintf("the best %d for %q", a.Limit, a.Query)), nil
		})
	search.ReadOnly = true

	result, _ := search.Invoke(context.Background(), tool.Call{Arguments: json.RawMessage(`{"query":"fever"}`)})
	fmt.Println(result.Text)
	_, err := search.Invoke(context.Background(), tool.Call{Arguments: json.RawMessage(`{"limit":2}`)})
	fmt.Println(err)
	// Output:
	// the best 5 for "fever"
	// invalid arguments: missing property 'query'
}

func ExampleAsk() {
	book := tool.New("book", "Books a visit.",
		func(_ context.Context, call tool.Call, _ struct{}) (tool.Result, error) {
			if len(call.Answers) == 0 {
				return tool.Ask("hold-17", tool.Pills("Which time?", tool.Options("09:00", "14:30")...)), nil
			}
			var slot string
			if err := call.Answers[0].Decode(&slot); err != nil {
				return tool.Result{}, err
			}
			return tool.Text("Booked " + slot + " under " + call.State), nil
		})

	// The agent makes both calls, with the user's answer between them.
	asked, _ := book.Invoke(context.Background(), tool.Call{})
	fmt.Printf("%s\n", asked.Questions[0].Schema)
	answer := tool.Answer{Action: tool.Accept, Value: json.RawMessage(`"14:30"`)}
	result, _ := book.Invoke(context.Background(), tool.Call{State: asked.State, Answers: []tool.Answer{answer}})
	fmt.Println(result.Text)
	// Output:
	// {"enum":["09:00","14:30"]}
	// Booked 14:30 under hold-17
}

func ExampleQuestion() {
	stars := tool.Question{
		Component: "stars",
		Input:     json.RawMessage(`{"text":"How was your visit?"}`),
		Schema:    json.RawMessage(`{"type":"integer","minimum":1,"maximum":5}`),
	}
	fmt.Println(stars.Check(json.RawMessage(`4`)))
	fmt.Println(stars.Check(json.RawMessage(`9`)))
	// Output:
	// <nil>
	// maximum: got 9, want 5
}
