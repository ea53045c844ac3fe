package transcript

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/echo/echo/pkg/events"
)

// A provider's message is read and patched as text, never decoded and encoded
// again: that keeps its unknown fields, their order and its large numbers.

// has reports whether v is there and not null.
func has(v gjson.Result) bool { return v.Type != gjson.Null }

// either returns the first of the fields that v has, and its name.
func either(v gjson.Result, names ...string) (gjson.Result, string) {
	for _, name := range names {
		if field := v.Get(name); has(field) {
			return field, name
		}
	}
	return gjson.Result{}, ""
}

// first returns the first of the fields that v has.
func first(v gjson.Result, names ...string) gjson.Result {
	field, _ := either(v, names...)
	return field
}

func quote(text string) string {
	out, _ := events.Marshal(text) // a string always encodes
	return string(out)
}

func list(values []string) string { return "[" + strings.Join(values, ",") + "]" }

// set returns object with the JSON value at path.
func set(object, path, value string) string {
	out, err := sjson.SetRaw(object, path, value)
	if err != nil {
		return object // sjson refuses malformed paths only, and ours are fixed
	}
	return out
}

// setText returns object with text at path, byte for byte if it is there already.
func setText(object, path, text string) string {
	if gjson.Get(object, path).Str == text {
		return object
	}
	return set(object, path, quote(text))
}

func unset(object, path string) string {
	out, err := sjson.Delete(object, path)
	if err != nil {
		return object // as in set
	}
	return out
}

// argumentDepth leaves room for the command around a call's arguments.
const argumentDepth = events.MaxDepth - 8

// asObject returns the object that v is, or that it holds as a string.
func asObject(v gjson.Result) (string, bool) {
	if v.Type == gjson.String && json.Valid([]byte(v.Str)) {
		if inner := gjson.Parse(v.Str); inner.IsObject() && shallow(inner, argumentDepth) {
			return strings.TrimSpace(v.Str), true
		}
	}
	return v.Raw, v.IsObject()
}

func shallow(v gjson.Result, levels int) bool {
	if v.Type != gjson.JSON {
		return true
	}
	ok := levels > 0
	v.ForEach(func(_, inner gjson.Result) bool {
		ok = ok && shallow(inner, levels-1)
		return ok
	})
	return ok
}

// arguments returns a call's arguments as [events.ToolCall] holds them.
func arguments(v gjson.Result) json.RawMessage {
	if !has(v) {
		return nil
	}
	object, _ := asObject(v)
	return json.RawMessage(gjson.Get(object, "@ugly").Raw)
}

// argumentObject returns a call's arguments as the object that providers need.
func argumentObject(raw json.RawMessage) string {
	v := gjson.ParseBytes(raw)
	if object, ok := asObject(v); ok {
		return object
	}
	if !has(v) || v.Type == gjson.String && blank(v.Str) {
		return "{}"
	}
	return `{"input":` + v.Raw + "}"
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

func joinTexts(texts []string) string {
	var kept []string
	for _, text := range texts {
		if text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n")
}

// plain replaces each character outside A-Z, a-z, 0-9, _ and - with _.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'A' && r <= 'Z' || r >= 'a' && r <= 'z' {
			return r
		}
		return '_'
	}, name)
}

// safeID returns id if it is plain and has 1 to limit bytes. Otherwise it
// returns such an id that ends in a hash, so that distinct ids stay distinct.
func safeID(id string, limit int) string {
	safe := plain(id)
	if safe == id && id != "" && len(id) <= limit {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	suffix := "_" + hex.EncodeToString(sum[:6])
	return safe[:min(len(safe), limit-len(suffix))] + suffix
}

func invalid(format string, args ...any) error {
	return events.Errorf(events.CodeInvalid, format, args...)
}

// within puts a place before the message of an [*events.Error].
func within(place string, err error) error {
	if e, ok := errors.AsType[*events.Error](err); ok {
		return events.Errorf(e.Code, "%s: %s", place, e.Message)
	}
	return err
}
