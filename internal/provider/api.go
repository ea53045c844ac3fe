// Package provider is what the model providers' APIs have in common. Each
// subpackage owns one [API], and formats finds them by name.
//
// All of them are pure: they turn values into bytes and bytes into values. They
// read no clock, draw no random number and open no connection, so the rules of a
// record may use them. Package llm does the HTTP.
//
// A message that came in a provider's format keeps the provider's JSON as its
// Raw. An API calls such a message its own, and sends the Raw back, mended where
// the provider would refuse it. It writes every other message from its text and
// calls.
package provider

import (
	"github.com/tidwall/gjson"

	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/synapse"
)

// An API is one provider's way to write messages and to call a model.
type API interface {
	Format
	Protocol
}

// A Format reads and writes a provider's messages.
type Format interface {
	// Name is the format's, such as [events.FormatOpenAI].
	Name() string
	// Derive reads the role, the text and the tool traffic of a provider's message
	// or whole reply. It returns several messages if it holds several results, each
	// with a Raw from which Derive reads the same. The error is an [*events.Error].
	Derive(raw gjson.Result) ([]events.Message, error)
	// Render returns a JSON object with the request's fields for these messages,
	// which have been through [Arrange]. With join, neighbours of one role become
	// one message.
	Render(messages []events.ContextMessage, join bool) string
	// Declare returns the elements of a request's "tools".
	Declare(tools []Tool) []string
	// Layout says what [Arrange] must do for this format.
	Layout() Layout

	// Weigh estimates what the Raw of an own message sends beyond its text and calls.
	Weigh(raw gjson.Result) Weight
	// WithoutReasoning returns such a Raw without its reasoning, or "" if nothing
	// is left.
	WithoutReasoning(raw gjson.Result) string
	// Rewrite returns a Raw with the reasoning of raw, the text and the calls of m,
	// which is the model's, and nothing else. It returns "" if there is no reasoning to keep.
	Rewrite(raw gjson.Result, m events.Message) string
}

// A Protocol builds the calls to a provider's model, and reads its answers.
type Protocol interface {
	Vendor() Vendor
	// NewCall returns the call that asks a model for its next message.
	NewCall(Settings, Request) Call
	// Problem reads the body of an error. The status is 0 for an error in the
	// middle of a stream.
	Problem(status int, body []byte) *synapse.Error
}

// Vendor describes the service that an API comes from.
type Vendor struct {
	// Name is the value of "provider" in a configuration.
	Name    string
	BaseURL string
	// Model is the default, if there is one.
	Model string
	// KeyVariable is where the vendor's own tools look for the key.
	KeyVariable string
	// AlwaysKeyed says that a key is needed at any base URL.
	AlwaysKeyed bool
	// OwnFields of a request are Echo's, and [Settings.Extra] may not have them.
	OwnFields []string
}

// Settings are the same for all calls to one model.
type Settings struct {
	Model, APIKey string
	// ReasoningEffort is sent if it is set, by OpenAI's two APIs.
	ReasoningEffort string
	// Extra is a JSON object of further fields for each request, or empty.
	Extra string
}

// A Call is one POST of JSON.
type Call struct {
	// Path follows the base URL.
	Path   string
	Header map[string]string
	Body   string
	// Decoder reads the answer.
	Decoder Decoder
}

// A Decoder folds one answer into a reply. Its errors are [*synapse.Error]s.
type Decoder interface {
	// Event takes the data of a stream's next event. It returns the text that this
	// adds to the reply, which has none of the model's reasoning.
	Event(data gjson.Result) (text string, err error)
	// Whole takes an answer that was not streamed.
	Whole(body gjson.Result) error
	// Usage has the provider's token counts so far, zeros if it gave none.
	Usage() events.Usage
	// Reply returns what the answer came to.
	Reply() (Reply, error)
}

// Weight estimates, in tokens, what a message's Raw sends beyond its text and
// calls. It errs on the high side.
type Weight struct {
	// Attached counts media, the calls and results of tools that the provider
	// runs, citations, and whatever Echo does not know.
	Attached int
	// Reasoning counts thinking, in the clear or encrypted, and its signatures.
	Reasoning int
	// Bound says that the reasoning is signed over all that came before it in its
	// request. The provider refuses it once any of that has changed.
	Bound bool
}

// Own returns the Raw of a message that is in this format. A Raw that has another
// format's shape does not count: Echo did not always refuse those.
func Own(m events.Message, format string) (gjson.Result, bool) {
	if m.Format != format {
		return gjson.Result{}, false
	}
	raw := gjson.ParseBytes(m.Raw)
	return raw, raw.IsObject() && CheckShape(raw, format) == nil
}
