package agent

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/jsontree"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

const (
	hiddenMark = "[hidden]"
	// Shorter values than these are not looked for in a tool's result: hiding
	// every "42" or "en" would ruin it.
	shortestAnswer, shortestContext = 4, 6
)

// vault has a run's secrets: its tool_context, secret answers and tools' states.
type vault struct {
	stored      map[string][]byte
	toolContext map[string]any
	hider       *strings.Replacer
}

func newVault(run *core.Run, stored map[string][]byte) vault {
	v := vault{stored: stored, toolContext: map[string]any{}}
	var secrets []string
	for _, name := range run.Contexts {
		later, _ := jsontree.Decode(stored[name]).(map[string]any) // nothing, if it has expired
		maps.Copy(v.toolContext, later)
		secrets = append(secrets, jsontree.Texts(stored[name], shortestContext)...)
	}
	for _, secret := range run.Secrets {
		secrets = append(secrets, jsontree.Texts(stored[secret.Reference], shortestAnswer)...)
	}
	// A tool may repeat a value inside JSON or a URL, or a token without "Bearer".
	for _, secret := range slices.Clone(secrets) {
		quoted, _ := json.Marshal(secret)
		plain, _ := events.Marshal(secret)
		secrets = append(secrets, string(quoted[1:len(quoted)-1]), string(plain[1:len(plain)-1]), url.QueryEscape(secret))
		if token, ok := strings.CutPrefix(secret, "Bearer "); ok && len(token) >= shortestContext {
			secrets = append(secrets, token)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, hiddenMark)
	}
	// A reference stays whole, though its digits may hold a short code.
	for _, secret := range run.Secrets {
		pairs = append(pairs, secret.Reference, secret.Reference)
	}
	v.hider = strings.NewReplacer(pairs...)
	return v
}

func (v vault) hide(text string) string { return v.hider.Replace(text) }

// hideJSON leaves alone a schema's own words, which a value may happen to equal.
func (v vault) hideJSON(data json.RawMessage) json.RawMessage {
	if len(v.stored) == 0 {
		return data
	}
	return rewrite(data, func(text string) any {
		if slices.Contains([]string{"object", "array", "string", "number", "integer", "boolean", "null"}, text) {
			return text
		}
		return v.hide(text)
	})
}

func (v vault) hideIn(questions []tool.Question) []tool.Question {
	questions = slices.Clone(questions)
	for i, q := range questions {
		questions[i].Input, questions[i].Schema = v.hideJSON(q.Input), v.hideJSON(q.Schema)
	}
	return questions
}

// answers returns those to a call's questions, with their secret values.
func (v vault) answers(call core.Call) ([]tool.Answer, error) {
	var answers []tool.Answer
	for _, q := range call.Questions {
		answer := *q.Answer
		if answer.Reference != "" {
			if answer.Value = v.stored[answer.Reference]; answer.Value == nil {
				return nil, fmt.Errorf("the user's answer has expired; call %s again", call.Name)
			}
		}
		answers = append(answers, answer)
	}
	return answers, nil
}

// reveal puts secret values in place of their references.
func (v vault) reveal(arguments json.RawMessage) json.RawMessage {
	return rewrite(arguments, func(text string) any {
		if core.SecretReference.FindString(text) == text && text != "" {
			return jsontree.Decode(v.stored[text])
		}
		return core.SecretReference.ReplaceAllStringFunc(text, func(reference string) string {
			if value, ok := jsontree.Decode(v.stored[reference]).(string); ok {
				return value
			}
			return string(v.stored[reference])
		})
	})
}

// references returns those in a call's arguments.
func references(arguments json.RawMessage) []string {
	return core.SecretReference.FindAllString(strings.Join(jsontree.Texts(arguments, 0), " "), -1)
}

// mayPass says why the model may not pass these references to a tool. The model
// reads text from strangers, so where a secret goes is not left to it alone.
func (a *Agent) mayPass(references []string, to Offer, run *core.Run, v vault) error {
	for _, reference := range references {
		at := slices.IndexFunc(run.Secrets, func(s core.Secret) bool { return s.Reference == reference })
		switch {
		case at < 0 || v.stored[reference] == nil:
			return fmt.Errorf("%s is no longer valid; ask the user again", reference)
		case isBuiltin(to.source), len(a.SecretTools) > 0 && !slices.Contains(a.SecretTools, to.Name):
			return fmt.Errorf("%s may not be given a secret", to.Name)
		case run.Secrets[at].Owner != "" && run.Secrets[at].Owner != to.source:
			return fmt.Errorf("%s was given to another tool, and works only there", reference)
		}
	}
	return nil
}

// rewrite changes the strings in a JSON value. If none changes it returns the
// same bytes, with the keys in their order.
func rewrite(data json.RawMessage, change func(string) any) json.RawMessage {
	changed := false
	var walk func(any) any
	walk = func(value any) any {
		switch value := value.(type) {
		case string:
			after := change(value)
			same, ok := after.(string)
			changed = changed || !ok || same != value
			return after
		case []any:
			for i := range value {
				value[i] = walk(value[i])
			}
		case map[string]any:
			for key := range value {
				value[key] = walk(value[key])
			}
		}
		return value
	}
	if value := walk(jsontree.Decode(data)); changed {
		data, _ = events.Marshal(value) // it came from JSON
	}
	return data
}
