package transcript

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// Writer writes Echo's JSON Lines, which a [Reader] reads back whole.
type Writer struct {
	out io.Writer
	// record and n are those of the message before.
	record string
	n      int
}

// NewWriter returns a writer that makes one call to w for each line.
func NewWriter(w io.Writer) *Writer { return &Writer{out: w} }

// Write writes a message as it was sent, with its record's user and title. It leaves out
// the request for a reply, so that an import runs no agent, and writes nothing for a
// message that was removed. One that was rewound is marked so.
func (w *Writer) Write(record events.Record, s events.Stored) error {
	m := s.Message
	// Once the piece before it is removed, it continues no other message.
	m.Continues = m.Continues && record.Record == w.record && s.N == w.n+1
	w.record, w.n = record.Record, s.N
	if m.Text == "" && m.Format == "" && len(m.ToolCalls) == 0 && m.Role != events.RoleTool {
		return nil
	}
	m.ID, m.Author, m.Pinned = cmp.Or(s.ID, m.ID), cmp.Or(s.Author, m.Author), s.Pinned || m.Pinned
	m.Reply, m.ToolContext = false, nil
	standing := ""
	if record.User != "" {
		standing += `"user":` + rawjson.Quote(record.User) + ","
	}
	if record.Title != "" {
		standing += `"title":` + rawjson.Quote(record.Title) + ","
	}
	if s.Status == events.StatusRewound {
		standing += `"rewound":true,`
	}
	data, err := encodeMessage(&m)
	if err == nil {
		_, err = fmt.Fprintf(w.out, "{\"record\":%s,%s%s\n", rawjson.Quote(record.Record), standing, data[1:])
	}
	if err != nil {
		return fmt.Errorf("write message %s of %s: %w", m.ID, record.Record, err)
	}
	return nil
}

// Same says whether s is m as Echo stores it. Echo adds a role and a time where
// they are missing, and a pin can have changed since.
func Same(m events.Message, s events.Stored) bool {
	pieces, err := formats.Expand(m)
	if err != nil || len(pieces) != 1 {
		return false
	}
	m, stored := pieces[0], s.Message
	stored.ID, stored.Author, stored.Pinned = s.ID, s.Author, m.Pinned
	m.Role, m.Reply, m.ToolContext = cmp.Or(m.Role, events.RoleUser), false, nil
	if m.Time.IsZero() || m.Time.Equal(stored.Time.Time) {
		m.Time = stored.Time
	}
	sent, sentErr := canonical(m)
	kept, keptErr := canonical(stored)
	return sentErr == nil && keptErr == nil && bytes.Equal(sent, kept)
}
