package app

import (
	"errors"
	"fmt"
	"os"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/formats"
)

// MinInputTokens is the least that synapse.max_input_tokens may be.
const MinInputTokens = 1000

// Provider says which model to call, and how hard.
type Provider struct {
	// Name is "gemini", "anthropic", "openai" or "openai-responses".
	Name    string `json:"provider"`
	Model   string `json:"model"`
	BaseURL string `json:"base_url"`
	// APIKey is by default that of GEMINI_API_KEY, ANTHROPIC_API_KEY or OPENAI_API_KEY.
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
	if p.APIKey != "" || p.API() == nil {
		return p.APIKey, nil
	}
	vendor := p.API().Vendor()
	atVendor := p.BaseURL == "" || p.BaseURL == vendor.BaseURL
	if !atVendor && !vendor.AlwaysKeyed {
		return "", nil // the vendor's key is not for another server
	}
	key := os.Getenv(vendor.KeyVariable)
	switch {
	case key == "" && vendor.AlwaysKeyed:
		return "", fmt.Errorf("%s needs a key: set %s", p.Name, vendor.KeyVariable)
	case key == "" && p.BaseURL == "":
		return "", fmt.Errorf("%s needs a key or another server: set %s, or base_url", p.Name, vendor.KeyVariable)
	}
	return key, nil
}

// API returns the API that a valid provider names, and nil if none is named.
func (p Provider) API() provider.API { return formats.OfVendor(p.Name) }

func (p Provider) validate() error {
	switch {
	case p == Provider{}:
		return nil
	case p.API() == nil:
		return fmt.Errorf("provider %q: want gemini, anthropic, openai-responses, or openai for any compatible server", p.Name)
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
