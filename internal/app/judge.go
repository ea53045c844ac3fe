package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/judge"
	"github.com/echo/echo/internal/judge/advisor"
	"github.com/echo/echo/internal/judge/extract"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/search"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/synapse/gemini"
	"github.com/echo/echo/pkg/synapse/openai"
)

const defaultSearchMB = 128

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

// key does not send OpenAI's key to another server unless it is configured.
func (p Provider) key() string {
	switch {
	case p.APIKey != "":
		return p.APIKey
	case p.Name == "gemini":
		return os.Getenv("GEMINI_API_KEY")
	case p.BaseURL == "" || p.BaseURL == openai.DefaultBaseURL:
		return os.Getenv("OPENAI_API_KEY")
	}
	return ""
}

func (p Provider) limits() llm.Limits {
	return llm.Limits{Timeout: time.Duration(p.Timeout), Concurrency: p.Concurrency, Rate: p.Rate}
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
	if s.MaxInputTokens != 0 && s.MaxInputTokens < advisor.MinInputTokens {
		return fmt.Errorf("synapse: max_input_tokens %d: want %d or more", s.MaxInputTokens, advisor.MinInputTokens)
	}
	return nil
}

// advisor returns nil if no model is to be asked.
func (c Config) advisor(ctx context.Context) (stage.Advisor, error) {
	var synapse llm.Synapse
	var err error
	switch p := c.Synapse.Provider; {
	case p.Name == "" || c.Judge == "local":
		return nil, nil
	case p.Name == "gemini" && p.key() == "":
		err = errors.New("gemini needs a key: set GEMINI_API_KEY")
	case p.Name == "gemini":
		synapse, err = gemini.New(ctx, gemini.Config{APIKey: p.key(), Model: p.Model, BaseURL: p.BaseURL})
	case p.BaseURL == "" && p.key() == "":
		err = errors.New("openai needs a key or another server: set OPENAI_API_KEY, or base_url")
	default:
		synapse, err = openai.New(openai.Config{APIKey: p.key(), Model: p.Model, BaseURL: p.BaseURL})
	}
	if err != nil {
		return nil, fmt.Errorf("synapse: %w", err)
	}
	return metered{advisor.New(synapse, advisor.Config{Limits: c.Synapse.limits(), MaxInputTokens: c.Synapse.MaxInputTokens})}, nil
}

// LoadTable returns the embedding table, or nil if the configuration wants none.
// progress, which may be nil, is told of a download.
func (c Config) LoadTable(ctx context.Context, progress func(done, total int64)) (table *embedding.Table, err error) {
	dir := c.Table.Dir
	switch dir {
	case "none":
		return nil, nil
	case "":
		dir, err = embedding.Fetch(ctx, embedding.FetchOptions{BaseURL: c.Table.Hub, Progress: progress})
	}
	if err == nil {
		table, err = embedding.Load(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("the embedding table: %w", err)
	}
	return table, nil
}

// Stages returns the topic and the archive stage. The table may be nil.
func (c Config) Stages(ctx context.Context, table *embedding.Table, log *zap.Logger) (stage.Topic, stage.Archive, error) {
	model, err := c.advisor(ctx)
	if err != nil {
		return stage.Topic{}, stage.Archive{}, err
	}
	return stage.New(c.Judge, judge.NewLocal(table), extract.New(), model, log)
}

// Reader returns the reads of a store. The table may be nil.
func (c Config) Reader(db store.Store, table *embedding.Table) *reads.Reader {
	return &reads.Reader{Store: db, Finder: search.New(table, cmp.Or(c.SearchMB, defaultSearchMB)<<20)}
}
