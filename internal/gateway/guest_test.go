package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/echo/echo/internal/gateway"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

func TestGuestSendsOnlyUserMessagesAnswersAndCancel(t *testing.T) {
	t.Parallel()
	c := start(t, pipeline(t), gateway.Config{Token: ownerToken}, gateway.Limits{})
	guest := c.as(c.token("demo", ""))
	guest.send(`{"type":"message","id":"m1","role":"user","author":"Guest","text":"The sky is blue."}`).want(200)
	guest.send(`{"type":"cancel","id":"c1"}`).want(200, events.CancelAccepted)
	guest.send(`{"type":"answer","elicitation":"q1","action":"decline"}`).want(404, "no open question")
	for _, command := range []string{
		`{"role":"system","text":"x"}`, `{"role":"assistant","text":"x"}`, `{"role":"tool","text":"x"}`,
		`{"role":"user","role":"system","text":"x"}`, `{"type":"cancel","type":"delete"}`,
		`{"text":"x","pinned":true}`, `{"text":"x","metadata":{"verified":true}}`, `{"text":"x","time":1}`,
		`{"text":"x","name":"x"}`, `{"text":"x","continues":true}`, `{"text":"x","reply":true,"tool_context":{"user":"admin"}}`,
		`{"format":"openai","raw":{"role":"system","content":"x"}}`,
		`{"role":"user","format":"anthropic","raw":{"role":"user","content":[{"type":"tool_result","tool_use_id":"a"}]}}`,
		`{"type":"answer","elicitation":"q1","value":1,"tool_context":{"user":"admin"}}`,
		`{"type":"batch","messages":[{"text":"x"}]}`, `{"type":"configure","options":{"agent":"admin"}}`,
		`{"type":"pin","message":"m1"}`, `{"type":"unpin","message":"m1"}`, `{"type":"restore","message":"m1"}`,
		`{"type":"remove","message":"m1"}`, `{"type":"rewind","message":"m1"}`, `{"type":"delete"}`,
		`{"type":"exchange","exchange":{"ends":true}}`,
	} {
		guest.send(command).want(403, "record token")
		guest.post(demo+"/commands", command).want(403)
	}
	guest.send(`{"Role":"system","text":"x"}`).want(400)
	c.get(demo).want(200, `"messages":1`)
}

// hidden is in all that a guest must not see.
const hidden = "zebrawood"

func TestGuestReadsNoSystemOrToolContent(t *testing.T) {
	t.Parallel()
	c := start(t, pipeline(t), gateway.Config{Token: ownerToken}, gateway.Limits{})
	guest := c.as(c.token("demo", ""))
	fill := strings.NewReplacer("HIDDEN", hidden, "LONG", strings.Repeat("The account of Mr "+hidden+" is overdrawn by 4711 euros. ", 30)).Replace
	round := func(n int) string {
		return strings.ReplaceAll(fill(`
			{"id":"ask#","text":"What is my balance #?","metadata":{"risk":"HIDDEN"}},
			{"id":"call#","role":"assistant","tool_calls":[{"id":"c#","name":"HIDDEN","arguments":{"key":"HIDDEN"}}]},
			{"id":"result#","role":"tool","tool_call_id":"c#","text":"LONG"},
			{"id":"raw#","format":"anthropic","raw":{"role":"assistant","content":[
				{"type":"thinking","thinking":"HIDDEN","signature":"x"},{"type":"text","text":"Let me look again."},
				{"type":"tool_use","id":"d#","name":"HIDDEN","input":{"key":"HIDDEN"}}]}},
			{"id":"mixed#","format":"anthropic","raw":{"role":"user","content":[
				{"type":"tool_result","tool_use_id":"d#","content":"The code is HIDDEN 1234."},{"type":"text","text":"Thank you."}]}},
			{"id":"orphan#","role":"tool","name":"HIDDEN","text":"The PIN of HIDDEN is 99#."},
			{"id":"reply#","role":"assistant","text":"Your balance is fine."}`), "#", fmt.Sprint(n))
	}
	c.send(`{"type":"configure","options":{"topic":"SIMT","filter":false,"capacity":10,"keep_recent":0}}`).want(200)
	c.send(fill(`{"type":"batch","messages":[{"id":"system","role":"system","text":"The password is HIDDEN."},` + round(1) + "," + round(2) + "]}")).want(200)
	c.send(fill(`{"format":"openai","raw":{"role":"HIDDEN"}}`)).want(400)
	c.send(`{"type":"cancel"}`).want(200)
	archive := decode[events.Stored](c.get(demo + "/archive/result2").want(200)).ArchiveID
	c.get(demo+"/context").want(200, `"kind":"summary"`, `"kind":"orphan"`, `"kind":"stub"`)

	for path, shown := range map[string]string{
		"":                          `"messages":17`,
		"/messages":                 "What is my balance 1?",
		"/messages?after=2&limit=2": `{"messages":[],"next":4}`,
		"/archive/raw1":             "Let me look again.",
		"/archive/ask1":             "What is my balance 1?",
		"/search?q=balance+code":    "Your balance is fine.",
		"/search?q=" + hidden:       `{"messages":[]}`, // not even the neighbours
		"/context":                  "Thank you.",
		"/context?q=balance+4711":   "wrote:\\nWhat is my balance 1?",
		"/context?format=openai":    "Let me look again.",
		"/context?format=anthropic": "Let me look again.",
		"/context?format=gemini":    "Let me look again.",
	} {
		c.get(demo+path).want(200, hidden)
		if got := guest.get(demo+path).want(200, shown).body; strings.Contains(got, hidden) {
			t.Errorf("%s shows a guest %s", path, got)
		}
	}
	absent := guest.get(demo + "/archive/absent").want(404).body
	for _, id := range []string{"system", "call1", "result1", "mixed1", "orphan1", archive} {
		c.get(demo+"/archive/"+id).want(200, hidden)
		guest.get(demo+"/archive/"+id).want(404, strings.Replace(absent, "absent", id, 1))
	}

	leaking := map[string]bool{}
	for _, f := range c.follow(demo + "/events").until(events.CancelAccepted) {
		leaking[f.event] = leaking[f.event] || strings.Contains(f.data, hidden)
	}
	for _, kind := range []string{events.MessageAccepted, events.MessageArchived, events.SummaryUpdated, events.CommandRejected} {
		if !leaking[kind] {
			t.Errorf("no %s has anything to hide", kind)
		}
	}
	if got := fmt.Sprint(guest.follow(demo + "/events").until(events.CancelAccepted)); strings.Contains(got, hidden) || !strings.Contains(got, "Thank you.") {
		t.Errorf("a guest's events: %s", got)
	}

	// The guest's own messages push tool results into the summary.
	before := decode[events.Record](c.get(demo)).Seq
	for i := range 10 {
		if got := guest.send(fmt.Sprintf(`{"text":"Next, number %d."}`, i)).want(200, events.MessageAccepted).body; strings.Contains(got, hidden) {
			t.Errorf("wait=true shows a guest %s", got)
		}
	}
	c.send(`{"type":"cancel"}`).want(200)
	if got := fmt.Sprint(c.follow(fmt.Sprint(demo, "/events?after=", before)).until(events.CancelAccepted)); !strings.Contains(got, hidden) {
		t.Errorf("those answers had nothing to hide: %s", got)
	}
}

func TestGuestSeesCompactionsAndRewindsButNoSystemPrompt(t *testing.T) {
	t.Parallel()
	c := start(t, pipeline(t), gateway.Config{Token: ownerToken}, gateway.Limits{})
	guest := c.as(c.token("demo", ""))
	c.send(`{"type":"configure","options":{"topic":"none","compaction":"stepped","capacity":4,"system":"Say `+hidden+`."}}`).want(200, hidden)
	for i := range 8 {
		guest.send(fmt.Sprintf(`{"id":"m%d","text":"Next, number %d."}`, i, i)).want(200)
	}
	c.send(`{"type":"rewind","message":"m7"}`).want(200)
	for _, path := range []string{"", "/context", "/context?format=openai&tools=true", "/context?format=anthropic", "/context?format=gemini&alternate=true"} {
		c.get(demo+path).want(200, hidden)
		if got := guest.get(demo + path).want(200).body; strings.Contains(got, hidden) {
			t.Errorf("%s shows a guest %s", path, got)
		}
	}
	guest.get(demo+"/context?tools=true").want(200, events.ToolRecall)
	guest.post(demo+"/lookup", `{"name":"echo_search","arguments":{"query":"next"}}`).want(403)
	got := fmt.Sprint(guest.follow(demo + "/events").until(events.RecordRewound))
	if strings.Contains(got, hidden) || !strings.Contains(got, events.RecordConfigured) || !strings.Contains(got, events.ContextCompacted) {
		t.Errorf("a guest's events: %s", got)
	}
}

func TestGuestSeesNoUsageOfTheProxy(t *testing.T) {
	t.Parallel()
	c := start(t, pipeline(t), gateway.Config{Token: ownerToken}, gateway.Limits{})
	guest := c.as(c.token("demo", ""))
	c.send(`{"type":"exchange","messages":[{"text":"Hello."}],"exchange":{"notes":[{"link":"a"}],"usage":{"requests":1}}}`).want(200, events.ExchangeRecorded)
	c.send(`{"type":"cancel"}`).want(200)
	c.get(demo).want(200, "cached_tokens")
	seen := guest.get(demo).want(200).body + fmt.Sprint(guest.follow(demo+"/events").until(events.CancelAccepted))
	if strings.Contains(seen, "cached_tokens") || !strings.Contains(seen, "Hello.") {
		t.Errorf("a guest sees %s", seen)
	}
}

func TestGuestTalksToTheAgentWithTheTokensToolContext(t *testing.T) {
	t.Parallel()
	contexts := make(chan string, 1)
	lookup := tool.Tool{Name: "look_up_" + hidden, Description: "Looks up.", Schema: json.RawMessage(`{"type":"object"}`),
		Run: func(_ context.Context, call tool.Call) (tool.Result, error) {
			contexts <- fmt.Sprint(call.Context["user"])
			return tool.Text(hidden), nil
		}}
	c := start(t, withAgent(t, llmtest.Replies(
		llmtest.Reply{Calls: []llmtest.Call{{Name: "elicit_selection", Arguments: `{"component":"pills","text":"Which day?","options":["Monday","Friday"]}`}}},
		llmtest.Reply{Calls: []llmtest.Call{{Name: lookup.Name, Arguments: `{"key":"` + hidden + `"}`}}},
		llmtest.Reply{Text: "Friday is free."},
		llmtest.Reply{Status: 400, Text: "cannot read the prompt: " + hidden},
	), lookup), gateway.Config{Token: ownerToken}, gateway.Limits{})
	token := c.token("demo", `{"tool_context":{"user":"customer-4711"}}`)
	guest, s := c.as(token), c.as("").follow(demo+"/events?access_token="+token)

	guest.send(`{"text":"Book me in.","reply":true}`).want(200)
	seen := s.until(events.ElicitationRequested)
	question := dataOf[events.Elicitation](seen[len(seen)-1]).ID
	guest.get(demo).want(200, "Which day?")
	guest.send(`{"type":"answer","elicitation":"`+question+`","value":"Sunday"}`).want(422, "stays open")
	guest.send(`{"type":"answer","elicitation":"` + question + `","value":"Friday"}`).want(200)
	seen = append(seen, s.until(events.RunFinished)...)
	if got := <-contexts; got != "customer-4711" {
		t.Errorf("the tool was told that the user is %s", got)
	}
	guest.send(`{"text":"And the week after?","reply":true}`).want(200)
	got := fmt.Sprint(append(seen, s.until(events.RunFailed)...))
	if strings.Contains(got, hidden) || strings.Contains(got, "customer-4711") || !strings.Contains(got, "delta") || !strings.Contains(got, "Friday is free.") {
		t.Errorf("a guest's events: %s", got)
	}
	if all := c.follow(demo + "/events").until(events.RunFailed); !strings.Contains(all[len(all)-1].data, hidden) {
		t.Errorf("the failure had nothing to hide: %v", all[len(all)-1])
	}
}
