package transcript

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

func isClaudeCodeLine(entry gjson.Result) bool {
	return entry.Get("type").Type == gjson.String && !rawjson.Has(rawjson.First(entry, "text", "role", "messages")) &&
		rawjson.Has(rawjson.First(entry, "sessionId", "leafUuid", "snapshot"))
}

// A claudeLog is a tree of entries, or several: the session's, and one for each sub-agent.
type claudeLog struct {
	threads []*claudeThread
	// latest has the last thread of each session and agent.
	latest  map[[2]string]*claudeThread
	entries map[string]*claudeEntry
	// titles are by session, and summaries by the entry up to which they sum up.
	titles, summaries map[string]string
}

type claudeThread struct {
	name    string
	entries []*claudeEntry
}

type claudeEntry struct {
	id     string
	parent *claudeEntry
	thread *claudeThread
	line   int
	time   events.Time
	// role is "" for what is no message. The entries of one reply, which have a block each, share reply.
	role, reply string
	content     gjson.Result
}

func newClaudeLog() *claudeLog {
	return &claudeLog{
		latest: map[[2]string]*claudeThread{}, entries: map[string]*claudeEntry{}, titles: map[string]string{}, summaries: map[string]string{},
	}
}

func (l *claudeLog) take(entry gjson.Result, line int) (err error) {
	field := func(path string) string { return strings.Clone(entry.Get(path).Str) } // or it would keep the line
	kind, session := strings.Clone(lowered(entry.Get("type"))), field("sessionId")
	e := &claudeEntry{id: field("uuid"), line: line}
	switch {
	case kind == "custom-title":
		l.titles[session] = titleOf(entry.Get("customTitle"))
	case kind == "ai-title":
		l.titles[session] = cmp.Or(l.titles[session], titleOf(entry.Get("aiTitle")))
	case kind == "summary":
		l.summaries[field("leafUuid")] = titleOf(entry.Get("summary"))
	case kind == "attachment" && entry.Get("attachment.type").Str == "queued_command": // typed while the agent worked
		e.role, e.content = events.RoleUser, entry.Get("attachment.prompt")
	case kind != events.RoleUser && kind != events.RoleAssistant, entry.Get("isApiErrorMessage").Bool():
	case e.id == "" || !entry.Get("message.content").Exists():
		return unknownShape(entry)
	default:
		e.role, e.reply, e.content = kind, field("message.id"), entry.Get("message.content")
	}
	if e.id == "" || l.entries[e.id] != nil {
		return nil
	}
	e.content = gjson.Parse(strings.Clone(e.content.Raw))
	e.time, err = timeOf(entry.Get("timestamp"))
	l.place(e, entry, session)
	return err
}

// place puts an entry after its parent. One without follows the last of its thread, unless it
// opens a new history: after a compaction, or as a sub-agent's task.
func (l *claudeLog) place(e *claudeEntry, entry gjson.Result, session string) {
	name, aside := session, entry.Get("isSidechain").Bool()
	if aside {
		name = session + "-agent-" + entry.Get("agentId").Str
	}
	key := [2]string{session, name}
	opens := entry.Get("subtype").Str == "compact_boundary" || aside && e.role == events.RoleUser && !rawjson.Has(entry.Get("parentUuid"))
	parent, last := l.entries[entry.Get("parentUuid").Str], l.latest[key]
	switch {
	case !opens && parent != nil:
		e.parent, e.thread = parent, parent.thread
	case !opens && last != nil:
		e.parent, e.thread = last.entries[len(last.entries)-1], last
	default:
		e.thread = &claudeThread{}
		l.threads = append(l.threads, e.thread)
	}
	// A fork begins with a copy of another session's entries, so the last entry names the thread.
	e.thread.name, e.thread.entries = strings.TrimSuffix(name, "-"), append(e.thread.entries, e)
	l.entries[e.id], l.latest[key] = e, e.thread
}

func (l *claudeLog) conversations() (all []conversation) {
	for _, thread := range l.threads {
		c := identified(thread.name)
		for _, e := range thread.entries {
			c.heading.Title = cmp.Or(l.titles[thread.name], l.summaries[e.id], c.heading.Title)
		}
		if c.items = claudeItems(thread.current()); len(c.items) > 0 {
			all = append(all, c)
		}
	}
	return all
}

// current returns the messages that lead to the thread's last, and so none that the user has taken
// back. Calls made side by side fork too, so a reply keeps all its blocks and their results.
func (t *claudeThread) current() (kept []*claudeEntry) {
	onBranch, replies, calls := map[*claudeEntry]bool{}, map[string]bool{}, map[string]bool{}
	messages := slices.DeleteFunc(slices.Clone(t.entries), func(e *claudeEntry) bool { return e.role == "" })
	if len(messages) == 0 {
		return nil
	}
	for e := messages[len(messages)-1]; e != nil; e = e.parent {
		onBranch[e], replies[e.reply] = true, e.reply != ""
	}
	for _, e := range messages {
		if onBranch[e] || replies[e.reply] || calls[e.content.Get("0.tool_use_id").Str] {
			kept = append(kept, e)
			for _, id := range e.content.Get("#.id").Array() {
				calls[id.Str] = true
			}
		}
	}
	return kept
}

// claudeItems joins the entries of each reply.
func claudeItems(entries []*claudeEntry) (items []Item) {
	replies := map[string]int{}
	for _, e := range entries {
		if at, begun := replies[e.reply]; begun && e.content.IsArray() {
			m := &items[at].Message
			blocks := append(rawjson.Elements(gjson.GetBytes(m.Raw, "content")), rawjson.Elements(e.content)...)
			m.Raw = anthropicRaw(e.role, rawjson.List(blocks))
			continue
		}
		if e.reply != "" && e.content.IsArray() {
			replies[e.reply] = len(items)
		}
		m := events.Message{ID: safeID(e.id), Time: e.time, Format: events.FormatAnthropic, Raw: anthropicRaw(e.role, cmp.Or(e.content.Raw, `""`))}
		items = append(items, Item{Message: m, Line: e.line})
	}
	return items
}

func anthropicRaw(role, content string) json.RawMessage {
	return json.RawMessage(`{"role":"` + role + `","content":` + content + "}")
}
