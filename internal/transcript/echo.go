package transcript

import (
	"errors"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// parseEcho reads a line of Echo's own, which may be looser than a command: a database writes
// an id as a number, and a time in its own way.
func parseEcho(v value, root gjson.Result) (conversation, error) {
	c := forRecord(root)
	c.loose = true
	heading, text, err := takeHeading(v.text)
	if err == nil && rawjson.Has(root.Get("record")) {
		err = events.CheckRecord(c.name)
	}
	if err != nil {
		return c, atLine(v.line, err)
	}
	rewound := root.Get("rewound")
	if rewound.Exists() && !rewound.IsBool() {
		return c, atLine(v.line, provider.Invalid("rewound: want true or false"))
	}
	for _, name := range []string{"record", "rewound", "time"} {
		text = rawjson.Unset(text, name)
	}
	if id := root.Get("id"); id.Type == gjson.Number {
		text = rawjson.SetText(text, "id", id.Raw)
	}
	m, err := echoMessage(formats.LowerRole(text))
	if err == nil {
		m.Time, err = timeOf(root.Get("time"))
	}
	if err != nil {
		return c, atLine(v.line, err)
	}
	c.heading, c.items = heading, []Item{{Message: m, Line: v.line, Rewound: rewound.Bool()}}
	return c, nil
}

func echoMessage(text string) (events.Message, error) {
	command, err := events.ParseCommand([]byte(text))
	if e, ok := errors.AsType[*events.Error](err); ok && e.Code == events.CodeUnknownField {
		return events.Message{}, events.Errorf(e.Code, "%s. If the file is another program's: %s", e.Message, knownShapes())
	}
	if err == nil && command.Kind() != events.CommandMessage {
		err = provider.Invalid("type %q: a transcript holds messages only", command.Type)
	}
	return command.Message, err
}
