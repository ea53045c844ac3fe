// Package openai is a Synapse for OpenAI, and for any server that has its Chat
// Completions API, such as Ollama, llama.cpp and vLLM.
package openai

import (
	"context"

	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/provider/openai"
)

// DefaultBaseURL is OpenAI's own.
const DefaultBaseURL = openai.DefaultBaseURL

// Config says which model to ask. Nothing is read from OPENAI_* variables.
type Config struct {
	// APIKey may be empty if BaseURL is set.
	APIKey string
	// Model is required.
	Model string
	// BaseURL ends before /chat/completions, as in http://127.0.0.1:11434/v1.
	BaseURL string
}

// Client is a Synapse. It is safe for concurrent use, and it neither retries
// nor times out: Echo does both.
type Client struct{ client *llm.Client }

// New checks cfg and returns a client. It calls no server.
func New(cfg Config) (*Client, error) {
	client, err := llm.NewClient(openai.API{}, llm.Config{APIKey: cfg.APIKey, Model: cfg.Model, BaseURL: cfg.BaseURL})
	if err != nil {
		return nil, err
	}
	return &Client{client}, nil
}

// Prompt returns the model's answer to text, without its reasoning. An answer that is
// empty, refused or cut short is an error. Every error is a
// [*github.com/echo/echo/pkg/synapse.Error].
func (c *Client) Prompt(ctx context.Context, text string) (string, error) {
	return c.client.Prompt(ctx, text)
}

// PromptMetered is [Client.Prompt] with the server's token counts, which are 0
// if it gave none.
func (c *Client) PromptMetered(ctx context.Context, text string) (reply string, inputTokens, outputTokens int, err error) {
	return c.client.PromptMetered(ctx, text)
}
