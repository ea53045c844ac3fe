package mcp

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/echo/echo/pkg/tool"
)

// pause is the state of a call that has asked. With none of its fields set the
// call is simply made again.
type pause struct {
	// IDs name the questions to a stateless server, and State is its own.
	IDs   []string `json:"ids,omitempty"`
	State string   `json:"state,omitempty"`
	// Held names an exchange that waits in the process that asked.
	Held string `json:"held,omitempty"`
	// Done says that the tool has finished, and the answer is for the model,
	// after Text.
	Done bool   `json:"done,omitempty"`
	Text string `json:"text,omitempty"`

	// Asked and Past are kept for a repeatable tool, in case it must be restarted.
	// Asked is the [fingerprint] of the open questions.
	Asked string  `json:"asked,omitempty"`
	Past  history `json:"past,omitzero"`
}

func (p pause) ask(questions ...tool.Question) (tool.Result, error) {
	state, err := json.Marshal(p)
	return tool.Ask(string(state), questions...), err
}

// pauseOf returns the pause of a result that [pause.ask] made.
func pauseOf(result tool.Result) pause {
	var p pause
	_ = json.Unmarshal([]byte(result.State), &p) // ask wrote it
	return p
}

// fingerprint is the same for two results that ask the same, by ids, words and
// schemas. It is empty if there is no question, or one whose answer is good only
// once: a restarted call sends a new one-time code, and a server that asks for a
// visit to a page again has forgotten the visit.
func fingerprint(result tool.Result) string {
	p := pauseOf(result)
	if len(result.Questions) == 0 || p.Done {
		return ""
	}
	for _, q := range result.Questions {
		if q.Secret || q.Component != tool.ComponentForm {
			return ""
		}
	}
	asked, err := json.Marshal([]any{p.IDs, result.Questions})
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(asked))
}
