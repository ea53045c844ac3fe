//go:build linux

package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/echo/echo/pkg/events"
)

// thinkTime passes between a request and its reply. No model answers at once, and a proxy may
// use that time.
const thinkTime = 30 * time.Millisecond

// A provider is a server of Chat Completions that streams what its script says.
type provider struct {
	url    string
	server *http.Server
	script atomic.Pointer[script]
}

// A script is one reply, encoded beforehand. It has few events: a real model spreads its own
// over seconds, so a proxy's time for each of them adds no delay.
type script struct {
	first, rest []byte
	// hold, if it is not nil, keeps the rest back until it is closed.
	hold <-chan struct{}

	// calls counts the requests for it, and received their bytes.
	calls, received atomic.Int64
	// asked is when the last request had arrived, and began when its first event was written.
	asked, began atomic.Pointer[time.Time]
}

func startProvider(address string) (*provider, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	p := &provider{url: "http://" + listener.Addr().String()}
	p.server = &http.Server{Handler: p}
	go func() { _ = p.server.Serve(listener) }() // it ends when the server is closed
	return p, nil
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s := p.script.Load()
	if s == nil || !strings.HasSuffix(r.URL.Path, "/chat/completions") {
		http.NotFound(w, r)
		return
	}
	size, _ := io.Copy(io.Discard, r.Body) // the client of a broken request sees the error
	s.asked.Store(new(time.Now()))
	s.calls.Add(1)
	s.received.Add(size)
	time.Sleep(thinkTime)
	w.Header().Set("Content-Type", "text/event-stream")
	s.began.Store(new(time.Now()))
	_, _ = w.Write(s.first)
	_ = http.NewResponseController(w).Flush()
	if s.hold != nil {
		select {
		case <-s.hold:
		case <-r.Context().Done():
		}
	}
	_, _ = w.Write(s.rest)
}

// expect has the provider answer with a conversation's next reply, whose text comes first.
func (p *provider) expect(c *conversation, hold <-chan struct{}) *script {
	reply, finish := c.next()[0], "stop"
	s := &script{hold: hold, first: deltaEvent(object{"role": "assistant", "content": reply.Content}, nil)}
	for i, call := range reply.ToolCalls {
		delta := object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": call.Function}}}
		s.rest, finish = append(s.rest, deltaEvent(delta, nil)...), "tool_calls"
	}
	output := step{reply}.tokens()
	usage := object{"prompt_tokens": c.tokens, "completion_tokens": output, "total_tokens": c.tokens + output}
	s.rest = append(s.rest, deltaEvent(object{}, finish)...)
	s.rest = append(s.rest, chunkEvent(object{"choices": []object{}, "usage": usage})...)
	s.rest = append(s.rest, lastEvent+"\n\n"...)
	p.script.Store(s)
	return s
}

const lastEvent = "data: [DONE]"

func deltaEvent(delta object, finish any) []byte {
	return chunkEvent(object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}})
}

func chunkEvent(chunk object) []byte {
	chunk["id"], chunk["object"], chunk["created"], chunk["model"] = "chatcmpl-bench", "chat.completion.chunk", 1, proxiedModel
	data, _ := events.Marshal(chunk) // strings and numbers only
	return fmt.Appendf(nil, "data: %s\n\n", data)
}
