package transcript

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

const (
	// titleLines may stand above a table's header.
	titleLines  = 20
	mostColumns = 1000
)

// columnNames has the headers of each field, the likeliest first.
var columnNames = map[string][]string{
	"text":         {"text", "content", "message", "message_text", "body", "utterance"},
	"role":         {"role"},
	"author":       {"author", "sender", "speaker", "from"},
	"time":         {"time", "timestamp", "created_at", "sent_at", "datetime"},
	"date":         {"date"},
	"id":           {"message_id", "id"},
	"record":       {"record"},
	"conversation": {"conversation_id", "conversation", "thread_id", "thread", "session_id", "session", "chat_id", "dialogue_id"},
	"user":         {"user", "user_id"},
	"title":        {"title"},
}

var tableRoles = map[string]string{
	"user": events.RoleUser, "human": events.RoleUser, "customer": events.RoleUser,
	"assistant": events.RoleAssistant, "ai": events.RoleAssistant, "bot": events.RoleAssistant, "agent": events.RoleAssistant,
	"gpt": events.RoleAssistant, "model": events.RoleAssistant,
	"system": events.RoleSystem, "developer": events.RoleSystem, "tool": events.RoleTool,
}

// A table has a message in each row.
type table struct {
	rows   *csv.Reader
	source *rowSource
	header []string
	// columns has the place of each field that the table has.
	columns map[string]int
	// line is the header's.
	line int
}

// beginTable finds the header, which may have a title above it.
func (r *Reader) beginTable() error {
	for range titleLines {
		line, err := r.scan.textLine()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil || r.takeHeader(line, 1) {
			return err
		}
	}
	return atLine(1, unknown("a table whose header has no column "+strings.Join(columnNames["text"], " or ")+orText))
}

// takeHeader goes on with the file as a table, if the line names a column of texts and so many known ones in all.
func (r *Reader) takeHeader(line string, least int) bool {
	for _, separator := range ",;\t|" {
		header, err := newRows(strings.NewReader(line), separator).Read()
		columns := columnsOf(header)
		if _, hasText := columns["text"]; err != nil || !hasText || len(columns) < least {
			continue
		}
		end, _ := r.scan.in.Peek(2) // fewer at the end of the file
		source := &rowSource{in: r.scan.in, bareCR: len(end) == 2 && end[0] == '\r' && end[1] != '\n'}
		t := &table{rows: newRows(source, separator), source: source, header: header, columns: columns, line: r.scan.line}
		r.parse = t.parseRow
		return true
	}
	return false
}

func newRows(in io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(in)
	rows.Comma, rows.FieldsPerRecord, rows.TrimLeadingSpace = separator, -1, separator != '\t'
	return rows
}

func columnsOf(header []string) map[string]int {
	plain := func(name string) string {
		return strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(strings.Join(strings.Fields(name), "")))
	}
	columns := map[string]int{}
	for field, names := range columnNames {
		for _, name := range slices.Backward(names) {
			if at := slices.IndexFunc(header, func(cell string) bool { return plain(cell) == plain(name) }); at >= 0 {
				columns[field] = at
			}
		}
	}
	return columns
}

// A rowSource bounds a row, which after a stray quote would be the rest of the file.
type rowSource struct {
	in io.Reader
	// bareCR says that lines end so, which encoding/csv does not know.
	bareCR bool
	inRow  int
}

func (s *rowSource) Read(into []byte) (int, error) {
	if s.inRow > 2*events.MaxCommandBytes {
		return 0, events.Errorf(events.CodeLimit, "the next row has over 1 MiB; a quote may be left open")
	}
	n, err := s.in.Read(into)
	for i, c := range into[:n] {
		if c == '\r' && s.bareCR {
			into[i] = '\n'
		}
	}
	s.inRow += n
	return n, err
}

func (t *table) parseRow() ([]conversation, error) {
	t.source.inRow = 0
	row, err := t.rows.Read()
	if broken, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, atLine(t.line+broken.StartLine-1, provider.Invalid(`%v; put the cell in quotes, and double each " in it`, broken.Err))
	}
	if errors.Is(err, io.EOF) {
		return nil, err
	} else if err != nil {
		return nil, atLine(t.line, err)
	}
	line, _ := t.rows.FieldPos(0)
	line += t.line - 1
	c, err := t.conversationOf(row, line)
	if err != nil {
		return nil, atLine(line, err)
	}
	return []conversation{c}, nil
}

func (t *table) conversationOf(row []string, line int) (conversation, error) {
	cell := func(field string) string {
		if at, has := t.columns[field]; has && at < len(row) {
			return strings.TrimSpace(row[at])
		}
		return ""
	}
	c := identified(safeID(cell("conversation")))
	c.loose, c.heading = true, Heading{User: cell("user"), Title: cell("title")}
	switch {
	case !utf8.ValidString(strings.Join(row, " ")):
		return c, provider.Invalid(notUnicode)
	case len(row) > len(t.header) && !provider.Blank(strings.Join(row[len(t.header):], "")):
		return c, provider.Invalid("the row has %d cells and the header %d; put a text that has %q in quotes", len(row), len(t.header), t.rows.Comma)
	case cell("text") == "" || slices.Equal(row, t.header):
		return c, nil
	case cell("record") != "":
		c.name, c.firm = cell("record"), true
		if err := events.CheckRecord(c.name); err != nil {
			return c, err
		}
	}
	m := events.Message{ID: safeID(cell("id")), Text: cell("text"), Author: cell("author"), Metadata: t.otherCells(row)}
	if role := tableRoles[strings.ToLower(m.Author)]; role != "" && cell("role") == "" {
		m.Role, m.Author = role, ""
	} else if m.Role = tableRoles[strings.ToLower(cmp.Or(cell("role"), events.RoleUser))]; m.Role == "" {
		return c, provider.Invalid("role %.40q: want user, assistant, system or tool", cell("role"))
	}
	var err error
	if m.Time, err = timeOf(gjson.Parse(rawjson.Quote(cell("time")))); m.Time.IsZero() && cell("date") != "" {
		m.Time, err = timeOf(gjson.Parse(rawjson.Quote(cell("date") + " " + cell("time"))))
	}
	c.items = []Item{{Message: m, Line: line}}
	return c, cmp.Or(err, events.Options{User: &c.heading.User, Title: &c.heading.Title}.Validate())
}

// otherCells returns those that are no field of a message, as an object. It is nil if all are empty.
func (t *table) otherCells(row []string) []byte {
	others := map[string]string{}
	for at, name := range t.header[:min(len(t.header), len(row))] {
		if !t.isKnown(at) && !provider.Blank(name) && !provider.Blank(row[at]) {
			others[strings.TrimSpace(name)] = strings.TrimSpace(row[at])
		}
	}
	if len(others) == 0 {
		return nil
	}
	object, _ := events.Marshal(others) // strings always encode
	return object
}

func (t *table) isKnown(column int) bool {
	for _, at := range t.columns {
		if at == column {
			return true
		}
	}
	return false
}
