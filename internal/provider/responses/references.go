package responses

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// OpenAI knows an item by its id, and ties a reply's reasoning to the items behind
// it. It refuses reasoning without the next item, and an item without its reasoning.
// An item that has no id is tied to nothing.
//
// An application may send a reply's items one by one. Each is then a message of its
// own, which may leave the context or become a stub without the others.

// A source is what is known of the message that entries come from.
type source struct {
	// n is its position in the record, or 0 if it has none.
	n    int
	role string
	// own says that its Raw is rendered, and listed that this holds a whole reply.
	own, listed bool
}

// follows reports whether nothing stood between two messages in the record.
func (s source) follows(before source) bool { return s.n == before.n+1 || s.n == 0 && before.n == 0 }

// gatherReplies puts calls that came one by one side by side again. A context has
// each directly before its result.
func gatherReplies(entries []entry, sources []source) []entry {
	var out []entry
	results := 0 // at the end of out
	for _, e := range entries {
		s, at := sources[e.from], len(out)-results
		if s.role == events.RoleTool {
			out = append(out, e)
			results++
			continue
		}
		inReply := results > 0 && at > 0 && s.own && s.role == events.RoleAssistant && s.n > 0 &&
			(out[at-1].from == e.from || s.follows(sources[out[at-1].from]))
		if inReply {
			out = slices.Insert(out, at, e)
			continue
		}
		out = append(out, e)
		results = 0
	}
	return out
}

// untieFromLostReasoning leaves out reasoning that has lost its next item, and unties
// each item that may have lost its reasoning.
func untieFromLostReasoning(entries []entry, sources []source, stateless bool) []string {
	var items []string
	used := map[string]bool{}
	intact := false // nothing is missing before this entry, since its reply began
	for i, e := range entries {
		s, item := sources[e.from], e.item
		if s.role != events.RoleAssistant || !s.own {
			items = append(items, item)
			continue
		}
		if i == 0 || entries[i-1].from != e.from {
			intact = s.listed || startsIntact(entries, sources, i, intact)
		}
		id := gjson.Get(item, "id").Str
		switch {
		case rawjson.Type(item) == typeReasoning:
			readable := !stateless || IsReadable(gjson.Parse(item))
			intact = readable && id != "" && !used[id] && hasNextItem(entries, sources, i, used)
			if !intact {
				item = ""
			}
		case used[id] && !isCall(gjson.Parse(item)) && typeOf(gjson.Parse(item)) != typeMessage:
			item = ""
		case !intact || used[id]:
			item = WithoutID(item)
		}
		if item == "" {
			continue
		}
		used[id] = id != ""
		items = append(items, item)
	}
	return items
}

// startsIntact reports whether a lone item has all before it that its reply had.
func startsIntact(entries []entry, sources []source, i int, intactBefore bool) bool {
	s := sources[entries[i].from]
	if i == 0 {
		return s.n == 1
	}
	// Results stand in the order of their calls, so any of them may be the latest.
	for back, e := range slices.Backward(entries[:i]) {
		before := sources[e.from]
		if before.role == events.RoleAssistant {
			return back == i-1 && s.follows(before) && before.own && intactBefore
		}
		if s.follows(before) {
			return true
		}
	}
	return false
}

// hasNextItem reports whether the reasoning at i is followed by what it led to.
func hasNextItem(entries []entry, sources []source, i int, used map[string]bool) bool {
	for ; i+1 < len(entries); i++ {
		e, next := entries[i], entries[i+1]
		s := sources[next.from]
		sameReply := next.from == e.from || s.own && s.role == events.RoleAssistant && s.follows(sources[e.from])
		if !sameReply || used[gjson.Get(next.item, "id").Str] {
			return false
		}
		if rawjson.Type(next.item) != typeReasoning {
			return true
		}
	}
	return false
}

// isIDOf reports whether an item's id has the prefix that its type needs.
func isIDOf(prefix, item string) bool { return strings.HasPrefix(gjson.Get(item, "id").Str, prefix) }

// WithoutID returns an item of the model's that is tied to no reasoning, or "" if
// the item cannot do without its id.
func WithoutID(item string) string {
	v := gjson.Parse(item)
	switch {
	case typeOf(v) == typeMessage:
		// Only a message with an id may have parts of output.
		return rawjson.SetText(messageItem(events.RoleAssistant, contentText(v.Get("content"))), "phase", v.Get("phase").Str)
	case isServerCall(v):
		return ""
	case isCall(v) && !needsID(v):
		return rawjson.Unset(item, "id")
	}
	return item
}

// StaysTied reports whether an item can lose neither its id nor its place, so that the
// reasoning which led to it must be sent too.
func StaysTied(item string) bool {
	v := gjson.Parse(item)
	return isCall(v) && needsID(v)
}

func needsID(call gjson.Result) bool {
	return !isPlainCall(call) && !slices.Contains([]string{"shell_call", "apply_patch_call", "tool_search_call"}, typeOf(call))
}

// dropBrokenReferences keeps a request for approval and its answer together, and a
// program and its output. One whose answer is yet to come may stand alone.
func dropBrokenReferences(items []string) []string {
	return slices.DeleteFunc(MendReferences(items), func(item string) bool { return item == "" })
}

// MendReferences returns each item in its place, and "" for one that must go because
// the item that it belongs with is gone.
func MendReferences(items []string) []string {
	lastUser := -1
	answered := map[string]bool{}
	for i, item := range items {
		v := gjson.Parse(item)
		switch typeOf(v) {
		case "mcp_approval_response", "program_output":
			answered[rawjson.First(v, "approval_request_id", "call_id").Str] = true
		case typeMessage:
			if RoleOf(v) == events.RoleUser {
				lastUser = i
			}
		}
	}
	out := make([]string, len(items))
	asked := map[string]bool{}
	isLost := func(id gjson.Result) bool { return id.Exists() && !asked[id.Str] }
	for i, item := range items {
		v := gjson.Parse(item)
		switch typeOf(v) {
		case "mcp_approval_request", "program":
			id := rawjson.First(v, "call_id", "id").Str
			asked[id] = answered[id] || i > lastUser
			if !asked[id] {
				continue
			}
		case "mcp_approval_response", "program_output":
			if !asked[rawjson.First(v, "approval_request_id", "call_id").Str] {
				continue
			}
		}
		if isLost(v.Get("approval_request_id")) {
			item = rawjson.Unset(item, "approval_request_id")
		}
		if isLost(v.Get("caller.caller_id")) {
			item = rawjson.Unset(item, "caller")
		}
		out[i] = item
	}
	return out
}
