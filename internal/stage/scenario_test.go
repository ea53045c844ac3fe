package stage_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/echo/echo/pkg/events"
)

// TestScenarios plays the files in testdata with the firstWord judge. A scenario
// starts with "== name". Its other lines are
//
//	configure key=value ...
//	user|assistant|system|pinned TEXT   "xN" before it repeats; LONG in it is 150 tokens
//	call ID ...                         an assistant's calls of the tool "f"
//	result ID TEXT                      "-" is no id
//	pin|unpin|restore|remove|rewind N   the id of a message is its position
//	delete
//	wait DURATION                       before the next message, by its own time
//	{JSON}                              any command
//	pause, resume                       stop and start the stages
//	? WHAT = WANT                       see rig.show
func TestScenarios(t *testing.T) {
	t.Parallel()
	for _, path := range must(filepath.Glob("testdata/*.txt")) {
		for _, scenario := range strings.Split("\n"+string(must(os.ReadFile(path))), "\n== ")[1:] {
			lines := strings.Split(strings.TrimSpace(scenario), "\n")
			t.Run(lines[0], func(t *testing.T) {
				t.Parallel()
				p := &player{T: t, rig: newRig()}
				for _, line := range lines[1:] {
					p.play(line)
				}
				if p.asked == 0 {
					t.Error("the scenario asks nothing")
				}
			})
		}
	}
}

type player struct {
	*testing.T
	*rig
	paused       bool
	count, asked int
	refusal      string
	waited       time.Duration
}

func (p *player) play(line string) {
	verb, rest, _ := strings.Cut(line, " ")
	switch {
	case verb == "" || verb == "#":
	case verb == "?":
		what, want, _ := strings.Cut(rest, " =")
		if got := p.show(what); got != strings.TrimSpace(want) {
			p.Errorf("%s: got %s", line, got)
		}
		p.asked++
	case verb == "pause" || verb == "resume":
		p.paused = verb == "pause"
	case verb == "wait":
		p.waited += must(time.ParseDuration(rest))
	case verb[0] == 'x':
		for range must(strconv.Atoi(verb[1:])) {
			for part := range strings.SplitSeq(rest, "; ") {
				p.play(part)
			}
		}
	case verb[0] == '{':
		p.refusal = code(p.deliver([]byte(line), noOrigin))
	default:
		p.refusal = code(p.send(p.command(verb, rest)))
	}
	if !p.paused {
		p.settle()
	}
}

func (p *player) command(verb, rest string) events.Command {
	m := events.Message{Role: verb, Text: strings.ReplaceAll(rest, "LONG", long(""))}
	switch verb {
	case "configure":
		options := map[string]json.RawMessage{}
		for pair := range strings.FieldsSeq(rest) {
			key, value, _ := strings.Cut(pair, "=")
			if options[key] = []byte(value); !json.Valid(options[key]) {
				options[key] = []byte(strconv.Quote(value))
			}
		}
		c := events.Command{Type: verb}
		check(json.Unmarshal(must(json.Marshal(options)), &c.Options))
		return c
	case "pin", "unpin", "restore", "remove", "rewind":
		return events.Command{Type: verb, Target: rest}
	case "delete":
		p.count = 0
		return events.Command{Type: verb}
	case "pinned":
		m.Role, m.Pinned = events.RoleUser, true
	case "call":
		m.Role, m.Text = events.RoleAssistant, ""
		for id := range strings.FieldsSeq(rest) {
			m.ToolCalls = append(m.ToolCalls, events.ToolCall{ID: strings.Trim(id, "-"), Name: "f", Arguments: []byte("{}")})
		}
	case "result":
		id, text, _ := strings.Cut(m.Text, " ")
		m.Role, m.ToolCallID, m.Name, m.Text = events.RoleTool, strings.Trim(id, "-"), "f", text
	}
	p.count++
	m.ID, m.Time = strconv.Itoa(p.count), events.Time{Time: opening.Add(p.waited)}
	return events.Command{Message: m}
}

var archiveMark = regexp.MustCompile(`\(Archived (\w+)\)`)

// show prints a part of the record's state. In a context, a message that is not
// as it was sent has its kind after it.
func (p *player) show(what string) string {
	var words []string
	what, argument, _ := strings.Cut(what, " ")
	switch what {
	case "rejected":
		return p.refusal
	case "topic":
		r := must(p.reader.Record(ctx, "r"))
		return strings.TrimSpace(r.Topic + " " + r.Anchor)
	case "topics":
		var outline events.Outline
		check(json.Unmarshal(must(p.reader.Read(ctx, "r", events.ReadOutline, events.Query{})), &outline))
		for _, start := range outline.Topics {
			words = append(words, fmt.Sprint(start.N, ":", start.Topic))
		}
	case "removed":
		return strconv.Itoa(must(p.reader.Record(ctx, "r")).Removed)
	case "context", "calls":
		c, err := p.context()
		if err != nil {
			return code(err)
		}
		for _, m := range c.Messages {
			if what == "context" {
				words = append(words, strings.Trim(m.ID+":"+m.Kind, ":"))
			} else if m.ToolCallID != "" {
				words = append(words, m.ToolCallID+"="+m.Text)
			}
		}
	case "found":
		for _, m := range must(p.reader.Search(ctx, "r", events.Query{Q: argument})).Messages {
			words = append(words, m.ID)
		}
	case "recalls":
		for _, mark := range archiveMark.FindAllStringSubmatch(fmt.Sprint(must(p.context())), -1) {
			words = append(words, must(p.reader.Recall(ctx, "r", mark[1])).ID)
		}
	case "first":
		return must(p.context()).Messages[0].Text
	case "changes":
		for _, e := range p.eventsOf(events.TopicChanged) {
			change := must(events.DataOf[events.Topic](e))
			words = append(words, fmt.Sprintf("%s>%s@%s", change.Previous, change.Topic, change.Since))
		}
	case "compactions":
		for _, c := range p.compactions() {
			words = append(words, fmt.Sprintf("%s@%d", c.Reason, c.Through))
		}
	case "summary":
		return strconv.FormatBool(strings.Contains(must(p.reader.Record(ctx, "r")).Summary, argument))
	case "replays":
		return strconv.Itoa(strings.Count(p.replay(), " "+argument+" {"))
	case "count":
		return strconv.Itoa(len(p.eventsOf(argument)))
	case "mentions":
		seen := fmt.Sprint(must(p.reader.Record(ctx, "r")), p.messages(), must(p.context()), must(p.reader.Search(ctx, "r", events.Query{Q: argument})))
		return strconv.FormatBool(strings.Contains(seen+p.world.rawFields()+p.replay(), argument))
	default:
		for _, m := range p.messages() {
			switch {
			case what == "reasons":
				words = append(words, m.Reason)
			case m.Status == what, what == "stubs" && m.Stub != "":
				words = append(words, m.ID)
			}
		}
	}
	return strings.Join(words, " ")
}
