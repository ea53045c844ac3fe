//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/echo/echo/internal/llm/llmtest"
)

// standInMove is the stand-in's next move, for a request in any API.
func standInMove(r llmtest.Request) llmtest.Reply {
	var c chat
	for _, name := range r.Tools {
		c.Tools = append(c.Tools, mention{function{Name: name}})
	}
	for _, m := range r.Messages {
		seen := message{Role: m.Role, Content: m.Text}
		for _, call := range m.Calls {
			seen.ToolCalls = append(seen.ToolCalls, mention{function{call.Name, call.Arguments}})
		}
		c.Messages = append(c.Messages, seen)
	}
	next := c.next()
	reply := llmtest.Reply{Reasoning: "What comes next?", Text: next.text}
	if next.tool != "" {
		arguments, _ := json.Marshal(next.arguments)
		reply.Calls = []llmtest.Call{{Name: next.tool, Arguments: string(arguments)}}
	}
	if next.tool != "" && next.arguments == nil {
		reply.Calls[0].Arguments = "{}"
	}
	return reply
}

func TestClinicOnEachAPI(t *testing.T) {
	for _, provider := range llmtest.Providers {
		t.Run(provider, func(t *testing.T) {
			var v *visit
			ready := make(chan struct{})
			server := llmtest.Start(t, provider, func(r llmtest.Request) llmtest.Reply {
				<-ready
				v.mu.Lock()
				defer v.mu.Unlock()
				v.requests = append(v.requests, fmt.Sprint(r.Header, r.Body))
				return standInMove(r)
			})
			p := startPipeline(t, fmt.Sprintf("{provider: %s, base_url: %q, model: m, api_key: key}", provider, server.URL))
			v = p.newVisit(0)
			close(ready)
			v.book(t, "visit")
			if second := server.Requests()[1]; second.Messages[1].Reasoning == "" {
				t.Errorf("the reasoning did not go back: %s", second.Body)
			}
		})
	}
}
