package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// The stand-in is a script behind OpenAI's Chat Completions API, so that the
// example runs with no model. It understands nothing, and always takes the same
// path. Like a model it goes by the request alone.

type object = map[string]any

type function struct{ Name, Arguments string }

// A mention is a tool as a request declares it, or as a message calls it.
type mention struct{ Function function }

type message struct {
	Role, Content string
	ToolCalls     []mention `json:"tool_calls"`
}

type chat struct {
	Messages []message
	Tools    []mention
}

// move is a text for the patient, or a call to a tool.
type move struct {
	text, tool string
	arguments  object
}

const (
	askDuration = "How long has it lasted?"
	askSymptoms = "Do you have any of these?"
	askSlot     = "Which time suits you?"

	wrongCode = "code is wrong"
	mostCodes = 3
)

var reference = regexp.MustCompile(`echo_secret_\w+`)

func choose(component, text string, options ...string) move {
	return move{tool: "elicit_selection", arguments: object{"component": component, "text": text, "options": options}}
}

func (c chat) next() move {
	last := c.Messages[len(c.Messages)-1]
	if !slices.ContainsFunc(c.Tools, func(t mention) bool { return t.Function.Name == "book" }) {
		return move{text: `I cannot reach the clinic. Send the patient's token as the message's tool_context, such as {"token":"demo-patient"}.`}
	}
	if last.Role != "tool" {
		return move{tool: "search_guidelines", arguments: object{"query": last.Content}}
	}
	step, result := c.step(len(c.Messages)-1), last.Content
	switch {
	case step == "book" && strings.Contains(result, wrongCode) && c.wrongCodes() == mostCodes:
		return move{text: "That was the third wrong code, so I have stopped. Nothing is booked. Write again to start anew."}
	case step == "book" && strings.Contains(result, wrongCode):
		return move{text: "That code was wrong, so here is another try.", tool: "send_code"}
	case strings.HasPrefix(result, "Error"), strings.HasPrefix(result, "The user d"): // declined or dismissed
		return move{text: "Nothing is booked. " + result}
	case strings.Contains(result, "emergency"):
		return move{text: "Please call the emergency number now."}
	}
	return c.after(step)
}

// wrongCodes counts those since the patient last wrote.
func (c chat) wrongCodes() (count int) {
	for _, m := range slices.Backward(c.Messages) {
		if m.Role == "user" && !strings.HasPrefix(m.Content, "[") { // Echo's notes are in brackets
			break
		}
		if m.Role == "tool" && strings.Contains(m.Content, wrongCode) {
			count++
		}
	}
	return count
}

// after is the script: what follows each step that went well.
func (c chat) after(step string) move {
	var listed struct{ Doctors []doctor }
	var id, slot string
	var booked booking
	c.read("list_doctors", &listed)
	c.read("elicit_doctor", &id)
	c.read(askSlot, &slot)
	c.read("book", &booked)
	free := slices.DeleteFunc(listed.Doctors, func(d doctor) bool { return len(d.Slots) == 0 })
	chosen := slices.IndexFunc(free, func(d doctor) bool { return d.ID == id })
	switch {
	case step == "search_guidelines":
		return choose("pills", askDuration, "A day or two", "Three days or more")
	case step == askDuration:
		return choose("multi", askSymptoms, "Fever", "Cough", "Trouble swallowing")
	case step == askSymptoms:
		return move{tool: "list_doctors"}
	case step == "list_doctors" && len(free) > 0:
		return move{tool: "elicit_doctor", arguments: object{"text": "Who would you like to see?", "doctors": free}}
	case step == "elicit_doctor" && chosen >= 0:
		return choose("pills", askSlot, free[chosen].Slots...)
	case step == askSlot:
		return move{tool: "send_code"}
	case step == "send_code":
		return move{tool: "elicit_otp", arguments: object{"text": "Enter the code that we sent to your phone."}}
	case step == "elicit_otp":
		code := reference.FindString(c.Messages[len(c.Messages)-1].Content)
		return move{tool: "book", arguments: object{"doctor": id, "slot": slot, "code": code}}
	case step == "book" && chosen >= 0:
		return move{text: fmt.Sprintf("You are booked with %s on %s. Your booking code is %s.", free[chosen].Name, booked.Slot, booked.Code)}
	}
	return move{text: "Sorry, there is no slot that I can book."}
}

// step names what message i is the result of: a tool, or the text of a choice.
func (c chat) step(i int) string {
	if i == 0 || len(c.Messages[i-1].ToolCalls) == 0 {
		return ""
	}
	call := c.Messages[i-1].ToolCalls[0].Function
	var question struct{ Text string }
	if call.Name == "elicit_selection" && json.Unmarshal([]byte(call.Arguments), &question) == nil {
		return question.Text
	}
	return call.Name
}

// read decodes a step's latest result into v, if there is one.
func (c chat) read(step string, v any) {
	for i, m := range slices.Backward(c.Messages) {
		if c.step(i) == step {
			_ = json.Unmarshal([]byte(strings.TrimPrefix(m.Content, "The user answered: ")), v)
			return
		}
	}
}

func standIn(w http.ResponseWriter, r *http.Request) {
	var c chat
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 8<<20)).Decode(&c); err != nil || len(c.Messages) == 0 {
		http.Error(w, "want a chat completion request with messages of text", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(choice object) {
		data, _ := json.Marshal(object{"choices": []object{choice}})
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
	m := c.next()
	for word := range strings.SplitAfterSeq(m.text, " ") {
		send(object{"delta": object{"content": word}})
	}
	if m.tool != "" {
		arguments, _ := json.Marshal(m.arguments)
		send(object{"delta": object{"tool_calls": []object{
			{"id": "call_" + rand.Text(), "function": object{"name": m.tool, "arguments": string(arguments)}},
		}}})
	}
	send(object{"finish_reason": "stop"})
}
