package bill_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/echo/echo/internal/bill"
	"github.com/echo/echo/pkg/events"
)

var prices = bill.Prices{Cache: events.Cache{Read: 0.25, Write: 2, Lifetime: "5m"}, Minimum: 100}

// sized returns a message that starts with the text and has so many tokens.
func sized(text string, tokens int) events.Message {
	return events.Message{Role: events.RoleUser, Text: text + strings.Repeat(" ", 4*(tokens-4)-len(text))}
}

func says(text string) []events.Message {
	return []events.Message{{Role: events.RoleAssistant, Text: text}}
}

func calls(arguments string) []events.Message {
	return []events.Message{{Role: events.RoleAssistant, ToolCalls: []events.ToolCall{{Name: "book", Arguments: []byte(arguments)}}}}
}

func TestTheCacheHasPrefixesThatAreLongAndRecentEnough(t *testing.T) {
	a, b, c, small := sized("a", 100), sized("b", 200), sized("c", 400), sized("s", 40)
	type request struct {
		minute  time.Duration
		context []events.Message
		cost    float64
	}
	of := func(messages ...events.Message) []events.Message { return messages }
	for name, requests := range map[string][]request{
		"growth":                {{0, of(a), 200}, {0, of(a, b), 25 + 400}, {0, of(a, b), 75}},
		"a change in the midst": {{0, of(a, b, c), 1400}, {0, of(a, small, c), 25 + 880}, {0, of(a, b), 75}},
		"a change at the start": {{0, of(a, b), 600}, {0, of(b), 400}},
		"under the minimum":     {{0, of(small), 40}, {0, of(small, a), 280}},
		"a read renews":         {{0, of(a, b), 600}, {4, of(a), 25}, {8, of(a, b), 25 + 400}, {14, of(a), 200}},
	} {
		m := bill.NewMeter(prices)
		for i, r := range requests {
			before := m.Sent.Cached
			m.Add(events.Message{Time: events.Time{Time: time.Unix(0, 0).Add(r.minute * time.Minute)}})
			m.Step(r.context, says("Yes."))
			if got := m.Sent.Cached - before; got != r.cost {
				t.Errorf("%s: request %d costs %v, want %v", name, i+1, got, r.cost)
			}
		}
	}
}

func TestALossPaysForOneRecallOfItsLatestSource(t *testing.T) {
	question := sized("Book it.", 100)
	m := bill.NewMeter(prices)
	m.Add(sized("Flight HAT170", 400), sized("Flight HAT170 on 2024-05-20", 200), question)
	lost := m.Step([]events.Message{question}, calls(`{"flights":[{"number":"HAT170","date":"2024-05-20"}],"seat":"new_17A"}`))
	want := bill.Tally{
		Whole: bill.Cost{Tokens: 700, Cached: 1400, Uncached: 700},
		Sent:  bill.Cost{Tokens: 100, Cached: 200 + 25 + 400, Uncached: 100 + 300},
		Steps: 1, Dependent: 1, Incomplete: 1,
	}
	if diff := cmp.Diff(want, m.Tally) + cmp.Diff([]string{"2024-05-20", "HAT170"}, lost); diff != "" {
		t.Error(diff)
	}
}

func TestWhatAReplyNeeds(t *testing.T) {
	const line = `return "the sky is blue", or so they say`
	history := events.Message{Text: "Open src/main.go, parseFile and order 48213 please.\n\t" + line + "\nshort and plain"}
	for _, c := range []struct {
		reply []events.Message
		want  string
	}{
		{says("I will open parseFile in src/main.go, please wait."), "parseFile|src/main.go"},
		{says("short and plain"), ""},
		{says("Your new order is 99999."), ""},
		{calls(`{"parseFile":48213,"note":null}`), "48213"},
		{calls(`"{\"old\":\"  return \\\"the sky is blue\\\", or so they say\\n\"}"`), line},
		{append(says("Now parseFile."), calls(`{"path":"src/main.go"}`)...), "src/main.go"},
		{append(says("Now parseFile."), calls(`{}`)...), "parseFile"},
	} {
		m := bill.NewMeter(prices)
		m.Add(history)
		if got := strings.Join(m.Step(says("Hello."), c.reply), "|"); got != c.want || (m.Dependent == 1) != (c.want != "") {
			t.Errorf("%+v: lost %q, want %q; %d dependent", c.reply, got, c.want, m.Dependent)
		}
		if lost := m.Step([]events.Message{history}, c.reply); lost != nil || m.Unseen != 1 {
			t.Errorf("%+v: the whole history lacks %q; %d unseen", c.reply, lost, m.Unseen)
		}
	}
}
