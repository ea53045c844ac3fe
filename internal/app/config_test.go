package app_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/echo/echo/internal/app"
)

func loadConfig(t *testing.T, file string, args ...string) (app.Config, error) {
	path := filepath.Join(t.TempDir(), "echo.yaml")
	set := pflag.NewFlagSet("test", pflag.ContinueOnError)
	load := app.Flags(set)
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := set.Parse(append(args, "--config", path)); err != nil {
		t.Fatal(err)
	}
	return load()
}

func TestAFlagBeatsTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	t.Setenv("ECHO_NATS", "environment")
	t.Setenv("ECHO_REDIS", "environment")
	t.Setenv("NAME", "a: b")
	c := ok(loadConfig(t, "\ufeffnats: file\r\nredis: file\r\nhttp: '${NAME} ${UNSET_NAME:-c}'\r\ndefaults: {topic: sate2}\r\n", "--nats", "flag"))
	if got := strings.Join([]string{c.NATS, c.Redis, c.HTTP, c.Settings().Topic}, ","); got != "flag,environment,a: b c,SATE2" {
		t.Error(got)
	}
}

func TestVariablesGiveNumbersAndWordsHaveAnyCase(t *testing.T) {
	t.Setenv("FILTER", "False")
	t.Setenv("DIGITS", "007")
	c := ok(loadConfig(t, `
judge: LOCAL
token: ${DIGITS}
grace: ${GRACE:-5s}
concurrency: ${UNSET_NAME:-}
defaults:
  capacity: ${CAP:-30}
  filter: ${FILTER}
  preset: Thrifty
  cache: {read: "${READ:-0.5}"}
upstreams: {a: {url: "http://a", options: {max_tokens: "${MOST:-900}"}}}
agents: {a: {off_topic: Refuse, model: {provider: OpenAI, base_url: "http://a", rate: "${RATE:-2}", extra_body: {name: Kept, seed: "1"}}}}
`, "--log-format", "JSON"))
	s, a := c.Settings(), c.Agents["a"]
	got := fmt.Sprintln(c.Judge, c.Token, s.Capacity, s.Filter, s.Compaction, s.Cache.Read, *c.Upstreams["a"].Options.MaxTokens,
		a.OffTopic, a.Model.Name, a.Model.Rate, a.Model.ExtraBody["name"], a.Model.ExtraBody["seed"] == "1", c.Log.Format)
	if got != "local 007 30 false stepped 0.5 900 refuse openai 2 Kept true json\n" {
		t.Error(got)
	}
}

func TestUpstreamsAreMergedByName(t *testing.T) {
	t.Setenv("ECHO_UPSTREAM", "a=http://environment, b=http://environment")
	c := ok(loadConfig(t, "upstreams: {a: {url: 'http://file', options: {max_tokens: 900}}, openai: {options: {preset: classic}}}",
		"--upstream", "a=http://flag/x=1", "--upstream", "c=http://flag"))
	u := c.Upstreams
	got := fmt.Sprintln(u["a"].URL, *u["a"].Options.MaxTokens, u["b"].URL, u["c"].URL, u["openai"].Options.Preset)
	if got != "http://flag/x=1 900 http://environment http://flag classic\n" {
		t.Error(got)
	}
	for _, bad := range []string{"local", "local=", "=http://a", "http://a?key=hunter2"} {
		if _, err := loadConfig(t, "", "--upstream", bad); err == nil || !strings.HasPrefix(err.Error(), "--upstream: want name=URL") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}

func TestABadConfigurationNamesItsCause(t *testing.T) {
	for file, want := range map[string]string{
		"juge: local":                        `unknown key "juge"`,
		"judge: cascade":                     "needs a model",
		"defaults: {capacity: many}":         "defaults.capacity: want a whole number",
		"defaults: {filter: 3}":              "defaults.filter: want true or false",
		"agents: {a: {persona: kind}}":       "persona: want keys and values",
		"agents: {a: {tools: recall}}":       "tools: want a list",
		"defaults: {preset: cheap}":          "classic or thrifty",
		"defaults: {cache: {lifetime: 300}}": "defaults.cache.lifetime: want text",
		"upstreams: {a: 'http://a'}":         "want keys and values",
		"prefix: 7":                          "prefix: want text",
		"defaults: {topic: SATE}":            "SATE<n>",
		"synapse: {provider: other}":         "gemini",
		"synapse: {api_key: '${UNSET_KEY}'}": "UNSET_KEY is not set",
		"grace: soon":                        "such as 30s",
		"prefix: a.b":                        "1 to 128",
		"judge: local\n---\njudge: llm":      "one YAML document",
	} {
		if _, err := loadConfig(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v; want an error with %q", file, err, want)
		}
	}
}

func TestTheShippedConfigurationsLoad(t *testing.T) {
	for _, path := range []string{"examples/echo.yaml", "examples/clinic/echo.yaml", "deploy/echo/echo.yaml"} {
		if _, err := loadConfig(t, string(ok(os.ReadFile("../../"+path)))); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestTheDefaultsTakeAPreset(t *testing.T) {
	s := ok(loadConfig(t, "defaults: {max_tokens: 30000, preset: thrifty, cache: {write: 2, lifetime: 1h}, system: Be brief.}")).Settings()
	if got := fmt.Sprintln(s.Compaction, s.Capacity, s.MaxTokens, s.Cache, s.System); got != "stepped 0 30000 {0.1 2 1h} Be brief.\n" {
		t.Error(got)
	}
}
