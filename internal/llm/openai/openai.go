// Package openai is the agent's model on any server that has OpenAI's Chat
// Completions API.
package openai

import (
	"cmp"
	"context"
	"errors"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/echo/echo/internal/endpoint"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/synapse/openai"
)

// Config says which model to ask. Nothing is read from OPENAI_* variables.
type Config struct {
	// APIKey may be empty if BaseURL is set. Model is required.
	APIKey, Model, BaseURL string
	// ReasoningEffort is sent if set. Some models take tools only with "none".
	ReasoningEffort string
	// Extra has further fields for each request, such as temperature.
	Extra map[string]any
}

// Model is an [llm.Model].
type Model struct {
	endpoint endpoint.Endpoint
	effort   string
	extra    map[string]any
	chat     sdk.ChatCompletionService
}

// New checks cfg and returns a model. It calls no server.
func New(cfg Config) (*Model, error) {
	e := endpoint.Endpoint{Provider: "openai", Model: cfg.Model, BaseURL: cmp.Or(cfg.BaseURL, openai.DefaultBaseURL), APIKey: cfg.APIKey}
	if err := cmp.Or(e.Check(), llm.CheckExtra(cfg.Extra, "model", "messages", "stream", "tools", "tool_choice", "n")); err != nil {
		return nil, err
	}
	if cfg.APIKey == "" && cfg.BaseURL == "" {
		return nil, errors.New("openai: set an API key, or the base URL of a server that needs none")
	}
	// sdk.NewClient would send the environment's key and headers to any server.
	chat := sdk.NewChatCompletionService(option.WithBaseURL(e.BaseURL), option.WithAPIKey(e.APIKey),
		option.WithHTTPClient(e.Client()), option.WithMaxRetries(0))
	return &Model{e, cfg.ReasoningEffort, cfg.Extra, chat}, nil
}

// Generate implements [llm.Model].
func (m *Model) Generate(ctx context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
	stream := m.chat.NewStreaming(ctx, m.params(req))
	defer stream.Close()
	d := draft{usage: events.Usage{Calls: 1}, latest: map[int64]int{}}
	for stream.Next() {
		if text := d.add(stream.Current()); onText != nil {
			onText(text)
		}
	}
	reply := llm.Reply{Usage: d.usage}
	err := stream.Err()
	if event, ok := errors.AsType[*ssestream.StreamError](err); ok {
		return reply, m.endpoint.ExplainEvent(event.Event.Data)
	}
	if err != nil {
		return reply, m.endpoint.Explain(err)
	}
	if reply.Message, err = d.message(); err != nil {
		return reply, llm.Failf(llm.Classify(err).Kind, "%w", m.endpoint.Explain(err))
	}
	return reply, nil
}

// A draft is a reply as far as it has streamed.
type draft struct {
	text   strings.Builder
	calls  []events.ToolCall
	latest map[int64]int // from a call's index in the stream to its place in calls
	finish string
	usage  events.Usage
}

// add takes a chunk, and returns its text.
func (d *draft) add(chunk sdk.ChatCompletionChunk) string {
	if u := chunk.Usage; u.PromptTokens > 0 {
		d.usage.InputTokens, d.usage.OutputTokens = int(u.PromptTokens), int(u.CompletionTokens)
	}
	if len(chunk.Choices) == 0 {
		return ""
	}
	choice := chunk.Choices[0]
	d.finish = cmp.Or(choice.FinishReason, d.finish)
	for _, piece := range choice.Delta.ToolCalls {
		at, ok := d.latest[piece.Index]
		// Some servers give every call the index 0, and tell them apart by id.
		if !ok || piece.ID != "" && piece.ID != d.calls[at].ID && piece.Function.Name != "" {
			at = len(d.calls)
			d.calls, d.latest[piece.Index] = append(d.calls, events.ToolCall{ID: piece.ID}), at
		}
		call := &d.calls[at]
		call.Name = cmp.Or(call.Name, piece.Function.Name)
		call.Arguments = append(call.Arguments, piece.Function.Arguments...)
	}
	text := choice.Delta.Content + choice.Delta.Refusal
	d.text.WriteString(text)
	return text
}

func (d *draft) message() (events.Message, error) {
	switch d.finish {
	case "", "error", "abort":
		return events.Message{}, llm.Failf(llm.Unavailable, "the stream ended before the reply was finished")
	case "content_filter":
		return events.Message{}, llm.Failf(llm.Blocked, "the provider's filter stopped the reply")
	}
	return llm.Finish(d.text.String(), d.calls, d.finish == "length")
}
