package app_test

import (
	"strings"
	"testing"

	"github.com/echo/echo/internal/app"
)

func TestAVendorsKeyGoesToThatVendorOnly(t *testing.T) {
	for name, variable := range map[string]string{"openai": "OPENAI_API_KEY", "openai-responses": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"} {
		t.Setenv(variable, "")
		if _, err := (app.Provider{Name: name}).Key(); err == nil || !strings.Contains(err.Error(), variable) {
			t.Errorf("%s without a key: %v", name, err)
		}
		t.Setenv(variable, "the-vendors")
		for p, want := range map[app.Provider]string{
			{Name: name}: "the-vendors",
			{Name: name, BaseURL: "http://127.0.0.1:1"}:                 "",
			{Name: name, BaseURL: "http://127.0.0.1:1", APIKey: "mine"}: "mine",
		} {
			if key, err := p.Key(); key != want || err != nil {
				t.Errorf("%+v: got %q, %v", p, key, err)
			}
		}
	}
}
