// Package llm is what Echo asks of language models, how it names their
// failures, and the [Guard] that every call goes through.
//
// It links no provider's SDK, because the in-process library imports it. The
// agent's adapters are in its subpackages, and the Synapses under pkg/synapse.
package llm

import (
	"context"

	"github.com/echo/echo/pkg/events"
)

// A Synapse answers a prompt. It must be safe for concurrent use, and should
// not retry: the [Guard] does. Its errors are read by [Classify].
type Synapse interface {
	Prompt(ctx context.Context, text string) (string, error)
}

// A Meter is a [Synapse] that also gives the provider's own token counts, or
// zeros if the provider gave none.
type Meter interface {
	PromptMetered(ctx context.Context, text string) (reply string, inputTokens, outputTokens int, err error)
}

// A Model writes an agent's next message. It is safe for concurrent use.
type Model interface {
	// Generate makes one attempt; [Guard.Generate] adds retries. It passes each
	// chunk's text, even if empty, to onText on the caller's goroutine. With
	// an error, only the reply's Usage is set. onText may be nil.
	Generate(ctx context.Context, req Request, onText func(string)) (Reply, error)
}

// Request is what a [Model] answers.
type Request struct {
	// System comes before any system message in Messages.
	System string
	// Messages are those of an [events.Context]: each call has a unique id, and
	// its result directly behind it.
	Messages []events.ContextMessage
	// Tools that [CheckTool] refuses are left out, and the others still offered.
	Tools []Tool
	// NoTools forbids calls. The tools are still declared, since the history
	// may name them.
	NoTools bool
}

// Reply is a model's finished message.
type Reply struct {
	// Message is an assistant's, with Text, ToolCalls or both. Each call has an
	// id that is unique in the message. Its Arguments are a JSON object, or a
	// JSON string of what the model wrote if that was not one. Format and Raw,
	// if set, must come back in later requests: they hold the signatures.
	Message events.Message
	// Usage has the provider's token counts, zeros if it gave none.
	Usage events.Usage
}
