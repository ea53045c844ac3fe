package worker

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/echo/echo/pkg/events"
)

const withheld = "[withheld]"

// secretStart finds where a secret may begin in a payload that is not JSON.
var secretStart = regexp.MustCompile(`(?i)tool.?context|\bvalue\b`)

// Of an answer only these fields are kept, since any other may be a misspelt
// "value". In other commands an object is kept only under one of openObjects.
var (
	answerFields = []string{"type", "id", "elicitation"}
	openObjects  = []string{"metadata", "options", "raw"}
)

func mayHoldSecret(payload []byte) bool {
	return bytes.Contains(withoutSecrets(payload), []byte(withheld))
}

// withoutSecrets returns a rejected payload with whatever may be a secret answer
// or a tool context withheld. A payload that has none stays byte for byte.
func withoutSecrets(payload []byte) []byte {
	var fields map[string]json.RawMessage
	if json.Unmarshal(payload, &fields) != nil {
		if at := secretStart.FindIndex(payload); at != nil {
			return append(bytes.Clone(payload[:at[1]]), " "+withheld...)
		}
		return payload
	}
	_, answer := fields["elicitation"]
	answer = answer || strings.EqualFold(string(fields["type"]), `"answer"`)
	changed := false
	for name, value := range fields {
		kept := value
		switch {
		case answer && !slices.Contains(answerFields, name), secretStart.MatchString(name),
			value[0] == '{' && !slices.Contains(openObjects, name):
			kept = json.RawMessage(`"` + withheld + `"`)
		case name == "messages":
			kept = listWithoutSecrets(value)
		case value[0] == '[' && name != "tool_calls" && secretStart.Match(value):
			kept = json.RawMessage(`"` + withheld + `"`)
		}
		fields[name], changed = kept, changed || !bytes.Equal(kept, value)
	}
	if !changed {
		return payload
	}
	redacted, _ := events.Marshal(fields) // all of it was JSON a moment ago
	return redacted
}

func listWithoutSecrets(list json.RawMessage) json.RawMessage {
	var messages []json.RawMessage
	if json.Unmarshal(list, &messages) != nil {
		return list
	}
	changed := false
	for i, m := range messages {
		if m[0] == '{' && bytes.Count(m, []byte(`"messages"`)) <= events.MaxDepth {
			messages[i] = withoutSecrets(m)
		} else if secretStart.Match(m) {
			messages[i] = json.RawMessage(`"` + withheld + `"`)
		}
		changed = changed || !bytes.Equal(messages[i], m)
	}
	if changed {
		list, _ = events.Marshal(messages)
	}
	return list
}
