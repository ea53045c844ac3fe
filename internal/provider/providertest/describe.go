package providertest

import (
	"fmt"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// Describe puts what was derived of each message on one line.
func Describe(messages ...events.Message) string {
	var lines []string
	for _, m := range messages {
		line := m.Role + ":" + m.Text
		for _, c := range m.ToolCalls {
			line += fmt.Sprintf(" call(%s %s %s)", c.ID, c.Name, c.Arguments)
		}
		if m.Role == events.RoleTool {
			line += fmt.Sprintf(" for(%s %s)", m.ToolCallID, m.Name)
		}
		if m.IsError {
			line += " failed"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, " | ")
}
