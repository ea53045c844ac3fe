// Package gemini is a Synapse for Google's Gemini API.
package gemini

import (
	"context"
	"strings"

	"github.com/google/generative-ai-go/genai"
	"google.golang.org/api/option"

	"github.com/echo/echo/internal/endpoint"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/gemini"
)

// Defaults of a [Config].
const (
	DefaultModel   = gemini.DefaultModel
	DefaultBaseURL = gemini.DefaultBaseURL
)

// Config says which model to ask. No key is read from the environment.
type Config struct {
	// APIKey is required.
	APIKey string
	Model  string
	// BaseURL ends before /v1beta.
	BaseURL string
}

// Client is a Synapse. It is safe for concurrent use, and it does not retry:
// Echo does.
type Client struct {
	endpoint *endpoint.Endpoint
	client   *genai.Client
	model    *genai.GenerativeModel
}

// New checks cfg and returns a client, which the caller must close. It calls no
// server, so a wrong key shows at the first prompt.
func New(ctx context.Context, cfg Config) (*Client, error) {
	e, err := llm.NewEndpoint(gemini.API{}, llm.Config{APIKey: cfg.APIKey, Model: cfg.Model, BaseURL: cfg.BaseURL})
	if err != nil {
		return nil, err
	}
	httpClient := e.Client()
	httpClient.Transport = transport{httpClient.Transport, cfg.APIKey}
	// Given an HTTP client, the SDK keeps the key out of the URL. It still needs
	// WithAPIKey, or it would look for the machine's Google credentials.
	client, err := genai.NewClient(ctx, option.WithAPIKey(cfg.APIKey), option.WithHTTPClient(httpClient), option.WithEndpoint(e.BaseURL))
	if err != nil {
		return nil, e.Explain(err)
	}
	return &Client{&e, client, client.GenerativeModel(e.Model)}, nil
}

// Close releases the client. Call it once no prompt is in progress.
func (c *Client) Close() error { return c.client.Close() }

// Prompt returns the model's answer to text. An answer that is empty, blocked or
// cut short is an error. Every error is a
// [*github.com/echo/echo/pkg/synapse.Error].
func (c *Client) Prompt(ctx context.Context, text string) (string, error) {
	reply, _, _, err := c.PromptMetered(ctx, text)
	return reply, err
}

// PromptMetered is [Client.Prompt] with the server's token counts, which are 0
// if it gave none. The output includes the model's thinking.
func (c *Client) PromptMetered(ctx context.Context, text string) (reply string, inputTokens, outputTokens int, err error) {
	decoder := gemini.NewDecoder("")
	reply, err = llm.AnswerOf(c.generate(ctx, text, decoder))
	if err != nil {
		err = c.endpoint.Explain(err)
	}
	usage := decoder.Usage()
	return reply, usage.InputTokens, usage.OutputTokens, err
}

func (c *Client) generate(ctx context.Context, text string, decoder provider.Decoder) (llm.Reply, error) {
	var body []byte
	ctx = context.WithValue(ctx, bodyKey{}, &body)
	if _, err := c.model.GenerateContent(ctx, genai.Text(strings.ToValidUTF8(text, "\uFFFD"))); err != nil {
		return llm.Reply{}, err
	}
	if err := llm.ReadWhole(decoder, string(body)); err != nil {
		return llm.Reply{}, err
	}
	return decoder.Reply()
}
