// Package llm is what Echo asks of language models, how it names their
// failures, and the [Guard] that every call goes through.
//
// A [Client] calls a model over any [provider.API]. It links no provider's SDK.
package llm

import (
	"context"

	"github.com/echo/echo/internal/provider"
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
	// Format names the format in which it sends messages, and so which Raw counts.
	Format() string
}

// What a [Model] takes and gives.
type (
	// Request is what a [Model] answers.
	Request = provider.Request
	// Tool is a function that a model may call.
	Tool = provider.Tool
	// Reply is a model's finished message.
	Reply = provider.Reply
)
