package gemini

import (
	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
)

// An Assembler folds the parts of an answer into as few as say the same. Its zero
// value is ready.
type Assembler struct{ parts []draftPart }

// A draftPart is a part as it came, or a run of plain text.
type draftPart struct {
	raw     string
	text    []byte
	thought bool
}

// Add takes the next part. It joins pieces of text, but never with a part that is signed.
func (a *Assembler) Add(part gjson.Result) {
	if !part.IsObject() {
		return
	}
	if !isPlainText(part.Raw) {
		a.parts = append(a.parts, draftPart{raw: rawjson.Compact(part.Raw)})
		return
	}
	text, last := part.Get("text").Str, len(a.parts)-1
	switch {
	case text == "":
	case last >= 0 && a.parts[last].raw == "" && a.parts[last].thought == isThought(part):
		a.parts[last].text = append(a.parts[last].text, text...)
	default:
		a.parts = append(a.parts, draftPart{text: []byte(text), thought: isThought(part)})
	}
}

// Parts returns the parts so far.
func (a *Assembler) Parts() []string {
	var parts []string
	for _, draft := range a.parts {
		parts = append(parts, draft.finished())
	}
	return parts
}

func (p draftPart) finished() string {
	switch {
	case p.raw != "":
		return p.raw
	case p.thought:
		return rawjson.Set(textPart(string(p.text)), "thought", "true")
	}
	return textPart(string(p.text))
}

// Message returns a reply's parts as the model's content, or "" if there are none.
func Message(parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	return `{"role":"model","parts":` + rawjson.List(parts) + "}"
}
