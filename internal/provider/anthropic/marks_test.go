package anthropic_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/anthropic"
	"github.com/echo/echo/internal/provider/providertest"
	"github.com/echo/echo/pkg/events"
)

// marks lists where a body has cache marks, each with its ttl.
func marks(v gjson.Result, path string) (found []string) {
	if v.Type != gjson.JSON {
		return nil
	}
	for key, inner := range v.ForEach {
		if key.Str == "cache_control" {
			found = append(found, path+"@"+inner.Get("ttl").Str)
		}
		found = append(found, marks(inner, path+"/"+key.String())...)
	}
	return found
}

// wideStep is a question, and a step that adds more blocks than a mark looks back.
func wideStep() []events.ContextMessage {
	question := events.Message{Role: events.RoleUser, Text: "Go", Format: events.FormatAnthropic, Raw: []byte(`{"role":"user","content":"Go"}`)}
	messages := []events.ContextMessage{{Message: question}, {Message: events.Message{Role: events.RoleAssistant}}}
	for i := range 15 {
		id := fmt.Sprint("c", i)
		messages[1].ToolCalls = append(messages[1].ToolCalls, events.ToolCall{ID: id, Name: "now"})
		messages = append(messages, events.ContextMessage{Message: events.Message{Role: events.RoleTool, ToolCallID: id, Text: "noon"}})
	}
	return messages
}

func TestCacheMarks(t *testing.T) {
	tools := []provider.Tool{{Name: "now"}, {Name: "map"}}
	step := provider.Request{System: "Be brief.", Tools: tools, Messages: wideStep()}
	for name, c := range map[string]struct {
		request     provider.Request
		extra, want string
	}{
		"a step":            {step, "", "/system/0@ /messages/0/content/0@ /messages/2/content/14@"},
		"a first request":   {provider.Request{Tools: tools, Messages: wideStep()[:1]}, "", "/messages/0/content/0@ /tools/1@"},
		"a rolling window":  {provider.Request{System: "Be brief.", Messages: wideStep(), Unsteady: true}, "", "/system/0@"},
		"a one-off prompt":  {provider.Request{Messages: wideStep()[:1], OneOff: true}, "", ""},
		"the user's own":    {step, `{"cache_control":{"type":"ephemeral","ttl":"1h"}}`, "/system/0@1h /messages/0/content/0@1h @1h"},
		"marks turned off":  {step, `{"cache_control":null}`, ""},
		"a turn that waits": {provider.Request{Messages: wideStep()[:1], Paused: `[{"type":"text","text":"So"}]`}, "", "/messages/0/content/0@"},
	} {
		body := anthropic.API{}.NewCall(provider.Settings{Model: "m", Extra: c.extra}, c.request).Body
		if got := strings.Join(marks(gjson.Parse(body), ""), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if err := providertest.Check(events.FormatAnthropic, []byte(body)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestMarksChangeNoStampAndCachedTokensCountAsInput(t *testing.T) {
	const answer = `{"type":"message","role":"assistant","stop_reason":"end_turn",
		"content":[{"type":"thinking","thinking":"Hm.","signature":"s"},{"type":"text","text":"Noon."}],
		"usage":{"input_tokens":1,"cache_read_input_tokens":100,"cache_creation_input_tokens":10,"output_tokens":5}}`
	stamp := func(extra string) string {
		request := provider.Request{Tools: []provider.Tool{{Name: "now"}}, Messages: wideStep(), Whole: true}
		decoder := anthropic.API{}.NewCall(provider.Settings{Model: "m", Extra: extra}, request).Decoder
		if err := decoder.Whole(gjson.Parse(answer)); err != nil {
			t.Fatal(err)
		}
		reply, err := decoder.Reply()
		if err != nil || decoder.Usage().InputTokens != 111 {
			t.Fatalf("%v, %+v", err, decoder.Usage())
		}
		return gjson.GetBytes(reply.Message.Raw, provider.StampField).Str
	}
	if marked, plain := stamp(""), stamp(`{"cache_control":null}`); marked != plain || marked == "" {
		t.Errorf("the stamp is %q with marks, and %q without", marked, plain)
	}
}
