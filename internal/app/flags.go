package app

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// A setting can be given by its flag, else by ECHO_<FLAG>, else in the file.
type setting struct {
	flag, usage string
	field       func(*Config) *string
}

var settings = []setting{
	{"nats", "`URL` of NATS; several may be joined by commas (default " + defaultNATS + ")", func(c *Config) *string { return &c.NATS }},
	{"redis", "`URL` of Redis", func(c *Config) *string { return &c.Redis }},
	{"http", "`address` of the gateway; off loopback it needs ECHO_TOKEN (default " + DefaultHTTP + ")", func(c *Config) *string { return &c.HTTP }},
	{"origins", "`sites` whose pages may call the gateway, joined by commas", func(c *Config) *string { return (*string)(&c.Origins) }},
	{"prefix", "first `token` of subjects and keys (default echo)", func(c *Config) *string { return &c.Prefix }},
	{"judge", "local, llm or cascade (default cascade with a provider, else local)", func(c *Config) *string { return &c.Judge }},
	{"provider", "the judge's model is at gemini, anthropic, openai-responses or openai (any compatible server)", func(c *Config) *string { return &c.Synapse.Name }},
	{"model", "`name` of the judge's model", func(c *Config) *string { return &c.Synapse.Model }},
	{"base-url", "`URL` of the judge's model server", func(c *Config) *string { return &c.Synapse.BaseURL }},
	{"table", "the embedding `table`: english (default), multilingual, a folder that holds one, or none to go by words alone", func(c *Config) *string { return &c.Table.Dir }},
	{"hub", "`URL` of a mirror of the Hugging Face hub", func(c *Config) *string { return &c.Table.Hub }},
	{"metrics", "`address` for /metrics, /healthz and /readyz (default off)", func(c *Config) *string { return &c.Metrics }},
	{"log-level", "debug, info, warn or error (default info)", func(c *Config) *string { return &c.Log.Level }},
	{"log-format", "json or text (default text on a terminal)", func(c *Config) *string { return &c.Log.Format }},
}

func environment(flag string) string {
	return os.Getenv("ECHO_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_")))
}

// Flags adds --config and the named flags to set, or all if none is named. Call
// load once set is parsed.
func Flags(set *pflag.FlagSet, names ...string) (load func() (Config, error)) {
	path := set.String("config", "", "configuration `file`")
	given := map[string]*string{}
	for _, s := range settings {
		given[s.flag] = new("")
		if len(names) == 0 || slices.Contains(names, s.flag) {
			set.StringVar(given[s.flag], s.flag, "", s.usage)
		}
	}
	var upstreams []string
	if len(names) == 0 || slices.Contains(names, upstreamFlag) {
		set.StringArrayVar(&upstreams, upstreamFlag, nil, upstreamUsage)
	}
	return func() (Config, error) {
		var config Config
		if path := cmp.Or(*path, environment("config")); path != "" {
			if err := readFile(path, &config); err != nil {
				return config, fmt.Errorf("configuration: %w", err)
			}
		}
		for _, s := range settings {
			field := s.field(&config)
			*field = cmp.Or(*given[s.flag], environment(s.flag), *field)
			if slices.Contains(wordKeys, strings.TrimPrefix(s.flag, "log-")) {
				*field = asWord(*field)
			}
		}
		fromEnvironment := strings.Fields(strings.ReplaceAll(environment(upstreamFlag), ",", " "))
		if err := config.setUpstreams("ECHO_UPSTREAM", fromEnvironment); err != nil {
			return config, err
		}
		if err := config.setUpstreams("--upstream", upstreams); err != nil {
			return config, err
		}
		// A flag would show the token to every user of the host.
		config.Token = strings.TrimSpace(cmp.Or(environment("token"), config.Token))
		if err := config.validate(); err != nil {
			return config, fmt.Errorf("configuration: %w", err)
		}
		return config, nil
	}
}
