package gateway

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

// mostExportBytes is more than any model reads.
const mostExportBytes = 4 << 20

// A toolFunc is what one of the MCP server's tools does.
type toolFunc func(context.Context, session, arguments) (json.RawMessage, error)

// arguments are those of all the tools. Each tool's schema admits its own only.
type arguments struct {
	Record    string  `json:"record"`
	ID        string  `json:"id"`
	Text      string  `json:"text"`
	Role      string  `json:"role"`
	Author    string  `json:"author"`
	Pinned    bool    `json:"pinned"`
	Query     string  `json:"query"`
	K         int     `json:"k"`
	Format    string  `json:"format"`
	Alternate bool    `json:"alternate"`
	Tools     bool    `json:"tools"`
	MaxTokens int     `json:"max_tokens"`
	Cursor    string  `json:"cursor"`
	Limit     int     `json:"limit"`
	Order     string  `json:"order"`
	User      *string `json:"user"`
	Title     *string `json:"title"`
	Memory    *bool   `json:"memory"`
}

func (a arguments) user() string {
	if a.User == nil {
		return ""
	}
	return *a.User
}

func newMCP(version string) *server.MCPServer {
	s := server.NewMCPServer("echo", version,
		server.WithInstructions(instructions), server.WithToolCapabilities(false),
		server.WithRecovery(), server.WithInputSchemaValidation(), server.WithStrictInputSchemaDefault())
	add := func(name, description string, run toolFunc, options ...mcp.ToolOption) {
		reads := []mcp.ToolOption{
			mcp.WithDescription(description), mcp.WithReadOnlyHintAnnotation(true), mcp.WithIdempotentHintAnnotation(true),
			mcp.WithDestructiveHintAnnotation(false), mcp.WithOpenWorldHintAnnotation(false),
		}
		s.AddTool(mcp.NewTool(name, append(reads, options...)...), mcp.NewTypedToolHandler(run.handle))
	}
	record := mcp.WithString("record", mcp.Required(), mcp.Description("The conversation's id: 1 to 128 of A-Z, a-z, 0-9, _ and -."))
	user := mcp.WithString("user", mcp.Required(), mcp.Description("The person, as their records name them."))
	query := mcp.WithString("query", mcp.Required(), mcp.Description("Words or a question."))
	k := mcp.WithInteger("k", mcp.Min(1), mcp.Max(100), mcp.Description("The most results; 10 by default."))
	writes := mcp.WithReadOnlyHintAnnotation(false)

	add("add_message", "Store a message in a record, which is created if need be. Returns its id and whether it is on the record's topic. "+
		"An excluded message leaves the context, but search still finds it.",
		addMessage, record, writes, mcp.WithIdempotentHintAnnotation(false),
		mcp.WithString("text", mcp.Required(), mcp.Description("What was said.")),
		mcp.WithString("role", mcp.Enum(events.RoleUser, events.RoleAssistant, events.RoleSystem), mcp.Description("Who said it; user by default.")),
		mcp.WithString("author", mcp.Description("The speaker's name.")),
		mcp.WithString("id", mcp.Description("An id for the message. Sending it again under the same id stores nothing new.")),
		mcp.WithBoolean("pinned", mcp.Description("Keep the message in every context.")))
	add("label_record", "Say whose a record is, or give it a title. It is created if need be.", labelRecord, record, writes,
		mcp.WithString("user", mcp.Description("The person that it belongs to.")),
		mcp.WithString("title", mcp.Description("A name for people.")),
		mcp.WithBoolean("memory", mcp.Description("Have get_context with a query draw on that person's other records too.")))
	add("get_context", "Get what matters of a record now: pinned messages, a summary of old ones, and the recent messages that are on its topic. "+
		"A long message may be a stub that ends in (Archived <id>); recall gives the original.",
		reading(events.ReadContext), record,
		mcp.WithString("query", mcp.Description("Also include older messages that match this text.")),
		mcp.WithInteger("max_tokens", mcp.Min(1), mcp.Description("The budget; the record's own by default.")),
		mcp.WithString("format", mcp.Enum(events.FormatEcho, events.FormatOpenAI, events.FormatResponses, events.FormatAnthropic, events.FormatGemini),
			mcp.Description("echo by default, or the request fields of a provider.")),
		mcp.WithBoolean("alternate", mcp.Description("With a provider's format: have roles alternate, for a strict chat template.")),
		mcp.WithBoolean("tools", mcp.Description("Add the definitions of echo_recall and echo_search, for a request to another model.")))
	add("search", "Search all that was ever said in a record, by words and by meaning. Returns the original messages, best first.",
		reading(events.ReadSearch), record, query, k)
	add("recall", "Get one original message, whole.", reading(events.ReadArchive), record,
		mcp.WithString("id", mcp.Required(), mcp.Description("The 32 hex digits in a stub, or a message's id.")))
	add("list_records", "List the records, with their titles, users and topics.", reading(events.ReadRecords),
		mcp.WithString("query", mcp.Description("Only those that have this in their id, title or topic.")),
		mcp.WithString("user", mcp.Description("Only this person's.")),
		mcp.WithString("order", mcp.Enum(events.OrderID, events.OrderRecent), mcp.Description("By id, which is the default, or the last updated first.")),
		mcp.WithString("cursor", mcp.Description(`The "next" of the previous page.`)),
		mcp.WithInteger("limit", mcp.Min(1), mcp.Max(1000), mcp.Description("The most records; 100 by default.")))
	add("search_user", "Search all of one person's records. Returns the original messages with their records and times, best first.",
		reading(events.ReadUserSearch), user, query, k)
	add("export_user", "Get every message of one person's records, as JSON Lines.", exportUser, user)
	add("erase_user", "Erase all of one person's records, for good. Call it only when that person has asked for it.",
		eraseUser, user, writes, mcp.WithDestructiveHintAnnotation(true))
	return s
}

func (run toolFunc) handle(ctx context.Context, _ mcp.CallToolRequest, a arguments) (*mcp.CallToolResult, error) {
	s := ctx.Value(sessionKey{}).(session)
	answer, err := run(ctx, s, a)
	if err != nil {
		failure := failureFor(s.tenant, false, err)
		return mcp.NewToolResultError(failure.Error()), nil
	}
	return mcp.NewToolResultStructured(answer, string(answer)), nil
}

func reading(verb string) toolFunc {
	return func(ctx context.Context, s session, a arguments) (json.RawMessage, error) {
		if verb == events.ReadRecords || verb == events.ReadUserSearch {
			a.Record = "_" // a subject needs one
		}
		if _, err := recordFor(s.tenant, a.Record); err != nil {
			return nil, err
		}
		return s.read(ctx, a.Record, verb, events.Query{
			Q: a.Query, K: a.K, ArchiveID: a.ID, Format: a.Format, Alternate: a.Alternate,
			Tools: a.Tools, MaxTokens: a.MaxTokens, Cursor: a.Cursor, Limit: a.Limit, Order: a.Order, User: a.user(),
		})
	}
}

func (s session) do(ctx context.Context, name string, command events.Command) (receipt, error) {
	record, err := recordFor(s.tenant, name)
	if err != nil {
		return receipt{}, err
	}
	if err := command.Validate(); err != nil {
		return receipt{}, err
	}
	payload, err := events.Marshal(command)
	if err != nil {
		return receipt{}, err
	}
	return settle(ctx, s.bus, record, payload, defaultWait)
}

// addMessage answers in a few words, since a model pays for each.
func addMessage(ctx context.Context, s session, a arguments) (json.RawMessage, error) {
	done, err := s.do(ctx, a.Record, events.Command{Message: events.Message{ID: a.ID, Role: a.Role, Author: a.Author, Text: a.Text, Pinned: a.Pinned}})
	if err != nil {
		return nil, err
	}
	added := struct {
		ID     string `json:"id,omitempty"`
		Status string `json:"status"`
		Topic  string `json:"topic,omitempty"`
	}{ID: a.ID, Status: events.StatusPending}
	for _, e := range done.Events {
		about, _ := events.DataOf[events.Verdict](e) // other data leaves the id empty
		switch {
		case e.Type == events.MessageAccepted && e.Request == done.Request:
			added.ID = about.ID
		case about.ID != added.ID:
		case e.Type == events.MessageIncluded, e.Type == events.MessageExcluded, e.Type == events.MessageDuplicate:
			added.Status, added.Topic = strings.TrimPrefix(e.Type, "message."), about.Topic
		}
	}
	return events.Marshal(added)
}

func labelRecord(ctx context.Context, s session, a arguments) (json.RawMessage, error) {
	done, err := s.do(ctx, a.Record, events.Command{Type: events.CommandConfigure, Options: &events.Options{User: a.User, Title: a.Title, Memory: a.Memory}})
	if err != nil {
		return nil, err
	}
	return events.Marshal(map[string]bool{"settled": done.Settled})
}

func exportUser(ctx context.Context, s session, a arguments) (json.RawMessage, error) {
	var lines strings.Builder
	w := transcript.NewWriter(&lines)
	err := s.read.Export(ctx, events.Query{User: a.user()}, func(record events.Record, m events.Stored) error {
		if lines.Len() > mostExportBytes {
			return events.Errorf(events.CodeLimit, "the export has more than %d MiB; get it from /v1/users/{user}/export", mostExportBytes>>20)
		}
		return w.Write(record, m)
	})
	if err != nil {
		return nil, err
	}
	return events.Marshal(map[string]string{"transcript": lines.String()})
}

func eraseUser(ctx context.Context, s session, a arguments) (json.RawMessage, error) {
	return s.admin(ctx, events.AdminEraseUser, events.Admin{Tenant: s.tenant, User: a.user()})
}
