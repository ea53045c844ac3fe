// Package openai is a Synapse for OpenAI, and for any server that has its Chat
// Completions API, such as Ollama, llama.cpp and vLLM.
package openai

import (
	"cmp"
	"context"
	"errors"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/echo/echo/internal/endpoint"
	"github.com/echo/echo/pkg/synapse"
)

// DefaultBaseURL is OpenAI's own.
const DefaultBaseURL = "https://api.openai.com/v1"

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
type Client struct {
	endpoint endpoint.Endpoint
	chat     sdk.ChatCompletionService
}

// New checks cfg and returns a client. It calls no server.
func New(cfg Config) (*Client, error) {
	e := endpoint.Endpoint{Provider: "openai", Model: cfg.Model, BaseURL: cmp.Or(cfg.BaseURL, DefaultBaseURL), APIKey: cfg.APIKey}
	if err := e.Check(); err != nil {
		return nil, err
	}
	if cfg.APIKey == "" && cfg.BaseURL == "" {
		return nil, errors.New("openai: set an API key, or the base URL of a server that needs none")
	}
	// sdk.NewClient would send the environment's key and headers to any server.
	chat := sdk.NewChatCompletionService(option.WithBaseURL(e.BaseURL), option.WithAPIKey(e.APIKey),
		option.WithHTTPClient(e.Client()), option.WithMaxRetries(0))
	return &Client{e, chat}, nil
}

// Prompt returns the model's answer to text. An answer that is empty, refused or
// cut short is an error. Every error is a [*synapse.Error].
func (c *Client) Prompt(ctx context.Context, text string) (string, error) {
	reply, _, _, err := c.PromptMetered(ctx, text)
	return reply, err
}

// PromptMetered is [Client.Prompt] with the server's token counts, which are 0
// if it gave none.
func (c *Client) PromptMetered(ctx context.Context, text string) (reply string, inputTokens, outputTokens int, err error) {
	res, err := c.chat.New(ctx, sdk.ChatCompletionNewParams{
		Model:    c.endpoint.Model,
		Messages: []sdk.ChatCompletionMessageParamUnion{sdk.UserMessage(text)},
	})
	if err != nil {
		return "", 0, 0, c.endpoint.Explain(err)
	}
	if res == nil {
		res = &sdk.ChatCompletion{} // the body was null
	}
	if problem := res.JSON.ExtraFields["error"].Raw(); problem != "" && len(res.Choices) == 0 {
		return "", 0, 0, c.endpoint.ExplainEvent([]byte(problem))
	}
	if reply, err = textOf(res.Choices); err != nil {
		err = c.endpoint.Explain(err)
	}
	return reply, int(res.Usage.PromptTokens), int(res.Usage.CompletionTokens), err
}

func textOf(choices []sdk.ChatCompletionChoice) (string, error) {
	if len(choices) == 0 {
		return "", &synapse.Error{Kind: "bad_reply", Message: "the reply has no choices"}
	}
	switch first := choices[0]; {
	case first.FinishReason == "content_filter" || first.Message.Refusal != "":
		return "", &synapse.Error{Kind: "blocked", Message: "the provider refused to answer"}
	case first.FinishReason == "length":
		return "", &synapse.Error{Kind: "bad_reply", Message: "the reply was cut at the server's token limit"}
	case strings.TrimSpace(first.Message.Content) == "":
		return "", &synapse.Error{Kind: "bad_reply", Message: "the reply has no text"}
	default:
		return first.Message.Content, nil
	}
}
