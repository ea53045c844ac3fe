package anthropic

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// Some blocks refer to others, which may be in a turn that has left the context or
// become a stub. Anthropic refuses a reference to nothing.

// MendReferences takes out of the turns' parts whatever refers to a block that is gone.
func MendReferences(turns []provider.Turn) {
	dropBrokenPairs(turns)
	dropLostCitations(turns)
}

// isServerCall is true of server_tool_use and mcp_tool_use.
func isServerCall(kind string) bool { return strings.HasSuffix(kind, "_tool_use") }

// isServerResult is true of web_search_tool_result, mcp_tool_result and their kin.
func isServerResult(kind string) bool { return strings.HasSuffix(kind, "_tool_result") }

// dropBrokenPairs keeps the call of a tool that Anthropic runs only with its result,
// which may come in a later turn, and the result only with its call.
func dropBrokenPairs(turns []provider.Turn) {
	wanted := awaitedCalls(turns)
	called := map[string]bool{}
	eachBlock(turns, func(block string) string {
		kind := rawjson.Type(block)
		if isServerCall(kind) {
			called[gjson.Get(block, "id").Str] = true
		}
		if isServerResult(kind) && called[gjson.Get(block, "tool_use_id").Str] {
			wanted[gjson.Get(block, "tool_use_id").Str] = true
		}
		return block
	})
	kept, answered := map[string]bool{}, map[string]bool{}
	eachBlock(turns, func(block string) string {
		kind := rawjson.Type(block)
		switch {
		case isServerCall(kind):
			id := gjson.Get(block, "id").Str
			if !wanted[id] || kept[id] {
				return ""
			}
			kept[id] = true
		case isServerResult(kind):
			id := gjson.Get(block, "tool_use_id").Str
			if !kept[id] || answered[id] {
				return ""
			}
			answered[id] = true
		case kind != "tool_use":
			return block
		}
		caller := gjson.Get(block, "caller.tool_id")
		if caller.Exists() && !kept[caller.Str] {
			return rawjson.Unset(block, "caller")
		}
		return block
	})
}

// awaitedCalls returns the ids of the server's calls whose results are yet to come:
// those that the model's last turn makes or works for, if only results follow it.
func awaitedCalls(turns []provider.Turn) map[string]bool {
	awaited := map[string]bool{}
	last := len(turns) - 1
	for last >= 0 && turns[last].Results {
		if rawjson.Type(turns[last].Parts[len(turns[last].Parts)-1]) != "tool_result" {
			return awaited
		}
		last--
	}
	if last < 0 || turns[last].Role != events.RoleAssistant {
		return awaited
	}
	for _, block := range turns[last].Parts {
		if isServerCall(rawjson.Type(block)) {
			awaited[gjson.Get(block, "id").Str] = true
		}
		caller := gjson.Get(block, "caller.tool_id")
		if caller.Exists() {
			awaited[caller.Str] = true
		}
	}
	return awaited
}

// eachBlock changes the blocks of Anthropic's own turns in order, and removes those
// that are changed to "".
func eachBlock(turns []provider.Turn, change func(block string) string) {
	for i, t := range turns {
		if t.Own || t.Results {
			turns[i].Parts = rawjson.Map(t.Parts, change)
		}
	}
}

// sources are what a citation can point to, in the order of the request.
type sources struct {
	// documents and results have the title of each.
	documents, results []string
	urls               map[string]bool
}

// dropLostCitations keeps a citation only if its source is where it points.
func dropLostCitations(turns []provider.Turn) {
	s := sources{urls: map[string]bool{}}
	eachBlock(turns, func(block string) string {
		if rawjson.Type(block) != "text" {
			s.note(gjson.Parse(block))
			return block
		}
		block = rawjson.EditEach(block, "citations", s.check)
		if gjson.Get(block, "citations").Raw == "[]" {
			return rawjson.Unset(block, "citations")
		}
		return block
	})
}

func (s *sources) note(block gjson.Result) {
	switch block.Get("type").Str {
	case "document":
		s.documents = append(s.documents, block.Get("title").Str)
	case "search_result":
		s.results = append(s.results, block.Get("title").Str)
	case "web_search_result":
		s.urls[block.Get("url").Str] = true
	case "tool_result", "web_search_tool_result", "web_fetch_tool_result", "web_fetch_result":
		for _, inner := range block.Get("content").Array() {
			s.note(inner)
		}
	}
}

// check returns the citation, or "" if its source is gone.
func (s *sources) check(citation string) string {
	v := gjson.Parse(citation)
	found := true
	switch {
	case v.Get("document_index").Exists():
		found = titledAt(s.documents, v.Get("document_index").Int(), v.Get("document_title").Str)
	case v.Get("search_result_index").Exists():
		found = titledAt(s.results, v.Get("search_result_index").Int(), v.Get("title").Str)
	case v.Get("encrypted_index").Exists():
		found = s.urls[v.Get("url").Str]
	}
	if !found {
		return ""
	}
	return citation
}

func titledAt(titles []string, index int64, title string) bool {
	return index >= 0 && index < int64(len(titles)) && (title == "" || titles[index] == title)
}
