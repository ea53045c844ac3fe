package upstream

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// A kind is what each API calls a status.
type kind struct{ openAI, code, anthropic, gemini string }

var kinds = map[int]kind{
	http.StatusBadRequest:            {"invalid_request_error", events.CodeInvalid, "invalid_request_error", "INVALID_ARGUMENT"},
	http.StatusUnauthorized:          {"invalid_request_error", events.CodeUnauthorized, "authentication_error", "UNAUTHENTICATED"},
	http.StatusForbidden:             {"invalid_request_error", events.CodeForbidden, "permission_error", "PERMISSION_DENIED"},
	http.StatusNotFound:              {"invalid_request_error", events.CodeNotFound, "not_found_error", "NOT_FOUND"},
	http.StatusRequestTimeout:        {"invalid_request_error", events.CodeTimeout, "timeout_error", "DEADLINE_EXCEEDED"},
	http.StatusRequestEntityTooLarge: {"invalid_request_error", events.CodeLimit, "request_too_large", "INVALID_ARGUMENT"},
	http.StatusTooManyRequests:       {"rate_limit_error", "rate_limit_exceeded", "rate_limit_error", "RESOURCE_EXHAUSTED"},
	http.StatusBadGateway:            {"server_error", events.CodeUnavailable, "api_error", "UNAVAILABLE"},
	http.StatusServiceUnavailable:    {"server_error", events.CodeUnavailable, "api_error", "UNAVAILABLE"},
}

// Refuse answers with an error of the proxy's own, in the shape of the request's API, so
// that the client's SDK shows the message. That must hold no key and no query.
func Refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	body := errorBody(likelyFormat(r), status, "Echo: "+message)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(body) // the client may have left
}

// likelyFormat goes by the signs of each API's clients where the path has no conversation.
func likelyFormat(r *http.Request) string {
	if format := formatOf(r); format != "" {
		return format
	}
	name, rest := splitPath(r)
	switch {
	case r.Header.Get("Anthropic-Version") != "" || name == "anthropic":
		return events.FormatAnthropic
	case r.Header.Get("X-Goog-Api-Key") != "" || name == "gemini" || strings.HasPrefix(rest, "/v1beta/"):
		return events.FormatGemini
	}
	return events.FormatOpenAI
}

func errorBody(format string, status int, message string) []byte {
	type object = map[string]any
	k := cmp.Or(kinds[status], kinds[http.StatusBadRequest])
	var body object
	switch format {
	case events.FormatAnthropic:
		body = object{"type": "error", "error": object{"type": k.anthropic, "message": message}}
	case events.FormatGemini:
		body = object{"error": object{"code": status, "message": message, "status": k.gemini}}
	default:
		body = object{"error": object{"message": message, "type": k.openAI, "param": nil, "code": k.code}}
	}
	data, _ := events.Marshal(body) // strings and a number
	return data
}

// shortestKey is the length below which a key is a placeholder, as local servers take.
// Hiding every "x" or "none" would garble a message.
const shortestKey = 6

// causeOf returns an error's text without the request's keys and query, which it may have
// if it quotes a URL or what a server sent back.
func causeOf(err error, r *http.Request) string {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	text := err.Error()
	if r.URL.RawQuery != "" {
		text = strings.ReplaceAll(text, "?"+r.URL.RawQuery, "")
	}
	for _, key := range keysOf(r) {
		if len(key) >= shortestKey {
			text = strings.ReplaceAll(text, key, "[key]")
		}
	}
	return text
}
