package check

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/echo/echo/pkg/events"
)

// The promises of the proxy.
const (
	NothingNew Promise = "nothing new upstream"
	NoOutage   Promise = "never the outage"
)

// A Chat is what was seen of one conversation through the proxy.
type Chat struct {
	Name      string
	Exchanges []Exchange
	// History is what the client had at the end, and Stored what its record had then.
	History []events.Message
	Stored  []events.Stored
}

// An Exchange is one request to the proxy.
type Exchange struct {
	// Own are the markers in the client's request, and Upstream those in all that the
	// provider got for it.
	Own, Upstream []string
	// Reply is the provider's, and Got what the client made of its answer, or its error.
	Reply, Got string
	// Invalid is why a provider would have refused a body, if it would.
	Invalid string
	// Compacted says that a body had a stub or a summary, and Recalled that the model opened a stub.
	Compacted, Recalled bool
}

// Marker returns a word for one message alone. It has the look of a code, which stubs and
// summaries keep, and no part of it is another marker.
func Marker(n uint64) string { return fmt.Sprintf("ZK%dQ", n) }

var marker = regexp.MustCompile(`(?i)ZK\d+Q`)

// Markers returns those in a text, each once.
func Markers(text string) []string {
	found := marker.FindAllString(text, -1)
	slices.Sort(found)
	return slices.Compact(found)
}

// Proxied returns the promises that a chat breaks.
func Proxied(chat Chat) (found []Violation) {
	fail := func(p Promise, format string, args ...any) {
		found = append(found, Violation{p, chat.Name, fmt.Sprintf(format, args...)})
	}
	for i, x := range chat.Exchanges {
		if x.Got != x.Reply {
			fail(NoOutage, "request %d got %.400s; want %.400s", i+1, x.Got, x.Reply)
		}
		if x.Invalid != "" {
			fail(NoOutage, "request %d would be refused: %s", i+1, x.Invalid)
		}
		foreign := slices.DeleteFunc(slices.Clone(x.Upstream), func(word string) bool { return slices.Contains(x.Own, word) })
		if len(foreign) > 0 {
			fail(NothingNew, "request %d went upstream with %v, which it did not have", i+1, foreign)
		}
	}
	if difference := chat.Unrecorded(); difference != "" {
		fail(NothingLost, "the record is not the client's history: %s", difference)
	}
	return found
}

// Unrecorded says where the record's conversation first departs from the client's, or "".
func (c Chat) Unrecorded() string {
	var got, want []string
	for _, m := range c.Stored {
		if m.Status != events.StatusRewound {
			got = append(got, Gist(m.Message))
		}
	}
	for _, m := range c.History {
		want = append(want, Gist(m))
	}
	return differ(got, want)
}

// Gist returns what a client and a record must agree on of a message.
func Gist(m events.Message) string {
	gist := fmt.Sprintf("%s %s %q", m.Role, m.ToolCallID, m.Text)
	for _, call := range m.ToolCalls {
		gist += fmt.Sprintf(" %s %s%s", call.ID, call.Name, call.Arguments)
	}
	return gist
}
