package excerpt

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/internal/tokenizer"
)

// Arguments returns a call's arguments in at most limit tokens, or as {} if no more fits.
// They stay an object with the same keys. Its short values, such as a path, stay whole,
// and each long one becomes a string that is cut like a Text.
func Arguments(arguments json.RawMessage, limit int) json.RawMessage {
	if tokenizer.Count(string(arguments)) <= limit {
		return arguments
	}
	keys, values := fields(arguments)
	sizes := make([]int, len(values))
	for i, value := range values {
		sizes[i] = tokenizer.Count(value.Raw)
	}
	// Keys and escapes take room too, and it shows only afterwards how much.
	for room := limit; room > 0; {
		share, object := Share(sizes, room), "{"
		for i, value := range values {
			shown := value.Raw
			if sizes[i] > share {
				shown = rawjson.Quote(Text(value.String(), share, ""))
			}
			if i > 0 {
				object += ","
			}
			object += rawjson.Quote(keys[i]) + ":" + shown
		}
		tokens := tokenizer.Count(object + "}")
		if tokens <= limit {
			return json.RawMessage(object + "}")
		}
		room = min(room*limit/tokens, room-1)
	}
	return json.RawMessage("{}")
}

// mostKeys is more than a tool has parameters. An object with more is cut as one text.
const mostKeys = 64

// fields takes apart an object, or a string that holds one. Anything else is one field.
func fields(arguments json.RawMessage) (keys []string, values []gjson.Result) {
	whole := gjson.ParseBytes(arguments)
	if whole.Type == gjson.String && gjson.Valid(whole.Str) {
		whole = gjson.Parse(whole.Str)
	}
	if whole.IsObject() {
		whole.ForEach(func(key, value gjson.Result) bool {
			keys, values = append(keys, key.Str), append(values, value)
			return len(keys) <= mostKeys
		})
	}
	if !whole.IsObject() || len(keys) > mostKeys {
		return []string{"input"}, []gjson.Result{whole}
	}
	return keys, values
}

// Share returns the most that any one of several pieces may have, so that together they
// fit the room: those that have less stay whole, and leave the rest to the others.
func Share(sizes []int, room int) int {
	sizes = slices.Sorted(slices.Values(sizes))
	for i, size := range sizes {
		share := room / (len(sizes) - i)
		if size > share {
			return max(share, 0)
		}
		room -= size
	}
	return math.MaxInt32
}
