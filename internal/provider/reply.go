package provider

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/synapse"
)

// Reply is a model's finished message.
type Reply struct {
	// Message is an assistant's, with Text, ToolCalls or both. Each call has an
	// id that is unique in the message. Its Arguments are a JSON object, or a
	// JSON string of what the model wrote if that was not one. Format and Raw,
	// if set, must come back in later requests: they hold the reasoning.
	Message events.Message
	// Usage has the provider's token counts, zeros if it gave none.
	Usage events.Usage
	// Cut says that the model hit a token limit. The message then has the text as
	// far as it goes, and no calls, since those may be incomplete.
	Cut bool
	// Refused says that the text is the model's refusal to answer.
	Refused bool
	// Paused is set, and nothing else, if the provider has interrupted the turn. The
	// same request with this as [Request.Paused] goes on with it.
	Paused string
}

// Kinds of failure that a status does not tell, as [synapse.Error] holds them.
const (
	Unavailable  = "unavailable"
	Malformed    = "malformed"
	Quota        = "quota"
	Unauthorized = "unauthorized"
	Blocked      = "blocked"
	BadReply     = "bad_reply"
)

// Fail returns a failure of this kind.
func Fail(kind, format string, args ...any) error {
	return &synapse.Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Unfinished is the failure of a stream that gave no reason for its end.
func Unfinished() error { return Fail(Unavailable, "the stream ended before the reply was finished") }

// Finish makes what a model wrote into a reply without Raw. The Arguments of calls
// may be any bytes. The seed, which differs from one request to the next, goes
// into the ids of calls that have none.
func Finish(text string, calls []events.ToolCall, cut bool, seed string) (Reply, error) {
	message := events.Message{Role: events.RoleAssistant, Text: strings.ToValidUTF8(text, "\uFFFD")}
	switch {
	case cut && Blank(text):
		return Reply{}, Fail(BadReply, "the reply was cut at the model's token limit")
	case cut:
		return Reply{Message: message, Cut: true}, nil
	case Blank(text) && len(calls) == 0:
		return Reply{}, Fail(Malformed, "the reply has no text and no tool call")
	}
	for i, call := range calls {
		if call.Name == "" {
			return Reply{}, Fail(Malformed, "the reply calls a tool with no name")
		}
		repeated := slices.ContainsFunc(message.ToolCalls, func(c events.ToolCall) bool { return c.ID == call.ID })
		if call.ID == "" || repeated {
			// Nine letters and digits are the only ids that Mistral's templates take.
			call.ID = "c" + Digest(fmt.Sprint(i, seed))
		}
		call.Arguments = writtenArguments(string(call.Arguments))
		message.ToolCalls = append(message.ToolCalls, call)
	}
	return Reply{Message: message}, nil
}

func writtenArguments(text string) json.RawMessage {
	text = strings.TrimSpace(text)
	switch {
	case text == "" || text == "null":
		return json.RawMessage("{}")
	case json.Valid([]byte(text)) && gjson.Parse(text).IsObject():
		return json.RawMessage(text)
	}
	return json.RawMessage(rawjson.Quote(text))
}

// An Ending is what a reason for the end of a reply comes to.
type Ending int

// Endings of a reply.
const (
	Finished    Ending = iota
	CutShort           // at a token limit
	Interrupted        // by the server's trouble, which may pass
	Filtered           // by the provider's filter
)

// endingWords are looked for in this order: "rate_limit" is no token limit.
var endingWords = []struct {
	ending Ending
	words  []string
}{
	{Filtered, []string{"filter", "safety", "sensitive", "recitation", "prohibited", "blocklist", "guardrail", "moderation", "refusal", "policy"}},
	{Interrupted, []string{"error", "abort", "insufficient", "resource", "timeout", "deadline", "overload", "cancel", "interrupt", "fail", "unavailable", "rate_limit"}},
	{CutShort, []string{"length", "max_", "limit", "context_window", "truncat"}},
}

// EndingOf reads a finish reason by its words, since each compatible server has
// reasons of its own. One that names no trouble counts as [Finished].
func EndingOf(reason string) Ending {
	for _, class := range endingWords {
		if ContainsAny(strings.ToLower(reason), class.words...) {
			return class.ending
		}
	}
	return Finished
}

// EndingFailure returns the failure of a reply that ended for this reason, or nil
// if it is finished or cut.
func EndingFailure(reason string) error {
	switch EndingOf(reason) {
	case Filtered:
		return Fail(Blocked, "the provider's filter stopped the reply: %.60s", reason)
	case Interrupted:
		return Fail(Unavailable, "the server gave up on the reply: %.60s", reason)
	default:
		return nil
	}
}

// ContainsAny reports whether text has one of the words.
func ContainsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
