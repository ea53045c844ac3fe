package history

import (
	"fmt"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/pkg/events"
)

// A dialect is what differs between the four APIs.
type dialect struct {
	rules
	api provider.API

	// listKey names the conversation in a body, and blocksKey the blocks in an item.
	listKey, blocksKey string
	// setupKeys name the system text and the tools in a body.
	setupKeys []string
	// unseenKeys name what keeps the history or the reply from the proxy, if it is set.
	unseenKeys []string
	// textType is the type of a block of the user's text. Gemini's blocks have no types.
	textType string
	// replyRole is what the API calls the model.
	replyRole string

	// resultsAreBlocks says that the results of a reply's calls share one message of the user's.
	resultsAreBlocks bool
	// repliesAreRuns says that one reply may be several items.
	repliesAreRuns bool
	// templated says that a server may put the request through a template that wants roles to alternate.
	templated bool
}

type rules interface {
	// roleOf returns Echo's role for an item, or "" if Echo cannot follow it.
	roleOf(item outline.Value) string
	// replies returns the field that says how many replies the body asks for.
	replies(body outline.Value) outline.Value
	user(body outline.Value) string
	// functions returns the list that echo_recall would join, which is absent if the client
	// offers no function, and says whether a tool has that name already.
	functions(r *Request) (list outline.Value, taken bool)
	forbidCalls(body outline.Value) outline.Patch

	// plain returns the Raw of a message that has nothing but its text and tool traffic.
	plain(m events.Message) string
	// stub returns the items of a stubbed piece.
	stub(p Piece, s Stub) []string
	// withoutReasoning returns the items of a reply without it, none if nothing else is left.
	withoutReasoning(items []string) []string
	// mend changes the drafts of a request so that none refers to what its edits took away.
	mend(r *Request, drafts []draft)
}

func dialectOf(format string) (*dialect, error) {
	switch format {
	case events.FormatOpenAI:
		return chatDialect, nil
	case events.FormatResponses:
		return responsesDialect, nil
	case events.FormatAnthropic:
		return anthropicDialect, nil
	case events.FormatGemini:
		return geminiDialect, nil
	}
	return nil, fmt.Errorf("format %.40q: want openai, responses, anthropic or gemini", format)
}

// message returns an item with this JSON as its content or its parts.
func (d *dialect) message(role, content string) string {
	if role == events.RoleAssistant {
		role = d.replyRole
	}
	if role == events.RoleTool {
		role = events.RoleUser
	}
	return `{"role":"` + role + `","` + d.blocksKey + `":` + content + "}"
}

// blocksOf returns the JSON of an item's blocks. A string is one block of text.
func (d *dialect) blocksOf(item outline.Value) []string {
	content := item.Get(d.blocksKey)
	if content.IsString() {
		return []string{textBlock(d.textType, content.Raw())}
	}
	return outline.Raws(content.List())
}
