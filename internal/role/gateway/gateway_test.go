package gateway_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/gateway/gatewaytest"
	"github.com/echo/echo/internal/role/gateway"
	"github.com/echo/echo/pkg/events"
)

func TestGatewayTakesItsSettings(t *testing.T) {
	file := filepath.Join(t.TempDir(), "echo.yaml")
	if err := os.WriteFile(file, []byte("token: from-the-file\norigins: [https://one.example, 'HTTPS://Two.example/']\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("ECHO_CONFIG", file)
	t.Setenv("ECHO_HTTP", "127.0.0.1:0")
	t.Setenv("ECHO_TOKEN", "from-the-environment\n")
	config, err := app.Flags(pflag.NewFlagSet("", pflag.ContinueOnError))()
	if err != nil {
		t.Fatal(err)
	}
	var url string
	n := gatewaytest.Pipeline(t, config, gateway.With(func(bound string) { url = bound }))

	for token, want := range map[string]int{"from-the-environment": http.StatusOK, "from-the-file": http.StatusUnauthorized} {
		r, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/v1/records", nil)
		r.Header = http.Header{"Authorization": {"Bearer " + token}, "Origin": {"https://two.example"}}
		response, err := http.DefaultClient.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("the token %s: got %s, want %d", token, response.Status, want)
		}
	}
	if _, err := n.Bus.Ask(t.Context(), "_", events.ReadRecords, events.Query{}); err != nil {
		t.Errorf("a read on NATS: %v", err)
	}
}

func TestGatewayRefusesToStart(t *testing.T) {
	for want, config := range map[string]app.Config{
		"ECHO_TOKEN":               {HTTP: ":0"},
		"host:port":                {HTTP: "8080"},
		"wildcard":                 {HTTP: "127.0.0.1:0", Origins: "https://one.example,*"},
		"upstream local: url":      {Upstreams: map[string]app.Upstream{"local": {}}},
		"upstream openai: options": {Upstreams: map[string]app.Upstream{"openai": {Options: events.Options{Preset: "cheap"}}}},
	} {
		err := gateway.Role.Run(t.Context(), &app.Node{Config: config, Log: zap.NewNop()}, nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s %s: got %v, want an error with %q", config.HTTP, config.Origins, err, want)
		}
	}
}
