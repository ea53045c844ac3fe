package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/echo/echo/pkg/tool"
)

// A server may forget a call while the user thinks: its state expires, it restarts, or
// the connection that held the call is lost. The only way on is to begin again, which
// repeats whatever the tool did before it asked. So only a repeatable tool is restarted.

const (
	// mostSetbacks keeps a server that refuses every state from asking for ever.
	mostSetbacks = 3
	// mostStateBytes is the limit of [tool.Result.State].
	mostStateBytes = 256 << 10
)

// A forgottenError says that a server could not take an answer, and that the call may
// be restarted.
type forgottenError struct{ error }

func isForgotten(err error) bool {
	_, forgotten := errors.AsType[forgottenError](err)
	return forgotten
}

func (c toolCall) forgotten(cause error) error {
	if !c.repeatable {
		return fmt.Errorf("%w: %w", cause, tool.ErrUnknownOutcome)
	}
	return forgottenError{cause}
}

// history is what the user has answered in a call.
type history struct {
	// Rounds are in order, since the call last began.
	Rounds []round `json:"rounds,omitempty"`
	// Setbacks counts the restarts that could not use all of the answers.
	Setbacks int `json:"setbacks,omitempty"`
}

// A round is the questions that were open together. It is empty if their answers
// cannot be used again, so it never holds a secret.
type round struct {
	// Asked is their [fingerprint].
	Asked   string        `json:"asked,omitempty"`
	Answers []tool.Answer `json:"answers,omitempty"`
}

func (h history) with(asked string, answers []tool.Answer) history {
	if len(answers) == 0 {
		return h
	}
	var next round
	if asked != "" {
		next = round{asked, answers}
	}
	h.Rounds = append(h.Rounds, next)
	return h
}

// attach puts the history into the state of a result that asks. If the answers do not
// fit, a restart asks the user again.
func (h history) attach(result tool.Result) tool.Result {
	if len(result.Questions) == 0 {
		return result
	}
	p := pauseOf(result)
	p.Asked, p.Past = fingerprint(result), h
	state, err := json.Marshal(p)
	if err == nil && len(state) <= mostStateBytes {
		result.State = string(state)
	}
	return result
}

// restart makes the call anew, and gives the user's answers again for as long as the
// server asks what it asked before, in the same order. After one other question all go
// to the user: a later "Shall I book it?" would have the same words and mean another thing.
func (c toolCall) restart(ctx context.Context, before history) (tool.Result, history, error) {
	now := history{Setbacks: before.Setbacks}
	result, err := c.proceed(ctx, pause{}, nil)
	for _, r := range before.Rounds {
		same := err == nil && r.Asked != "" && r.Asked == fingerprint(result)
		if !same {
			now.Setbacks++
			break
		}
		now.Rounds = append(now.Rounds, r)
		result, err = c.proceed(ctx, pauseOf(result), r.Answers)
	}
	return result, now, err
}
