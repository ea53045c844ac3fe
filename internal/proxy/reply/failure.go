package reply

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
)

// maxProblemRunes bounds a message that is taken from a body of unknown form.
const maxProblemRunes = 2000

// problem returns the error object of a refusal on one line. It has a message, and
// each field of the object defaults.
func problem(status int, body []byte, defaults string) string {
	object := "{}"
	own := rawjson.First(gjson.ParseBytes(body), "error", "0.error")
	if isObject(own.Raw) {
		object = rawjson.Compact(own.Raw)
	}
	if gjson.Get(object, "message").Str == "" {
		message := cmp.Or(provider.ReadProblem(status, body).Message, http.StatusText(status), "the upstream failed")
		object = rawjson.SetText(object, "message", fmt.Sprintf("%.*s", maxProblemRunes, message))
	}
	for key, value := range gjson.Parse(defaults).ForEach {
		if !gjson.Get(object, key.Str).Exists() {
			object = rawjson.Set(object, key.Str, value.Raw)
		}
	}
	return object
}

const openAIProblem = `{"type":"server_error","param":null,"code":null}`

func (*chatDialect) failure(status int, body []byte) (name, data string) {
	return "", `{"error":` + problem(status, body, openAIProblem) + "}"
}

// failure has the error both flat, as the API's schema says, and nested, which is
// what makes the SDKs raise it.
func (d *responsesDialect) failure(status int, body []byte) (name, data string) {
	object := problem(status, body, openAIProblem)
	event := rawjson.Set(rawjson.SetText(object, "type", "error"), "error", object)
	return "error", rawjson.Set(event, "sequence_number", strconv.FormatInt(d.sequence, 10))
}

func (*anthropicDialect) failure(status int, body []byte) (name, data string) {
	return "error", `{"type":"error","error":` + problem(status, body, `{"type":"api_error"}`) + "}"
}

func (*geminiDialect) failure(status int, body []byte) (name, data string) {
	return "", `{"error":` + problem(status, body, fmt.Sprintf(`{"code":%d,"status":"UNAVAILABLE"}`, status)) + "}"
}
