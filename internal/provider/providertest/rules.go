// Package providertest has the rules by which each provider refuses a request, from
// its documentation. They share no code with the renderers, and read with
// encoding/json where those use gjson.
package providertest

import "regexp"

// Formats are those that have rules.
var Formats = []string{"openai", "responses", "anthropic", "gemini"}

// Check says why the provider of a format would refuse a context or a request. It
// appends the user's next message first, as an application would.
func Check(format string, body []byte) error {
	rules := map[string]func([]byte) error{"openai": checkOpenAI, "responses": checkResponses, "anthropic": checkAnthropic, "gemini": checkGemini}
	return rules[format](body)
}

type object = map[string]any

var (
	openAIName    = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	anthropicName = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)
	geminiName    = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}$`)
)

func text(value any) string {
	s, _ := value.(string)
	return s
}

// objects returns those in a list, and none for any other value.
func objects(value any) []object {
	list, _ := value.([]any)
	var out []object
	for _, element := range list {
		if o, ok := element.(object); ok {
			out = append(out, o)
		}
	}
	return out
}
