package clients

import (
	"bytes"
	"context"
	_ "embed" // for the script
	"encoding/json"
	"errors"
	"os/exec"
	"testing"

	"github.com/echo/echo/internal/testenv"
)

//go:embed testdata/loop.py
var loop string

// missingSDK is the script's exit status if it cannot import one.
const missingSDK = 3

// A reply is one answer of the model, as the SDK has put it together.
type reply struct {
	Text          string
	Calls         []string
	Input, Output int
	// Events is all that the SDK's stream gave.
	Events string
}

// runSDK has the SDK of a provider send each prompt, and answer the model's calls with the files.
func runSDK(ctx context.Context, t *testing.T, provider, baseURL string, prompts []string, files map[string]string) []reply {
	t.Helper()
	job, err := json.Marshal(map[string]any{"prompts": prompts, "files": files})
	check(t, err)
	var stderr bytes.Buffer
	python := exec.CommandContext(ctx, testenv.Program(t, "python3"), "-X", "utf8", "-c", loop, provider, baseURL)
	python.Env = append(python.Environ(), "no_proxy=127.0.0.1")
	python.Stdin, python.Stderr = bytes.NewReader(job), &stderr
	out, err := python.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == missingSDK {
		testenv.Missing(t, "needs the Python packages openai, anthropic and google-genai: %s", &stderr)
	}
	if err != nil {
		t.Fatalf("the SDK failed after %d replies: %v\n%s", bytes.Count(out, []byte("\n")), err, &stderr)
	}
	var replies []reply
	for line := range bytes.Lines(out) {
		var r reply
		check(t, json.Unmarshal(line, &r))
		replies = append(replies, r)
	}
	return replies
}
