package history

import (
	"sync"

	"github.com/echo/echo/internal/lookup"
	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/pkg/events"
)

// unanswered is the result of a call of echo_recall for which a round has none.
const unanswered = "Error: this call was not answered."

func isRecall(tool outline.Value) bool { return tool.Get("name").Str() == events.ToolRecall }

// A declaration is echo_recall as it joins a client's list of functions.
type declaration struct {
	byFormat map[string]string
	tokens   int
}

// declarations are by whether the tool searches too.
var declarations = sync.OnceValue(func() map[bool]declaration {
	return map[bool]declaration{false: declare(lookup.Definitions(false)[0]), true: declare(lookup.RecallOrSearch())}
})

func declare(definition events.ToolDefinition) declaration {
	tools := provider.ToolsOf([]events.ToolDefinition{definition})
	d := declaration{byFormat: map[string]string{}, tokens: tools[0].Tokens()}
	for _, api := range formats.All() {
		declared := api.Declare(tools)[0]
		if api.Name() == events.FormatGemini {
			declared = outline.Of(declared).Get("functionDeclarations").List()[0].Raw()
		}
		d.byFormat[api.Name()] = declared
	}
	return d
}

// RecallTokens estimates what echo_recall adds to a request that [Request.CanRecall].
func RecallTokens(searches bool) int { return declarations()[searches].tokens }

// roundTurns returns each round's reply and the results of its calls of echo_recall. It
// leaves out a round whose reply is empty or cannot be read.
func (r *Request) roundTurns(rounds []Round, noReasoning bool) []turn {
	d := r.dialect
	var turns []turn
	for _, round := range rounds {
		reply, err := d.derive(outline.Of(round.Reply))
		if err != nil || reply.Role != events.RoleAssistant {
			continue
		}
		items := d.itemsOfReply(round.Reply)
		if len(items) > 0 && (noReasoning || r.isUnsendable(items)) {
			items = d.withoutReasoning(items)
		}
		if len(items) == 0 {
			continue
		}
		turns = append(turns, turn{role: events.RoleAssistant, items: items})
		turns = append(turns, d.resultTurns(reply.ToolCalls, round.Results)...)
	}
	return turns
}

// itemsOfReply returns none for a reply that is empty, which no API takes back.
func (d *dialect) itemsOfReply(raw string) []string {
	reply := outline.Of(raw)
	output := reply.Get("output")
	switch {
	case d == responsesDialect && output.IsArray():
		return outline.Raws(output.List())
	case d.resultsAreBlocks && len(d.blocksOf(reply)) == 0:
		return nil
	}
	return []string{raw}
}

// resultTurns answers the calls of echo_recall. Ids come from the calls, so a result has
// none if its call has none.
func (d *dialect) resultTurns(calls []events.ToolCall, results []events.Message) []turn {
	var turns []turn
	clientCalls := 0
	for _, call := range calls {
		if call.Name != events.ToolRecall {
			clientCalls++
			continue
		}
		result := events.Message{Text: unanswered, IsError: true}
		if len(turns) < len(results) {
			result = results[len(turns)]
		}
		result.Role, result.ToolCallID, result.Name = events.RoleTool, call.ID, call.Name
		t := d.plainTurn(result)
		t.isRecall, t.behind = true, clientCalls
		turns = append(turns, t)
	}
	return turns
}
