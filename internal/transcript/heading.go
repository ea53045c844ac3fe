package transcript

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// A Heading is what a file says of a record. A field is "" if it says nothing.
type Heading struct{ User, Title string }

// takeHeading returns a line's heading, and the line without it.
func takeHeading(line string) (h Heading, rest string, _ error) {
	for name, into := range map[string]*string{"user": &h.User, "title": &h.Title} {
		switch field := gjson.Get(line, name); field.Type {
		case gjson.String:
			*into = strings.Clone(field.Str)
		case gjson.Number: // as a database's export has an id
			*into = strings.Clone(field.Raw)
		case gjson.Null:
		default:
			return h, line, provider.Invalid("%s: want a string", name)
		}
		line = rawjson.Unset(line, name)
	}
	return h, line, events.Options{User: &h.User, Title: &h.Title}.Validate()
}

// titleOf cuts another program's title to Echo's limit.
func titleOf(field gjson.Result) string {
	return strings.Clone(tokenizer.ClipBytes(strings.TrimSpace(field.Str), events.MaxLabelBytes))
}

// head returns a record's heading with what a line adds to it. Two people's messages must not meet
// in one record, where each would be remembered of the other.
func (r *Reader) head(record string, added Heading) (Heading, error) {
	h := r.headings[record]
	if h.User != "" && added.User != "" && h.User != added.User {
		return h, provider.Invalid("record %s has the user %.60q, and here %.60q; give each their own record", record, h.User, added.User)
	}
	if added != (Heading{}) {
		h = Heading{User: cmp.Or(added.User, h.User), Title: cmp.Or(added.Title, h.Title)}
		r.headings[record] = h
	}
	return h, nil
}
