package endpoint_test

import (
	"testing"

	"github.com/echo/echo/internal/endpoint"
	"github.com/echo/echo/internal/provider"
)

func TestExplainNamesAStatusOnlyIfThereIsOne(t *testing.T) {
	e := endpoint.Endpoint{Provider: "openai", Model: "m"}
	body := []byte(`{"error":{"type":"insufficient_quota","message":"Pay up."}}`)
	for status, want := range map[int]string{
		429: `openai model "m": the quota is spent (HTTP 429): Pay up.`,
		0:   `openai model "m": the quota is spent: Pay up.`, // in the middle of a stream
	} {
		if got := e.Explain(provider.ReadProblem(status, body)).Message; got != want {
			t.Errorf("status %d: got %q, want %q", status, got, want)
		}
	}
}
