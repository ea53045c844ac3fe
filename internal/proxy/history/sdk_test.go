package history_test

import (
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/internal/proxy/history"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/internal/testenv"
)

// sendBack reads a reply for each format into its SDK's objects, and prints the lists of
// items that an application gets by dumping those in each way.
const sendBack = `
import itertools, json, sys
try:
    from anthropic.types import Message
    from google.genai.types import Content
    from openai.types.chat import ParsedChatCompletionMessage
    from openai.types.responses import Response
except ImportError:
    sys.exit(3)
replies = json.load(sys.stdin)
objects = {
    "openai": [ParsedChatCompletionMessage.construct(**replies["openai"])],
    "responses": Response.construct(**replies["responses"]).output,
    "anthropic": [Message.construct(**replies["anthropic"])],
    "gemini": [Content.model_validate_json(json.dumps(replies["gemini"]))],
}
print(json.dumps({
    name: [
        [item.model_dump(mode="json", by_alias=alias, exclude_none=terse, warnings=False) for item in items]
        for alias, terse in itertools.product([False, True], repeat=2)
    ]
    for name, items in objects.items()
}, sort_keys=True))
`

func TestAReplyKeepsItsDigestThroughItsSDK(t *testing.T) {
	const missingSDK = 3
	work := reply{id: "1", text: "Héllo.\n", reasons: true, calls: []call{{"c1", "read", `{"z":1e2,"a":[null,"é"]}`}, {"c2", "list", "{}"}}}
	replies := map[string]json.RawMessage{}
	for _, format := range providertest.Formats {
		replies[format] = json.RawMessage(talk(format).raw(work))
	}
	replies[gemini] = json.RawMessage(rawjson.Set(string(replies[gemini]), "parts.-1", talk(gemini).image("+/+/+/8=")))
	input, err := json.Marshal(replies)
	if err != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	python := exec.CommandContext(t.Context(), testenv.Program(t, "python3"), "-X", "utf8", "-c", sendBack)
	python.Stdin, python.Stderr = strings.NewReader(string(input)), &stderr
	out, err := python.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == missingSDK {
		testenv.Missing(t, "needs the Python packages openai, anthropic and google-genai")
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	for format, raw := range replies {
		want := gist(t, format, history.ReplyPiece(string(raw))).Digest
		dumps := gjson.GetBytes(out, format).Array()
		if len(dumps) == 0 {
			t.Errorf("no %s in %s", format, out)
		}
		for _, items := range dumps {
			if gist(t, format, only(t, format, rawjson.Elements(items)...)).Digest != want {
				t.Errorf("another digest for %s", items.Raw)
			}
		}
	}
}
