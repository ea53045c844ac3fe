package transcript

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

func isCodexLine(entry gjson.Result) bool {
	return entry.Get("payload").IsObject() &&
		slices.Contains([]string{"session_meta", "turn_context", "response_item", "event_msg", "compacted"}, entry.Get("type").Str)
}

// A codexLog has the items that Codex sent to the Responses API, among the events that it showed.
type codexLog struct {
	histories []*codexHistory
}

type codexHistory struct {
	session string
	// instructions is the system prompt, unless an item has it.
	instructions []Item
	items        []Item
	// shown marks the lines of texts that come from events. They count only where no item has a text.
	shown   map[int]bool
	hasText bool
}

func (l *codexLog) begin(session string) *codexHistory {
	l.histories = append(l.histories, &codexHistory{session: strings.Clone(session), shown: map[int]bool{}})
	return l.histories[len(l.histories)-1]
}

func (l *codexLog) take(entry gjson.Result, line int) error {
	at, err := timeOf(entry.Get("timestamp"))
	if err != nil {
		return err
	}
	itemOf := func(m events.Message) Item {
		m.Time = at
		return Item{Message: m, Line: line}
	}
	kind, payload := entry.Get("type").Str, entry.Get("payload")
	if len(l.histories) == 0 {
		l.begin("")
	}
	h := l.histories[len(l.histories)-1]
	switch event := payload.Get("type").Str; {
	case kind == "session_meta" && (h.session == "" || len(h.items) > 0): // else it is that of a fork's source
		h = l.begin(payload.Get("id").Str)
		if text := rawjson.First(payload, "base_instructions.text", "instructions"); !provider.Blank(text.Str) {
			h.instructions = []Item{itemOf(responsesText(events.RoleSystem, text))}
		}
	case kind == "response_item" && !entry.Get("metadata.compaction_output").Bool():
		h.add(payload, itemOf)
	case kind == "compacted":
		next := l.begin(h.session)
		next.instructions = h.instructions
		for _, item := range payload.Get("replacement_history").Array() {
			next.add(item, itemOf)
		}
		if summary := payload.Get("message"); len(next.items) == 0 && !provider.Blank(summary.Str) {
			next.items = append(next.items, itemOf(responsesText(events.RoleUser, summary)))
		}
	case kind != "event_msg":
	case event == "thread_rolled_back":
		h.rollBack(int(payload.Get("num_turns").Int()))
	case (event == "user_message" || event == "agent_message") && !provider.Blank(payload.Get("message").Str):
		role := map[string]string{"user_message": events.RoleUser, "agent_message": events.RoleAssistant}[event]
		h.items, h.shown[line] = append(h.items, itemOf(responsesText(role, payload.Get("message")))), true
	}
	return nil
}

func (h *codexHistory) add(item gjson.Result, itemOf func(events.Message) Item) {
	switch item.Get("type").Str {
	case "additional_tools", "ghost_snapshot", "other":
		return
	case "message":
		h.hasText = true
	}
	if len(h.instructions) > 0 && gjson.GetBytes(h.instructions[0].Message.Raw, "content").Str == item.Get("content.0.text").Str {
		h.instructions = nil
	}
	h.items = append(h.items, itemOf(responsesMessage(rawjson.Tidy(item.Raw, "internal_chat_message_metadata_passthrough"))))
}

// sent returns the items without the events that repeat them.
func (h *codexHistory) sent() []Item {
	return slices.DeleteFunc(h.items, func(item Item) bool { return h.hasText && h.shown[item.Line] })
}

// rollBack drops the last so many turns. What Codex says in the user's role, within tags, begins none.
func (h *codexHistory) rollBack(turns int) {
	h.items = h.sent()
	for at := len(h.items) - 1; at >= 0 && turns > 0; at-- {
		item := gjson.ParseBytes(h.items[at].Message.Raw)
		if item.Get("role").Str == events.RoleUser && !strings.HasPrefix(item.Get("content|@reverse|0.text").Str, "<") {
			h.items, turns = h.items[:at], turns-1
		}
	}
}

func (l *codexLog) conversations() (all []conversation) {
	for _, h := range l.histories {
		if items := h.sent(); len(items) > 0 {
			c := identified(h.session)
			c.items = slices.Concat(h.instructions, joinReplies(items))
			all = append(all, c)
		}
	}
	return all
}
