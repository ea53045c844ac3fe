package openai

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

func roleOf(message string) string { return roles[gjson.Get(message, "role").Str] }

// leadingSystem counts the system messages at the start.
func leadingSystem(messages []string) int {
	n := 0
	for n < len(messages) && roleOf(messages[n]) == events.RoleSystem {
		n++
	}
	return n
}

// alternating joins neighbours of one role, and has the user speak first. It leaves
// out the role developer and the field name, which strict servers do not know.
func alternating(messages []string) []string {
	var out []string
	for len(messages) > 0 {
		role, n := roleOf(messages[0]), 1
		for role != events.RoleTool && n < len(messages) && roleOf(messages[n]) == role {
			n++
		}
		message := join(messages[:n])
		if role != events.RoleTool {
			message = rawjson.Unset(rawjson.SetText(message, "role", role), "name")
		}
		out = append(out, message)
		messages = messages[n:]
	}
	first := leadingSystem(out)
	if first < len(out) && roleOf(out[first]) != events.RoleUser {
		out = slices.Insert(out, first, `{"role":"user","content":`+rawjson.Quote(provider.Opener)+"}")
	}
	return out
}

// join returns the last message with the content of all. Only the last can have
// calls, since results follow those.
func join(messages []string) string {
	last := messages[len(messages)-1]
	if len(messages) == 1 {
		return last
	}
	var contents []gjson.Result
	for _, message := range messages {
		contents = append(contents, gjson.Get(message, "content"))
	}
	return rawjson.Set(last, "content", provider.JoinContents(contents, "text"))
}
