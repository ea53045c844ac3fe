// Package gemini is the agent's model on Google's Gemini API. Unlike the Gemini
// Synapse it uses google.golang.org/genai, which keeps thought signatures.
package gemini

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"

	"google.golang.org/genai"

	"github.com/echo/echo/internal/endpoint"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/pkg/events"
)

const (
	defaultModel   = "gemini-3.5-flash-lite"
	defaultBaseURL = "https://generativelanguage.googleapis.com"
)

// Config says which model to ask. The environment changes none of it.
type Config struct {
	// APIKey is required. BaseURL ends before /v1beta.
	APIKey, Model, BaseURL string
	// Extra has further fields for each request, such as generationConfig.
	Extra map[string]any
}

// Model is an [llm.Model].
type Model struct {
	endpoint endpoint.Endpoint
	extra    map[string]any
	models   *genai.Models
}

// New checks cfg and returns a model. It calls no server.
func New(ctx context.Context, cfg Config) (*Model, error) {
	e := endpoint.Endpoint{Provider: "gemini", Model: cmp.Or(cfg.Model, defaultModel), BaseURL: cmp.Or(cfg.BaseURL, defaultBaseURL), APIKey: cfg.APIKey}
	if err := cmp.Or(e.Check(), llm.CheckExtra(cfg.Extra, "contents", "systemInstruction", "tools", "toolConfig")); err != nil {
		return nil, err
	}
	if cfg.APIKey == "" {
		return nil, errors.New("gemini: no API key is set")
	}
	// The SDK would take from the environment each of these that is not set.
	client, err := genai.NewClient(ctx, &genai.ClientConfig{
		APIKey: cfg.APIKey, Backend: genai.BackendGeminiAPI, HTTPClient: e.Client(),
		HTTPOptions: genai.HTTPOptions{BaseURL: e.BaseURL, APIVersion: "v1beta"},
	})
	if err != nil {
		return nil, e.Explain(err)
	}
	return &Model{e, cfg.Extra, client.Models}, nil
}

// Generate implements [llm.Model].
func (m *Model) Generate(ctx context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
	// The SDK's types cannot write an empty text part, which may carry a
	// signature, so the body goes past them.
	fields := body(req)
	maps.Copy(fields, m.extra)
	config := &genai.GenerateContentConfig{
		AutomaticContinuation: new(false),
		HTTPOptions:           &genai.HTTPOptions{ExtraBody: fields},
	}
	d := draft{usage: events.Usage{Calls: 1}}
	for chunk, err := range m.models.GenerateContentStream(ctx, m.endpoint.Model, nil, config) {
		if err != nil {
			return llm.Reply{Usage: d.usage}, m.explain(err)
		}
		if text := d.add(chunk); onText != nil {
			onText(text)
		}
	}
	message, err := d.message()
	if err != nil {
		return llm.Reply{Usage: d.usage}, llm.Failf(llm.Classify(err).Kind, "%w", m.endpoint.Explain(err))
	}
	return llm.Reply{Message: message, Usage: d.usage}, nil
}

func (m *Model) explain(err error) error {
	if event, ok := errors.AsType[genai.APIError](err); ok {
		if data, err := json.Marshal(event); err == nil {
			return m.endpoint.ExplainEvent(data)
		}
	}
	return m.endpoint.Explain(err)
}
