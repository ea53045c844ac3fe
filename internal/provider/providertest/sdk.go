package providertest

import (
	"bytes"
	_ "embed" // for the script
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/echo/echo/internal/testenv"
)

//go:embed sdk_types.py
var sdkTypes string

// missingSDK is the script's exit status if it cannot import one.
const missingSDK = 3

// Body is a context or a request.
type Body struct {
	Format string          `json:"format"`
	JSON   json.RawMessage `json:"body"`
}

// SDKProblems says, for each body, what the types of its provider's official Python SDK
// do not allow in it, or "". The SDKs take seconds to load, so give it all at once.
func SDKProblems(t testing.TB, bodies []Body) []string {
	t.Helper()
	var input, stderr bytes.Buffer
	for _, body := range bodies {
		if err := json.NewEncoder(&input).Encode(body); err != nil {
			t.Fatal(err)
		}
	}
	python := exec.CommandContext(t.Context(), testenv.Program(t, "python3"), "-X", "utf8", "-c", sdkTypes)
	python.Stdin, python.Stderr = &input, &stderr
	out, err := python.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == missingSDK {
		testenv.Missing(t, "needs the Python packages openai, anthropic and google-genai: %s", &stderr)
	}
	problems := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	if err != nil || len(problems) != len(bodies) {
		t.Fatalf("%d answers for %d bodies: %v\n%s", len(problems), len(bodies), err, &stderr)
	}
	return problems
}
