//go:build linux

package main

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// A chatMessage is a message of OpenAI's Chat Completions.
type chatMessage struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []chatCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

// A step is a model's reply, and then the results and the user's messages that came before its next.
type step []chatMessage

// agentRuns are the steps that every proxied conversation is a stretch of.
type agentRuns struct {
	steps []step
	tools []string
}

func readRuns(path string) (*agentRuns, error) {
	if path == "" {
		return nil, errors.New("this measure needs -runs")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var input io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		if input, err = gzip.NewReader(file); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	runs := &agentRuns{}
	for lines := json.NewDecoder(input); lines.More(); {
		var run struct{ Messages []chatMessage }
		if err := lines.Decode(&run); err != nil {
			return nil, fmt.Errorf("%s: want JSON Lines of Chat Completions requests: %w", path, err)
		}
		runs.add(run.Messages)
	}
	if len(runs.tools) == 0 {
		return nil, fmt.Errorf("%s has no reply that calls a tool", path)
	}
	return runs, nil
}

// add takes the steps of one run, but for those that a provider would refuse.
func (r *agentRuns) add(messages []chatMessage) {
	var steps []step
	for _, m := range messages {
		if m.Role == "assistant" {
			steps = append(steps, step{m})
		} else if len(steps) > 0 {
			steps[len(steps)-1] = append(steps[len(steps)-1], m)
		}
	}
	for _, s := range steps {
		if !s.isWhole() {
			continue
		}
		r.steps = append(r.steps, s)
		for _, call := range s[0].ToolCalls {
			if !slices.Contains(r.tools, call.Function.Name) {
				r.tools = append(r.tools, call.Function.Name)
			}
		}
	}
}

// isWhole says that something follows the reply, and that each call has its result.
func (s step) isWhole() bool {
	var calls, results []string
	for _, call := range s[0].ToolCalls {
		calls = append(calls, call.ID)
	}
	for _, m := range s {
		if m.Role == "tool" {
			results = append(results, m.ToolCallID)
		}
	}
	slices.Sort(calls)
	slices.Sort(results)
	return len(s) > 1 && slices.Equal(calls, results)
}

// marked returns a copy whose texts and ids end in a mark, so that no cache has them.
func (s step) marked(mark string) step {
	s = slices.Clone(s)
	for i := range s {
		m := &s[i]
		m.Content += " " + mark
		if m.ToolCallID != "" {
			m.ToolCallID += mark
		}
		m.ToolCalls = slices.Clone(m.ToolCalls)
		for k := range m.ToolCalls {
			m.ToolCalls[k].ID += mark
		}
	}
	return s
}
