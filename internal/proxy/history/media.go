package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/internal/rawjson"
)

// mediumTexts has the types of block that are media, each with the text that stands for it.
var mediumTexts = map[string]string{
	"image": "[image]", "image_url": "[image]", "input_image": "[image]", "computer_screenshot": "[image]",
	"input_audio": "[audio]", "audio_url": "[audio]", "video_url": "[video]", "input_video_reference": "[video]",
	"file": "[file]", "input_file": "[file]", "document": "[file]", "document_url": "[file]",
}

var (
	// mediaHolders are the fields within which a message or a block may have media.
	mediaHolders = []string{"content", "output", "source", "parts", "functionResponse", "function_response"}
	// sourceKeys name a medium's data, or where it is.
	sourceKeys = []string{
		"data", "file_data", "url", "image_url", "audio_url", "video_url", "document_url", "file_url", "file_id", "fileUri", "file_uri",
	}
)

// eachMedium visits the media in a message, and says whether each is an element of a list.
func eachMedium(v outline.Value, visit func(medium outline.Value, listed bool)) {
	for child := range v.Children {
		switch {
		case !v.IsArray() && !slices.Contains(mediaHolders, child.Key()):
		case child.IsObject() && kindOf(child) == mediumKind && !isTextDocument(child):
			visit(child, v.IsArray())
		default:
			eachMedium(child, visit)
		}
	}
}

// isTextDocument is true of Anthropic's documents that are part of the message's text.
func isTextDocument(block outline.Value) bool {
	source := block.Get("source").Type()
	return source == "text" || source == "content"
}

// appendSources adds the strings that hold a medium or link to it.
func appendSources(sources []outline.Value, medium outline.Value) []outline.Value {
	for field := range medium.Children {
		if field.IsString() && slices.Contains(sourceKeys, field.Key()) {
			sources = append(sources, field)
		}
		sources = appendSources(sources, field)
	}
	return sources
}

func isData(source outline.Value) bool {
	return strings.HasSuffix(source.Key(), "data") || strings.HasPrefix(source.Raw(), `"data:`)
}

// withoutMedia returns a message with a text for each medium whose data it holds. A
// provider would refuse a medium without its data, if the record were ever sent to one.
func (d *dialect) withoutMedia(message outline.Value) string {
	var patches []outline.Patch
	eachMedium(message, func(medium outline.Value, listed bool) {
		data := slices.DeleteFunc(appendSources(nil, medium), func(source outline.Value) bool { return !isData(source) })
		if listed && len(data) > 0 {
			patches = append(patches, medium.Replace(textBlock(d.textType, rawjson.Quote(mediumText(medium)))))
			return
		}
		for _, source := range data {
			patches = append(patches, source.Replace(`""`))
		}
	})
	for _, data := range d.generatedData(message) {
		if data.IsString() {
			patches = append(patches, data.Replace(`""`))
		}
	}
	return message.With(patches...)
}

// generatedData returns the fields in which OpenAI's replies have the media that they made.
func (d *dialect) generatedData(message outline.Value) (fields []outline.Value) {
	if d == chatDialect {
		return []outline.Value{message.Get("audio").Get("data")}
	}
	for _, item := range append(message.Get("output").List(), message) {
		if item.Type() == "image_generation_call" {
			fields = append(fields, item.Get("result"))
		}
	}
	return fields
}

func mediumText(medium outline.Value) string {
	mime := medium.First("inlineData", "inline_data").First("mimeType", "mime_type").Str()
	kind, _, _ := strings.Cut(mime, "/")
	if kind == "image" || kind == "audio" || kind == "video" {
		return "[" + kind + "]"
	}
	return cmp.Or(mediumTexts[medium.Type()], "[file]")
}
