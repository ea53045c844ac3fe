package gateway_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/echo/echo/pkg/events"
)

func TestALookupReadsItsOwnRecordAlone(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	c := open(t, n)
	c.send(`{"id":"m1","text":"The sky is blue."}`).want(200)
	c.post("/v1/records/other/commands?wait=true", `{"id":"theirs","text":"The password is `+hidden+`."}`).want(200)
	c.get(demo+"/context?format=anthropic&tools=true").want(200, `"tools":[{"name":"echo_recall"`)

	const call = `{"type":"tool_use","id":"t1","name":"echo_recall","input":{"archive_id":"(Archived m1)"}}`
	result := c.post(demo+"/lookup", call).want(200, `"text":"The sky is blue."`, `"tool_call_id":"t1"`)
	c.send(result.body).want(200, events.MessageAccepted)
	if onNATS := must(n.Bus.Ask(t.Context(), "demo", events.ReadLookup, events.Query{Call: json.RawMessage(call)})); string(onNATS)+"\n" != result.body {
		t.Errorf("NATS gives %s", onNATS)
	}

	for _, reaching := range []string{
		`{"name":"echo_recall","arguments":{"archive_id":"theirs","record":"other"}}`,
		`{"name":"echo_recall","arguments":{"archive_id":"../other/archive/theirs"}}`,
		`{"name":"echo_search","record":"other","arguments":{"query":"password","record":"other"}}`,
	} {
		if got := c.post(demo+"/lookup", reaching).want(200).body; strings.Contains(got, hidden) {
			t.Errorf("%s gets %s", reaching, got)
		}
	}
	for _, noCall := range []string{"", "{", `{"text":"Hello"}`} {
		c.post(demo+"/lookup", noCall).want(400, "want one tool call")
	}
}
