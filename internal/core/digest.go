package core

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// digestOf ignores the spacing and the key order of the JSON inside a command.
// Digests are stored, so a command's may grow longer and never change.
func digestOf(c events.Command) string {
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

func withoutToolContexts(c events.Command) events.Command {
	c.Messages = slices.Clone(c.Messages)
	for i := range c.Messages {
		c.Messages[i].ToolContext = nil
	}
	return c
}

// sameDigest compares a digest with a stored one, which may be only its start.
func sameDigest(digest, stored string) bool { return strings.HasPrefix(digest, stored) }

// blurred is what is kept of an erased message's digest. Its 12 bits tell other
// content from the same, and yet one in 4,096 guesses at the text fits them.
func blurred(digest string) string { return digest[:min(len(digest), 2)] }

// callDigest is the same for calls of one tool with the same arguments. A fresh
// one-time code does not make it another call.
func callDigest(call events.ToolCall) string {
	var arguments any
	_ = json.Unmarshal(call.Arguments, &arguments) // what is not JSON reaches no tool
	return shortHash(call.Name, Reference.ReplaceAllString(string(encode(arguments)), "")) + longNumbers(call.Arguments)
}

// exactDigits of any number survive being read as a float64.
const exactDigits = 15

// longNumbers returns "", unless JSON has a number that a float64 may round. Then it
// returns a digest of the JSON with its numbers as they were written.
func longNumbers(data []byte) string {
	tree, long := decodeExactly(data), false
	walk(tree, func(leaf any) {
		number, _ := leaf.(json.Number)
		long = long || len(number) > exactDigits
	})
	if !long {
		return ""
	}
	return shortHash(Reference.ReplaceAllString(string(encode(tree)), ""))
}

// decodeExactly keeps numbers as they were written. What is not JSON gives nil.
func decodeExactly(data []byte) (tree any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&tree) != nil {
		return nil
	}
	return tree
}

// walk visits all that is neither a list nor an object.
func walk(tree any, visit func(leaf any)) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			walk(item, visit)
		}
	case map[string]any:
		for _, item := range tree {
			walk(item, visit)
		}
	default:
		visit(tree)
	}
}
