package lookup

import (
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/pkg/events"
)

// mostSources is more marks than a result of Search has room for, even where its quotes imitate them.
const mostSources = 512

// sourceMark ends each line of a search's result.
func sourceMark(id string) string { return "(Message " + id + ")" }

var sourceMarks = regexp.MustCompile(`\(Message ([\w-]+)\)`)

// Sources returns the archive ids or message ids of what the result of a call repeats, if
// that is a call of one of the Definitions. An application adds such a result as its own
// message, in any format, so nothing else tells where its text is from.
func Sources(call events.ToolCall, result string) (ids []string) {
	switch call.Name {
	case events.ToolRecall:
		return []string{bareID(gjson.Get(provider.ArgumentObject(call.Arguments), "archive_id").String())}
	case events.ToolSearch:
		for _, mark := range sourceMarks.FindAllStringSubmatch(result, mostSources) {
			ids = append(ids, mark[1])
		}
	}
	return ids
}
