package transcript

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/pkg/events"
)

// A conversation is what a file gives at once: a whole one, or the next message of one.
type conversation struct {
	// name is the conversation's own, if it has one. It is firm if it names a record, and
	// not merely one of the file's conversations.
	name    string
	firm    bool
	heading Heading
	// loose marks single messages, which share their record with others.
	loose bool
	items []Item
	// fault says why it cannot be read.
	fault error
}

// forRecord returns a conversation that a field "record" may name.
func forRecord(root gjson.Result) conversation {
	name := root.Get("record").String()
	return conversation{name: name, firm: name != ""}
}

// identified returns a conversation with another program's id. One as long as a UUID is taken
// to be unique; a shorter one may be another's in the next file.
func identified(id string) conversation { return conversation{name: id, firm: len(id) >= 32} }

func (c *conversation) add(v value, at gjson.Result, messages ...events.Message) {
	for _, m := range messages {
		c.items = append(c.items, Item{Message: m, Line: v.lineAt(at.Index)})
	}
}

// admit gives a conversation's messages their record and ids, and checks them.
func (r *Reader) admit(record string, c conversation) ([]Item, error) {
	if c.fault != nil {
		return nil, c.fault
	}
	var items []Item
	for _, item := range c.items {
		heading, err := r.head(record, c.heading)
		if err != nil {
			return nil, atLine(item.Line, err)
		}
		pieces, err := r.expand(record, item.Message)
		if err != nil {
			return nil, atLine(item.Line, err)
		}
		item.Record, item.Firm, item.Heading = record, c.firm, heading
		for _, piece := range pieces {
			item.Message = piece
			items = append(items, item)
		}
	}
	if len(items) > 0 {
		items[len(items)-1].Last = !c.loose
	}
	return items, nil
}

func (r *Reader) recordOf(c conversation) string {
	c.name = strings.Clone(c.name) // the id is kept, and would keep the whole conversation with it
	switch {
	case !c.loose:
		return r.newRecord(cmp.Or(c.name, r.options.Record))
	case c.name != "":
		r.named[c.name] = max(r.named[c.name], 1)
		return c.name
	case r.loose == "":
		r.loose = safeID(r.options.Record)
		r.named[r.loose] = max(r.named[r.loose], 1)
	}
	return r.loose
}

// newRecord returns a valid id that no earlier conversation of the file has.
func (r *Reader) newRecord(name string) string {
	base := safeID(name)
	record := base
	for r.named[record] > 0 {
		r.named[base]++
		record = safeID(fmt.Sprintf("%s-%d", base, r.named[base]))
	}
	r.named[record] = 1
	return record
}

// expand makes up a missing id from the message and all before it in its
// record. So a repeated line has a new id, and a file that has grown keeps its
// old ones.
func (r *Reader) expand(record string, m events.Message) ([]events.Message, error) {
	if m.Format != "" && len(m.Raw) > 0 {
		m.Raw = []byte(formats.LowerRole(gjson.GetBytes(m.Raw, "@ugly").Raw))
	}
	data, err := canonical(m)
	if err != nil {
		return nil, provider.Invalid("%v", err)
	}
	before := r.history[record]
	sum := sha256.Sum256(append(before[:], data...))
	r.history[record] = sum
	m.ID = cmp.Or(m.ID, "m"+hex.EncodeToString(sum[:10]))
	pieces, err := formats.Expand(m)
	if err != nil {
		return nil, err
	}
	for i := range pieces {
		if data, err = encodeMessage(&pieces[i]); err != nil {
			return nil, provider.Invalid("%v", err)
		}
		if _, err := events.ParseCommand(data); err != nil {
			return nil, err
		}
	}
	return pieces, nil
}

// canonical encodes m whatever the order of keys and the escapes in its file.
func canonical(m events.Message) ([]byte, error) {
	data, err := events.Marshal(m)
	if err != nil || len(m.Raw)+len(m.Metadata)+len(m.ToolCalls) == 0 {
		return data, err
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, err
	}
	return events.Marshal(tree)
}

// encodeMessage returns m as a command. If that is too large with both Raw and
// what was derived from it, m loses the latter, which Expand brings back.
func encodeMessage(m *events.Message) ([]byte, error) {
	data, err := events.Marshal(m)
	if err != nil || len(data) <= events.MaxCommandBytes || m.Format == "" {
		return data, err
	}
	*m = formats.Bare(*m)
	return events.Marshal(m)
}

// safeID makes another program's id a valid one. It leaves an empty one empty.
func safeID(id string) string {
	if id == "" {
		return ""
	}
	return provider.SafeID(id, formats.MaxIDBytes)
}
