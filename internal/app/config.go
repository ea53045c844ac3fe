// Package app reads the configuration, and starts and stops a program. What each
// program does is in a package under internal/role. No other package reads flags or
// the environment.
package app

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/pkg/events"
)

// Config is the configuration file. Flags and ECHO_* variables override it.
type Config struct {
	NATS   string `json:"nats"`
	Redis  string `json:"redis"`
	Prefix string `json:"prefix"`
	// NATSAuth has what a NATS URL cannot say.
	NATSAuth NATSAuth `json:"nats_auth"`
	Streams  Streams  `json:"streams"`

	// Defaults are the options of new records.
	Defaults events.Options `json:"defaults"`
	Judge    string         `json:"judge"`
	Synapse  Synapse        `json:"synapse"`
	Table    Table          `json:"table"`
	// Agents are by name.
	Agents map[string]Agent `json:"agents"`
	// SearchMB bounds the search indexes of one process.
	SearchMB int `json:"search_mb"`

	// Concurrency is how many records one worker works on at once.
	Concurrency int `json:"concurrency"`
	// Grace is how long a stopping worker may go on with what it has begun.
	Grace Duration `json:"grace"`
	// ClaimTTL is how long a dead worker's records wait for another worker.
	ClaimTTL Duration `json:"claim_ttl"`
	Log      Log      `json:"log"`
	// Metrics is the address of /metrics, /healthz and /readyz. They are off without it.
	Metrics string `json:"metrics"`

	// HTTP is the gateway's address. Off loopback it needs Token, the bearer token.
	HTTP  string `json:"http"`
	Token string `json:"token"`
	// Origins are the sites whose pages may call the gateway.
	Origins Origins `json:"origins"`
	// Limits bound what callers may ask of the gateway.
	Limits Limits `json:"limits"`
	// Upstreams are the proxy's, by name.
	Upstreams map[string]Upstream `json:"upstreams"`
}

// Limits hold for each replica of the gateway. 0 is the default.
type Limits struct {
	// Tenant is for each tenant that has none of its own.
	Tenant events.Limits `json:"tenant"`
	// RecordTokens is for all the tokens of one record.
	RecordTokens struct {
		RequestsPerSecond float64 `json:"requests_per_second"`
	} `json:"record_tokens"`
}

// NATSAuth names files: a CA for tls:// URLs, a client certificate and its key,
// and a user's credentials.
type NATSAuth struct {
	CA    string `json:"ca"`
	Cert  string `json:"cert"`
	Key   string `json:"key"`
	Creds string `json:"creds"`
}

// Streams are the fields of bus.Limits.
type Streams struct {
	Replicas    int      `json:"replicas"`
	Partitions  int      `json:"partitions"`
	CommandsMB  int64    `json:"commands_mb"`
	EventsMB    int64    `json:"events_mb"`
	EventsAge   Duration `json:"events_age"`
	RejectedAge Duration `json:"rejected_age"`
}

func (s Streams) limits() bus.Limits {
	return bus.Limits{
		Replicas: s.Replicas, Partitions: s.Partitions, CommandBytes: s.CommandsMB << 20,
		EventBytes: s.EventsMB << 20, EventAge: time.Duration(s.EventsAge), RejectedAge: time.Duration(s.RejectedAge),
	}
}

// Origins are joined by commas. In the file they may be a list too.
type Origins string

// UnmarshalJSON implements json.Unmarshaler.
func (o *Origins) UnmarshalJSON(data []byte) error {
	var list []string
	if json.Unmarshal(data, &list) == nil {
		*o = Origins(strings.Join(list, ","))
	} else if json.Unmarshal(data, (*string)(o)) != nil {
		return errors.New("origins: want a list such as [https://app.example.com]")
	}
	return nil
}

// Log shapes the log on standard error.
type Log struct {
	Level string `json:"level"`
	// Format is "json" or "text"; by default text on a terminal.
	Format string `json:"format"`
}

// Duration is written like "30s" or "168h".
type Duration time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return fmt.Errorf("duration %q: want one such as 30s, 10m or 168h", text)
	}
	*d = Duration(parsed)
	return nil
}

// Addresses of the services, unless configured.
const (
	defaultNATS  = "nats://127.0.0.1:4222"
	defaultRedis = "redis://127.0.0.1:6379"
	DefaultHTTP  = "127.0.0.1:8080"
)

// Settings returns those of a new record.
func (c Config) Settings() events.Settings { return events.DefaultSettings().With(c.Defaults) }

const defaultSearchMB = 128

// SearchBytes returns the bound of a process's search indexes.
func (c Config) SearchBytes() int { return cmp.Or(c.SearchMB, defaultSearchMB) << 20 }

func (c Config) validate() error {
	if err := c.Defaults.Validate(); err != nil {
		return fmt.Errorf("defaults: %w", err)
	}
	switch {
	case !slices.Contains([]string{"", "local", "llm", "cascade"}, c.Judge):
		return fmt.Errorf("judge %q: want local, llm or cascade", c.Judge)
	case c.Judge != "" && c.Judge != "local" && c.Synapse.Name == "":
		return fmt.Errorf("judge %q needs a model: set synapse.provider, or pass --provider", c.Judge)
	case !slices.Contains([]string{"", "json", "text"}, c.Log.Format):
		return fmt.Errorf("log.format %q: want json or text", c.Log.Format)
	case c.Streams.Replicas < 0 || c.Streams.Replicas > 5:
		return fmt.Errorf("streams.replicas %d: want 1 to 5", c.Streams.Replicas)
	case c.Streams.Partitions < 0 || c.Streams.Partitions > 512:
		return fmt.Errorf("streams.partitions %d: want 1 to 512", c.Streams.Partitions)
	case c.Concurrency < 0 || c.SearchMB < 0 || c.Streams.CommandsMB < 0 || c.Streams.EventsMB < 0:
		return fmt.Errorf("concurrency, search_mb, streams.commands_mb and streams.events_mb cannot be negative")
	case c.ClaimTTL != 0 && c.ClaimTTL < Duration(100*time.Millisecond):
		return fmt.Errorf("claim_ttl %v: want 100ms or more", time.Duration(c.ClaimTTL))
	}
	if err := events.CheckID("prefix", cmp.Or(c.Prefix, bus.DefaultPrefix)); err != nil {
		return err
	}
	if err := cmp.Or(c.Limits.Tenant.Validate(), events.Limits{RequestsPerSecond: c.Limits.RecordTokens.RequestsPerSecond}.Validate()); err != nil {
		return fmt.Errorf("limits: %w", err)
	}
	if err := cmp.Or(c.Synapse.validate(), c.Table.validate()); err != nil {
		return err
	}
	return c.validateAgents()
}
