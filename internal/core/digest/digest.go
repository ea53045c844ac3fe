// Package digest tells whether two commands, or two tool calls, are the same.
package digest

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/jsontree"
	"github.com/echo/echo/pkg/events"
)

// Command ignores the spacing and the key order of the JSON inside a command.
// Digests are stored, so a command's may grow longer and never change.
func Command(c events.Command) string {
	data, exact := encode(withoutToolContexts(c)), ""
	if len(c.Metadata)+len(c.Raw)+len(c.ToolCalls)+len(c.Messages) > 0 {
		var tree map[string]any
		if json.Unmarshal(data, &tree) == nil {
			data, exact = encode(tree), longNumbers(data)
		}
	}
	sum := sha256.Sum256(data)
	return base64.RawStdEncoding.EncodeToString(sum[:12]) + exact
}

// encode is not core.Encode, whose library is free to spell a value differently one day.
func encode(v any) []byte {
	data, err := events.Marshal(v)
	if err != nil {
		panic(err) // all of it has come from JSON
	}
	return data
}

func withoutToolContexts(c events.Command) events.Command {
	c.Messages = slices.Clone(c.Messages)
	for i := range c.Messages {
		c.Messages[i].ToolContext = nil
	}
	return c
}

// Same compares a digest with a stored one, which may be only its start. The
// empty one, of an agent's message or of a retired id, is the same as any.
func Same(digest, stored string) bool { return strings.HasPrefix(digest, stored) }

// Blurred is what is kept of an erased message's digest. Its 12 bits tell other
// content from the same, and yet one in 4,096 guesses at the text fits them.
func Blurred(digest string) string { return digest[:min(len(digest), 2)] }

// Call is the same for calls of one tool with the same arguments. A fresh
// one-time code does not make it another call.
func Call(call events.ToolCall) string {
	var arguments any
	_ = json.Unmarshal(call.Arguments, &arguments) // what is not JSON reaches no tool
	return Short(call.Name, core.SecretReference.ReplaceAllString(string(encode(arguments)), "")) + longNumbers(call.Arguments)
}

// exactDigits of any number survive being read as a float64.
const exactDigits = 15

// longNumbers returns "", unless JSON has a number that a float64 may round. Then it
// returns a digest of the JSON with its numbers as they were written.
func longNumbers(data []byte) string {
	tree := jsontree.Decode(data)
	for leaf := range jsontree.Leaves(tree) {
		if number, _ := leaf.(json.Number); len(number) > exactDigits {
			return Short(core.SecretReference.ReplaceAllString(string(encode(tree)), ""))
		}
	}
	return ""
}

// Short returns 16 hex digits that follow from parts.
func Short(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return fmt.Sprintf("%x", sum[:8])
}
