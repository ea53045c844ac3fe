package worker

import (
	"strings"
	"testing"
)

func TestRejectedPayloadsLoseTheirSecrets(t *testing.T) {
	for _, payload := range []string{
		`{"type":"answer","elicitation":"q","value":"SECRET","extra":1}`,
		`{"type":"Answer","valeu":"SECRET"}`,
		`{"elicitation":"q","code":"SECRET"}`,
		`{"text":"a","tool_context":{"token":"SECRET"},"extra":1}`,
		`{"text":"a","toolContxt":{"token":"SECRET"}}`,
		`{"type":"batch","messages":[{"text":"a","tool_context":{"token":"SECRET"}}]}`,
		`{"text":"a","tool_context":{"token":"SECRET"`,
		`[{"value":"SECRET"}]`,
	} {
		if kept := string(withoutSecrets([]byte(payload))); strings.Contains(kept, "SECRET") || !mayHoldSecret([]byte(payload)) {
			t.Errorf("%s is kept as %s", payload, kept)
		}
	}
	for _, payload := range []string{`{ "txt": "a", "metadata": {"b": 1} }`, `{"messages": [ {}, {"txt": "a"} ]}`, `not JSON`, ``} {
		if kept := string(withoutSecrets([]byte(payload))); kept != payload {
			t.Errorf("%s is kept as %s", payload, kept)
		}
	}
}

func TestARejectedBatchLosesNothingButItsSecrets(t *testing.T) {
	payload := `{"messages": [ 1, {"tool_context": {"a": 2}} , {"text": "a"}, ["value", 3],{"value":4} ]}`
	want := `{"messages":[1,{"tool_context":"[withheld]"},{"text":"a"},"[withheld]",{"value":"[withheld]"}]}`
	if kept := string(withoutSecrets([]byte(payload))); kept != want {
		t.Errorf("it is kept as %s", kept)
	}
}
