package provider

import (
	"slices"
	"strings"

	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	// Opener is the user's turn before a conversation that starts with the model's.
	Opener = "(continued)"
	// Filler is the model's turn between a tool's result and the user's message.
	Filler = "(no reply)"
	// errorPrefix marks a failed call in a format that has no field for that.
	errorPrefix = "Error: "

	// messageTokens is what a provider adds to each message.
	messageTokens = 4
)

// Layout says what a format lacks or demands.
type Layout struct {
	// UserFirst says that the model's turn may not be the first.
	UserFirst bool
	// SystemApart says that all system text goes into one field, before the messages.
	SystemApart bool
	// NoErrorFlag says that a result cannot be marked as an error. In Echo's own
	// requests its text then says so. An application's results stay as it wrote them.
	NoErrorFlag bool
	// Templated says that servers put the messages through a model's chat template.
	// Echo's own requests then alternate, since it cannot know how strict that is.
	Templated bool
}

// Arrange returns the messages as a [Format] renders them, and the tokens that it
// has added.
//
// Strict chat templates, such as Mistral's and Gemma's, want one leading system
// message, then the user and the model in turn, and the model after a tool's
// result. With alternate, the messages suit them once the format has joined
// neighbours of one role.
func Arrange(messages []events.ContextMessage, layout Layout, alternate bool) ([]events.ContextMessage, int) {
	a := arrangement{messages: slices.Clone(messages)}
	for i := range a.messages {
		if a.messages[i].Role == "" {
			a.messages[i].Role = events.RoleUser
		}
	}
	if alternate {
		a.moveSystemFirst()
		a.fillAfterResults()
		a.nameAuthors()
	}
	if (alternate || layout.UserFirst) && !userIsFirst(a.messages) {
		// The format adds the opener, since only it knows which turns come out empty.
		a.added += tokenizer.Count(Opener) + messageTokens
	}
	return a.messages, a.added
}

// An arrangement changes its own copy of the messages.
type arrangement struct {
	messages []events.ContextMessage
	added    int
}

func written(role, text string) events.ContextMessage {
	return events.ContextMessage{Message: events.Message{Role: role, Text: text}}
}

// speaks reports whether every format renders something for m.
func speaks(m events.ContextMessage) bool {
	return !Blank(m.Text) || len(m.ToolCalls) > 0 || m.Role == events.RoleTool
}

func userIsFirst(messages []events.ContextMessage) bool {
	for _, m := range messages {
		if m.Role == events.RoleAssistant {
			return false
		}
		if m.Role == events.RoleUser && speaks(m) {
			return true
		}
	}
	return true
}

func (a *arrangement) markErrors() {
	for i := range a.messages {
		m := &a.messages[i]
		saysSo := strings.HasPrefix(strings.ToLower(tokenizer.ClipBytes(m.Text, len(errorPrefix))), "error")
		if m.Role == events.RoleTool && m.IsError && !saysSo {
			m.Text = errorPrefix + m.Text
			a.added += tokenizer.Count(errorPrefix)
		}
	}
}

func (a *arrangement) moveSystemFirst() {
	var system, others []events.ContextMessage
	for _, m := range a.messages {
		if m.Role == events.RoleSystem {
			system = append(system, m)
		} else {
			others = append(others, m)
		}
	}
	a.messages = append(system, others...)
}

func (a *arrangement) fillAfterResults() {
	var out []events.ContextMessage
	afterResult := false
	for _, m := range a.messages {
		if m.Role == events.RoleUser && !speaks(m) && m.Format == "" {
			continue
		}
		if m.Role == events.RoleUser && afterResult {
			out = append(out, written(events.RoleAssistant, Filler))
			a.added += tokenizer.Count(Filler) + messageTokens
		}
		if m.Role == events.RoleUser || speaks(m) {
			afterResult = m.Role == events.RoleTool
		}
		out = append(out, m)
	}
	a.messages = out
}

// nameAuthors starts each user's text with the author, if several users speak.
// Templates take no notice of a field for the name, and joined messages share one.
func (a *arrangement) nameAuthors() {
	authors := map[string]bool{}
	for _, m := range a.messages {
		if m.Role == events.RoleUser && m.Author != "" {
			authors[m.Author] = true
		}
	}
	var out []events.ContextMessage
	for _, m := range a.messages {
		label := strings.Join(strings.Fields(m.Author), " ") + ":"
		labelled := len(authors) > 1 && m.Role == events.RoleUser && m.Author != "" && speaks(m)
		m.Author = ""
		switch {
		case labelled && m.Format == "":
			m.Text = label + " " + m.Text
			a.added += tokenizer.Count(label) + 1
		case labelled: // its Raw is sent as it is
			out = append(out, written(events.RoleUser, label))
			a.added += tokenizer.Count(label) + messageTokens
		}
		out = append(out, m)
	}
	a.messages = out
}
