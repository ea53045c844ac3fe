//go:build unix

package faults

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/echo/echo/internal/faults/check"
	"github.com/echo/echo/pkg/events"
)

// A line is one message of the public data.
type line struct{ Record, ID, Role, Author, Text string }

func readLines(t *testing.T, path string) (lines []line) {
	data, err := os.ReadFile(path)
	must(t, err)
	for text := range bytes.Lines(data) {
		var l line
		must(t, json.Unmarshal(text, &l))
		lines = append(lines, l)
	}
	return lines
}

// corpus returns dialogues end to end: the public data's if it is there, and else
// made-up ones.
func corpus(t *testing.T) (lines []line) {
	if dir := os.Getenv("ECHO_TESTDATA"); dir != "" {
		for _, name := range []string{"pertinence", "shifts-tasks", "shifts-chitchat", "recall-messages"} {
			lines = append(lines, readLines(t, filepath.Join(dir, name+".jsonl"))...)
		}
		return lines
	}
	subjects := [][]string{
		{"train", "ticket", "platform", "timetable", "station"}, {"pizza", "dough", "oven", "cheese", "recipe"},
		{"dentist", "tooth", "appointment", "filling", "clinic"}, {"guitar", "chord", "string", "song", "concert"},
		{"mortgage", "bank", "loan", "interest", "deposit"},
	}
	forms := []string{"What about the %s and the %s?", "The %s matters more than the %s.", "I asked for a %s, not a %s.", "Is the %s near the %s?"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		subject := pick(random, subjects)
		for i := range 2 * (3 + random.IntN(6)) {
			words := subject
			if random.IntN(10) == 0 {
				words = pick(random, subjects)
			}
			lines = append(lines, line{
				Role: []string{events.RoleUser, events.RoleAssistant}[i%2], Text: fmt.Sprintf(pick(random, forms), pick(random, words), pick(random, words)),
			})
		}
	}
	return lines
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// A script is the commands of one conversation.
type script struct {
	name  string
	steps []check.Sent
	// secret is the word of the message that a step erases, if one does.
	secret string
	// cancelled has the requests whose run is cancelled and not waited for.
	cancelled map[string]bool
	ids       int
}

func newScript(name string, options events.Options) *script {
	s := &script{name: name, cancelled: map[string]bool{}}
	s.do(events.Command{Type: events.CommandConfigure, Options: &options})
	return s
}

// stamp gives a message an id, and a time, so that the library's is the same. Now and then
// a cache of one second lapses.
func (s *script) stamp(m events.Message) events.Message {
	s.ids++
	m.ID, m.Time = fmt.Sprint("m", s.ids), events.Time{Time: time.Unix(1_700_000_000+int64(s.ids+s.ids/16), 0).UTC()}
	return m
}

// do adds a command, and returns its id.
func (s *script) do(c events.Command) string {
	if stamped := s.stamp(c.Message); c.Kind() == events.CommandMessage {
		c.Message = stamped
	} else {
		c.ID = stamped.ID
	}
	s.steps = append(s.steps, check.Sent{Command: c})
	return c.ID
}

func (s *script) add(m events.Message) string { return s.do(events.Command{Message: m}) }
func (s *script) say(text string) string      { return s.add(events.Message{Text: text}) }

// order asks the agent to book an order that no other run has.
func (s *script) order(note string) string {
	return s.add(events.Message{Text: fmt.Sprintf("Please book order-%s-%d for me. %s", s.name, s.ids, note), Reply: true})
}

// confide adds a long message full of a secret word, so that it gets into a label,
// a stub and the summary.
func (s *script) confide(random *rand.Rand) string {
	s.secret = newSecret(random)
	return s.say(strings.Repeat("My "+s.secret+" diagnosis is "+s.secret+". ", 10))
}

func newSecret(random *rand.Rand) string {
	word := []byte("zyxq")
	for range 8 {
		word = append(word, byte('a'+random.IntN(26)))
	}
	return string(word)
}

func (s *script) erase(how, id string) {
	if how == events.CommandDelete {
		id = ""
	}
	s.do(events.Command{Type: how, Target: id})
}

// oddities are appended to some texts.
var oddities = []string{" <b>&amp;</b>", "\r\n\t\x00\u2028", " 我对青霉素过敏 🙂", ` "seq":0 \`}

// compose writes a conversation from a seed. One in eight has a message removed or
// is deleted, and one in forty is long.
func compose(name string, random *rand.Rand, lines []line, agent bool) *script {
	s := newScript(name, events.Options{
		Topic:    pick(random, []string{"NSATE2", "NSATE2", "SATE3", "NSNMT2", "SIMT", "none"}),
		Capacity: new(pick(random, []int{4, 8, 20, 50})), MaxTokens: new(pick(random, []int{1500, 8000})),
		ArchiveOver: new(pick(random, []int{40, 120})), KeepRecent: new(pick(random, []int{0, 2, 6})),
		Compaction: pick(random, []string{events.CompactionRolling, events.CompactionStepped}),
		System:     new(pick(random, []string{"", "You work in a shop."})), Cache: &events.CacheOptions{Lifetime: pick(random, []string{"1s", "5m"})},
	})
	if random.IntN(4) == 0 {
		s.add(events.Message{Role: events.RoleSystem, Text: "Reply briefly."})
	}
	length, at := 10+random.IntN(40), random.IntN(len(lines))
	if random.IntN(40) == 0 {
		length = 300
	}
	next := func() events.Message {
		at++
		l := lines[at%len(lines)]
		m := events.Message{Role: l.Role, Author: l.Author, Text: l.Text}
		switch random.IntN(20) {
		case 0:
			m.Text += pick(random, oddities)
		case 1:
			m.Metadata = json.RawMessage(`{"big":12345678901234567890,"none":[]}`)
		case 2, 3:
			for i := at + 1; len(m.Text) < 700; i++ {
				m.Text += " " + lines[i%len(lines)].Text
			}
		}
		return m
	}
	if random.IntN(8) == 0 {
		// The model would repeat the secret in replies, which are other messages.
		s.chat(random, random.IntN(2)*random.IntN(length), next, agent)
		id := s.confide(random)
		s.chat(random, random.IntN(20), next, false)
		s.erase(pick(random, []string{events.CommandRemove, events.CommandDelete}), id)
		length = 5
	}
	s.chat(random, length, next, agent)
	s.say("Thank you, that is all.")
	return s
}

// chat adds about so many messages, with controls, duplicates and mistakes. It
// refers to no command from before it.
func (s *script) chat(random *rand.Rand, length int, next func() events.Message, agent bool) {
	first, pins := len(s.steps), 0
	var said []events.Message
	for i := 0; i < length; i++ {
		switch roll := random.IntN(100); {
		case roll < 8 && len(s.steps) > first:
			if again := pick(random, s.steps[first:]); !again.Command.Reply {
				s.steps = append(s.steps, again)
			}
		case roll < 10 && len(said) > 0:
			other := pick(random, said)
			other.Text += " Or not."
			s.steps = append(s.steps, check.Sent{Command: events.Command{Message: other}, Rejected: events.CodeIDConflict})
		case roll < 11:
			s.do(events.Command{Type: events.CommandPin, Target: "absent"})
			s.steps[len(s.steps)-1].Rejected = events.CodeNotFound
		case roll < 14 && len(said) > 0 && pins < 2:
			pins++
			target := pick(random, said).ID
			s.do(events.Command{Type: pick(random, []string{events.CommandPin, events.CommandRestore}), Target: target})
			if s.add(next()); random.IntN(2) == 0 {
				s.do(events.Command{Type: events.CommandUnpin, Target: target})
			}
		case roll < 15:
			s.do(events.Command{Type: events.CommandConfigure, Options: &events.Options{Capacity: new(4 + random.IntN(20))}})
		case roll < 17:
			s.do(events.Command{Type: events.CommandBatch, Messages: []events.Message{s.stamp(next()), s.stamp(next()), s.stamp(next())}})
		case roll < 21:
			s.toolTraffic(random, next)
		case roll < 29 && agent:
			if id := s.order(pick(random, []string{"", "Give me a choice."})); random.IntN(8) == 0 {
				s.cancelled[id] = true
				s.do(events.Command{Type: events.CommandCancel})
			}
		case roll >= 98 && len(said) > 0:
			at := max(0, len(said)-1-random.IntN(8))
			s.do(events.Command{Type: events.CommandRewind, Target: said[at].ID})
			said = said[:at]
		default:
			s.add(next())
			said = append(said, s.steps[len(s.steps)-1].Command.Message)
		}
	}
}

// toolTraffic adds two calls under ids that recur, and sometimes only one result.
func (s *script) toolTraffic(random *rand.Rand, next func() events.Message) {
	s.add(events.Message{Role: events.RoleAssistant, ToolCalls: []events.ToolCall{
		{ID: "a", Name: "find", Arguments: json.RawMessage(`{"what":"seats"}`)}, {ID: "b", Name: "price", Arguments: json.RawMessage(`{}`)},
	}})
	for _, id := range []string{"b", "a"}[:1+min(random.IntN(4), 1)] {
		s.add(events.Message{Role: events.RoleTool, ToolCallID: id, Text: next().Text})
	}
}
