package history

import (
	"errors"
	"fmt"
	"slices"

	"github.com/echo/echo/internal/provider/responses"
	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// Read cuts a body into pieces. After an error the request must go upstream as it is:
// Echo cannot read it, cannot see its history, or could not follow its reply. No error
// quotes a message.
func Read(format, body string) (*Request, error) {
	d, err := dialectOf(format)
	if err != nil {
		return nil, err
	}
	r := &Request{Format: format, dialect: d}
	if err := r.read(body); err != nil {
		return nil, fmt.Errorf("read the %s request: %w", format, err)
	}
	return r, nil
}

func (r *Request) read(text string) error {
	d := r.dialect
	body, err := outline.Parse(text)
	if err != nil {
		return err
	}
	if err := d.checkBody(body); err != nil {
		return err
	}
	r.body, r.list = body, body.Get(d.listKey)
	if err := r.cut(r.items()); err != nil {
		return err
	}
	for _, key := range d.setupKeys {
		field := body.Get(key)
		if field.Has() {
			r.Setup = append(r.Setup, field.Raw())
		}
	}
	r.Setup = append(r.Setup, outline.Raws(r.leading)...)
	if d != geminiDialect {
		r.Model = body.Get("model").Str()
	}
	r.User = d.user(body)
	tools, taken := d.functions(r)
	r.tools, r.CanRecall = tools, tools.IsArray() && !taken
	return nil
}

func (d *dialect) checkBody(body outline.Value) error {
	if !body.IsObject() {
		return errors.New("it is no JSON object")
	}
	// Parsers differ in which of two equal keys they take.
	seen := map[string]bool{}
	for field := range body.Children {
		key := field.Key()
		if seen[key] {
			return fmt.Errorf("it has %.40q twice", key)
		}
		seen[key] = true
		isSet := field.Has() && field.Raw() != "false" && field.Raw() != `""`
		if isSet && slices.Contains(d.unseenKeys, key) {
			return fmt.Errorf("%s keeps its history or its reply from Echo", key)
		}
	}
	replies := d.replies(body)
	if replies.Has() && !slices.Contains([]string{"0", "1", "1.0", `"1"`}, replies.Raw()) {
		return errors.New("it asks for several replies")
	}
	return nil
}

func (r *Request) items() []outline.Value {
	switch {
	case r.list.IsString() && r.dialect == responsesDialect:
		return []outline.Value{outline.Of(r.dialect.message(events.RoleUser, r.list.Raw()))}
	case r.list.IsArray() || r.dialect == geminiDialect:
		return r.list.List()
	}
	return nil
}

// cut makes pieces of the items.
func (r *Request) cut(items []outline.Value) error {
	if len(items) == 0 {
		return errors.New("it has no conversation")
	}
	d := r.dialect
	roles := make([]string, len(items))
	for i, item := range items {
		roles[i] = d.roleOf(item)
		if !item.IsObject() || roles[i] == "" {
			return fmt.Errorf("%s[%d] is no message that Echo can follow", d.listKey, i)
		}
	}
	start := 0
	for start < len(items) && (roles[start] == events.RoleSystem || holdsOnlyCompaction(items[start])) {
		start++
	}
	r.leading = items[:start]
	r.Pieces = make([]Piece, 0, len(items)-start)
	for start < len(items) {
		role, end := roles[start], start+1
		inRun := d.repliesAreRuns && role == events.RoleAssistant
		for inRun && end < len(items) && (roles[end] == role || isCompaction(items[end])) {
			end++
		}
		covered := items[start:end]
		if d.resultsAreBlocks && role == events.RoleUser {
			r.Pieces = d.appendShares(r.Pieces, covered)
		} else {
			r.Pieces = append(r.Pieces, Piece{Role: role, Raw: d.rawOf(covered), items: covered})
		}
		start = end
	}
	return nil
}

// rawOf returns one message for the items of a piece.
func (d *dialect) rawOf(items []outline.Value) string {
	switch {
	case len(items) == 1:
		return items[0].Raw()
	case d == geminiDialect:
		return joinChunks(items)
	}
	return responses.Wrap(outline.Raws(items))
}

// appendShares makes a piece of each result in a user's message, and of each run of
// other blocks. Items has that one message.
func (d *dialect) appendShares(pieces []Piece, items []outline.Value) []Piece {
	blocks := items[0].Get(d.blocksKey).List()
	if !slices.ContainsFunc(blocks, isResult) {
		return append(pieces, Piece{Role: events.RoleUser, Raw: items[0].Raw(), items: items})
	}
	if len(blocks) == 1 {
		return append(pieces, Piece{Role: events.RoleTool, Raw: items[0].Raw(), items: items})
	}
	for len(blocks) > 0 {
		role, size := events.RoleUser, slices.IndexFunc(blocks, isResult)
		switch size {
		case 0:
			role, size = events.RoleTool, 1
		case -1:
			size = len(blocks)
		}
		share := blocks[:size]
		raw := d.message(role, rawjson.List(outline.Raws(share)))
		pieces = append(pieces, Piece{Role: role, Raw: raw, items: items, share: share})
		blocks = blocks[size:]
	}
	return pieces
}
