package digest

import (
	"testing"

	"github.com/echo/echo/pkg/events"
)

func TestCallsThatDifferInALongNumberHaveTwoDigests(t *testing.T) {
	digest := func(arguments string) string {
		return Call(events.ToolCall{Name: "refund", Arguments: []byte(arguments)})
	}
	one := digest(`{"order":1234567890123456789,"code":"echo_secret_00000001"}`)
	if digest(`{"order":1234567890123456788,"code":"echo_secret_00000001"}`) == one {
		t.Error("two orders share a digest")
	}
	if digest(`{"code": "echo_secret_00000002", "order": 1234567890123456789}`) != one {
		t.Error("one call has two digests")
	}
}
