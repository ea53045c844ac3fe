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

// listWithoutSecrets holds one item at a time, since a refused list may have half a million.
func listWithoutSecrets(list json.RawMessage) json.RawMessage {
	items := json.NewDecoder(bytes.NewReader(list))
	if open, _ := items.Token(); open != json.Delim('[') {
		return list
	}
	var redacted, item json.RawMessage
	copied := 0
	for items.More() && items.Decode(&item) == nil {
		if kept := itemWithoutSecrets(item); !bytes.Equal(kept, item) {
			end := int(items.InputOffset())
			redacted = append(append(redacted, list[copied:end-len(item)]...), kept...)
			copied = end
		}
	}
	return append(redacted, list[copied:]...)
}

func itemWithoutSecrets(item json.RawMessage) json.RawMessage {
	switch {
	case !bytes.Contains(item, []byte(`"`)):
		return item
	case item[0] == '{' && bytes.Count(item, []byte(`"messages"`)) <= events.MaxDepth:
		return withoutSecrets(item)
	case secretStart.Match(item):
		return json.RawMessage(`"` + withheld + `"`)
	}
	return item
}
