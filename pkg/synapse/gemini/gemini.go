// Package gemini is a Synapse for Google's Gemini API.
package gemini

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/generative-ai-go/genai"
	"google.golang.org/api/option"

	"github.com/echo/echo/internal/endpoint"
	"github.com/echo/echo/pkg/synapse"
)

// Defaults of a [Config].
const (
	DefaultModel   = "gemini-3.5-flash-lite"
	DefaultBaseURL = "https://generativelanguage.googleapis.com"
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
	endpoint endpoint.Endpoint
	client   *genai.Client
	model    *genai.GenerativeModel
}

// New checks cfg and returns a client, which the caller must close. It calls no
// server, so a wrong key shows at the first prompt.
func New(ctx context.Context, cfg Config) (*Client, error) {
	e := endpoint.Endpoint{
		Provider: "gemini", APIKey: cfg.APIKey, Model: cmp.Or(cfg.Model, DefaultModel),
		BaseURL: strings.TrimRight(cmp.Or(cfg.BaseURL, DefaultBaseURL), "/"),
	}
	if err := e.Check(); err != nil {
		return nil, err
	}
	if cfg.APIKey == "" {
		return nil, errors.New("gemini: no API key is set")
	}
	httpClient := e.Client()
	httpClient.Transport = transport{httpClient.Transport, cfg.APIKey}
	// Given an HTTP client, the SDK keeps the key out of the URL. It still needs
	// WithAPIKey, or it would look for the machine's Google credentials.
	client, err := genai.NewClient(ctx, option.WithAPIKey(cfg.APIKey), option.WithHTTPClient(httpClient), option.WithEndpoint(e.BaseURL))
	if err != nil {
		return nil, e.Explain(err)
	}
	return &Client{e, client, client.GenerativeModel(e.Model)}, nil
}

// Close releases the client. Call it once no prompt is in progress.
func (c *Client) Close() error { return c.client.Close() }

// Prompt returns the model's answer to text. An answer that is empty, blocked or
// cut short is an error. Every error is a [*synapse.Error].
func (c *Client) Prompt(ctx context.Context, text string) (string, error) {
	reply, _, _, err := c.PromptMetered(ctx, text)
	return reply, err
}

// PromptMetered is [Client.Prompt] with the server's token counts, which are 0
// if it gave none. The output includes the model's thinking.
func (c *Client) PromptMetered(ctx context.Context, text string) (reply string, inputTokens, outputTokens int, err error) {
	res, err := c.model.GenerateContent(ctx, genai.Text(strings.ToValidUTF8(text, "\uFFFD")))
	if blocked, ok := errors.AsType[*genai.BlockedError](err); ok {
		err = &synapse.Error{Kind: "blocked", Message: blocked.Error()}
	}
	if err != nil {
		return "", 0, 0, c.endpoint.Explain(err)
	}
	if u := res.UsageMetadata; u != nil {
		inputTokens = int(u.PromptTokenCount)
		outputTokens = int(max(u.CandidatesTokenCount, u.TotalTokenCount-u.PromptTokenCount))
	}
	if reply, err = textOf(res.Candidates); err != nil {
		err = c.endpoint.Explain(&synapse.Error{Kind: "bad_reply", Message: err.Error()})
	}
	return reply, inputTokens, outputTokens, err
}

func textOf(candidates []*genai.Candidate) (string, error) {
	if len(candidates) == 0 || candidates[0].Content == nil {
		return "", errors.New("the reply has no content")
	}
	if reason := candidates[0].FinishReason; reason != genai.FinishReasonStop {
		return "", fmt.Errorf("the reply is not complete: %v", reason)
	}
	var text strings.Builder
	for _, part := range candidates[0].Content.Parts {
		if t, ok := part.(genai.Text); ok {
			text.WriteString(string(t))
		}
	}
	if strings.TrimSpace(text.String()) == "" {
		return "", errors.New("the reply has no text")
	}
	return text.String(), nil
}
