package openai

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
)

// A ReasoningState gathers a server's fields of reasoning from a stream. The pieces
// of a string are joined, those of a list appended, and an object is replaced.
type ReasoningState struct{ fields []*stateField }

type stateField struct {
	name string
	// Only one of these is used, as the server's first piece decides.
	text    []byte
	entries []*stateEntry
	object  string
}

// A stateEntry is an element of a list such as reasoning_details. Its text comes in
// pieces, each of which repeats its type and index.
type stateEntry struct {
	object string
	// textKey names the field that text is the value of, if the entry has one.
	textKey string
	text    []byte
}

// Add takes the fields of reasoning that a delta, a message or a call has.
func (s *ReasoningState) Add(delta gjson.Result) {
	for key, value := range delta.ForEach {
		if !isReasoning(key.Str) || !rawjson.Has(value) || value.Raw == "[]" || value.Raw == "{}" {
			continue
		}
		field := s.field(key.Str)
		switch {
		case value.Type == gjson.String:
			field.text = append(field.text, value.Str...)
		case value.IsArray():
			for _, piece := range value.Array() {
				field.addEntry(piece)
			}
		default:
			field.object = value.Raw
		}
	}
}

func (s *ReasoningState) field(name string) *stateField {
	at := slices.IndexFunc(s.fields, func(f *stateField) bool { return f.name == name })
	if at >= 0 {
		return s.fields[at]
	}
	field := &stateField{name: name}
	s.fields = append(s.fields, field)
	return field
}

func (f *stateField) addEntry(piece gjson.Result) {
	text, textKey := rawjson.Either(piece, "text", "summary", "thinking")
	if text.Type != gjson.String {
		textKey = ""
	}
	if len(f.entries) == 0 || !f.entries[len(f.entries)-1].goesOnIn(piece) {
		f.entries = append(f.entries, &stateEntry{object: piece.Raw, textKey: textKey, text: []byte(text.Str)})
		return
	}
	last := f.entries[len(f.entries)-1]
	last.text = append(last.text, text.Str...)
	for key, value := range piece.ForEach { // such as the signature, which comes last
		if key.Str != last.textKey && value.String() != "" {
			last.object = rawjson.Set(last.object, gjson.Escape(key.Str), value.Raw)
		}
	}
}

func (e *stateEntry) goesOnIn(piece gjson.Result) bool {
	entry := gjson.Parse(e.object)
	alike := entry.Get("type").Str == piece.Get("type").Str && entry.Get("index").Int() == piece.Get("index").Int()
	return alike && e.textKey != "" && entry.Get("signature").Str == ""
}

// any reports whether a field has something in it.
func (s *ReasoningState) any() bool {
	return slices.ContainsFunc(s.fields, func(f *stateField) bool { return len(f.text)+len(f.entries)+len(f.object) > 0 })
}

// Into returns object with the fields.
func (s *ReasoningState) Into(object string) string {
	for _, field := range s.fields {
		object = rawjson.Set(object, gjson.Escape(field.name), field.value())
	}
	return object
}

func (f *stateField) value() string {
	if f.object != "" {
		return f.object
	}
	if len(f.entries) == 0 {
		return rawjson.Quote(string(f.text))
	}
	var entries []string
	for _, entry := range f.entries {
		object := entry.object
		if entry.textKey != "" {
			object = rawjson.SetText(object, entry.textKey, string(entry.text))
		}
		entries = append(entries, object)
	}
	return rawjson.List(entries)
}
