package app

import (
	"errors"
	"fmt"
	"os"
)

const (
	// OpenAIBaseURL is the only server to which OPENAI_API_KEY is sent.
	OpenAIBaseURL = "https://api.openai.com/v1"
	// MinInputTokens is the least that synapse.max_input_tokens may be.
	MinInputTokens = 1000
)

// Provider says which model to call, and how hard.
type Provider struct {
	// Name is "gemini" or "openai".
	Name    string `json:"provider"`
	Model   string `json:"model"`
	BaseURL string `json:"base_url"`
	// APIKey is by default that of GEMINI_API_KEY or OPENAI_API_KEY.
	APIKey      string   `json:"api_key"`
	Timeout     Duration `json:"timeout"`
	Concurrency int      `json:"concurrency"`
	// Rate is the most calls a second.
	Rate float64 `json:"rate"`
}

// Key returns the API key, which a server of the user's own may do without. It fails
// if the provider needs one and there is none. A program that calls no model never
// asks, so it can share a configuration without having the keys.
func (p Provider) Key() (string, error) {
	if p.APIKey != "" {
		return p.APIKey, nil
	}
	switch p.Name {
	case "gemini":
		key := os.Getenv("GEMINI_API_KEY")
		if key == "" {
			return "", errors.New("gemini needs a key: set GEMINI_API_KEY")
		}
		return key, nil
	case "openai":
		if p.BaseURL != "" && p.BaseURL != OpenAIBaseURL {
			return "", nil
		}
		key := os.Getenv("OPENAI_API_KEY")
		if key == "" && p.BaseURL == "" {
			return "", errors.New("openai needs a key or another server: set OPENAI_API_KEY, or base_url")
		}
		return key, nil
	}
	return "", nil
}

func (p Provider) validate() error {
	switch {
	case p == Provider{}:
		return nil
	case p.Name != "gemini" && p.Name != "openai":
		return fmt.Errorf("provider %q: want gemini, or openai for any compatible server", p.Name)
	case p.Concurrency < 0 || p.Rate < 0:
		return errors.New("concurrency and rate cannot be negative")
	}
	return nil
}

// Synapse is the model of the judge and the summariser.
type Synapse struct {
	Provider
	MaxInputTokens int `json:"max_input_tokens"`
}

func (s Synapse) validate() error {
	if err := s.Provider.validate(); err != nil {
		return fmt.Errorf("synapse: %w", err)
	}
	if s.MaxInputTokens != 0 && s.MaxInputTokens < MinInputTokens {
		return fmt.Errorf("synapse: max_input_tokens %d: want %d or more", s.MaxInputTokens, MinInputTokens)
	}
	return nil
}
