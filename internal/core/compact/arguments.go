package compact

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
)

const (
	// shortValue is the most bytes of a value that always stays whole.
	shortValue = 200
	// A value that lies deeper than deepest, or is a list of more than longestList, is
	// taken as one text.
	deepest, longestList = 4, 32
)

// object returns a call's arguments as a JSON object. What is none, and is no string that
// holds one, becomes the value of "input".
func object(arguments json.RawMessage) gjson.Result {
	text := strings.TrimSpace(string(arguments))
	if strings.HasPrefix(text, `"`) && json.Valid(arguments) {
		text = strings.TrimSpace(gjson.Parse(text).Str)
	}
	switch {
	case text == "":
		return gjson.Parse("{}")
	case text[0] == '{' && json.Valid([]byte(text)):
		return gjson.Parse(text)
	}
	return gjson.Parse(`{"input":` + rawjson.Quote(text) + "}")
}

// isOneText says whether a value is taken whole, and not member by member.
func isOneText(value gjson.Result, depth int) bool {
	return value.Type != gjson.JSON || depth > deepest || value.IsArray() && value.Get("#").Int() > longestList
}

// appendValues appends the texts that a value is made of.
func appendValues(texts []string, value gjson.Result, depth int) []string {
	if isOneText(value, depth) {
		return append(texts, value.String())
	}
	for _, member := range value.ForEach {
		texts = appendValues(texts, member, depth+1)
	}
	return texts
}

// shortenValues returns a value's JSON with the same keys, and its long texts shortened.
func shortenValues(value gjson.Result, depth int, shorten func(string) string) string {
	if len(value.Raw) <= shortValue {
		return value.Raw
	}
	if isOneText(value, depth) {
		text := value.String()
		if len(text) <= shortValue {
			return value.Raw
		}
		if short := shorten(text); short != text {
			return rawjson.Quote(short)
		}
		return value.Raw
	}
	var members []string
	for key, member := range value.ForEach {
		short := shortenValues(member, depth+1, shorten)
		if value.IsObject() {
			short = key.Raw + ":" + short
		}
		members = append(members, short)
	}
	if value.IsArray() {
		return rawjson.List(members)
	}
	return "{" + strings.Join(members, ",") + "}"
}
