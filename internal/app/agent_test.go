package app_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/role/agentworker"
	"github.com/echo/echo/pkg/tool"
)

func agentConfig(t testing.TB, agent string) (app.Config, error) {
	path := filepath.Join(t.TempDir(), "echo.yaml")
	if err := os.WriteFile(path, []byte("agents: {default: "+agent+"}"), 0o600); err != nil {
		t.Fatal(err)
	}
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	load := app.Flags(set)
	if err := set.Parse([]string{"--config", path}); err != nil {
		t.Fatal(err)
	}
	return load()
}

func TestAgentConfiguration(t *testing.T) {
	own := tool.New("clock", "", func(context.Context, tool.Call, struct{}) (tool.Result, error) { return tool.Result{}, nil })
	for agent, want := range map[string]string{
		`{}`:                            "[recall search clock]",
		`{tools: []}`:                   "[]",
		`{tools: [clock, elicit_otp]}`:  "[clock elicit_otp]",
		`{tools: [book]}`:               `agents.default.tools: this program has no tool "book"`,
		`{tools: [clock, clock]}`:       "two tools are named clock",
		`{max_steps: 0}`:                "max_steps 0",
		`{max_steps: -1}`:               "max_steps -1",
		`{off_topic: ignore}`:           "want answer or refuse",
		`{question_timeout: 48h}`:       "at most 12h",
		`{persona: {name: x}}`:          `unknown key "name"`,
		`{model: {provider: other}}`:    "agents.default: model: provider",
		`{model: {extra_body: {a: 1}}}`: "extra_body needs a provider",
		`{mcp: {a: {transport: sse}}}`:  "mcp.a: url",
	} {
		var names []string
		config, err := agentConfig(t, agent)
		if err == nil {
			opened, openErr := agentworker.OpenAgent(config, "default", nil, zap.NewNop(), own)
			if err = openErr; err == nil {
				offers, _ := opened.Offers(t.Context(), nil)
				for _, offer := range offers {
					names = append(names, offer.Name)
				}
			}
		}
		if got := fmt.Sprint(err); err == nil && fmt.Sprint(names) != want || err != nil && (want[0] == '[' || !strings.Contains(got, want)) {
			t.Errorf("%s: got %v, %v; want %s", agent, names, err, want)
		}
	}
}
