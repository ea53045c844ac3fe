package clients

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/pkg/events"
)

const readFile = "read_file"

// A round is one answer of the scripted model.
type round struct {
	text string
	// reads is the file that the model asks the client for, if any.
	reads string
	// recalls makes it open the request's last stub.
	recalls bool
}

// A step is the rounds that the client sees as one reply.
type step []round

// A turn is a prompt, and the steps up to the model's answer.
type turn struct {
	prompt string
	steps  []step
}

// talk has files of about twice the budget.
var talk = []turn{
	{"Read the harbour's logs, and tell me whether they are in order.", []step{
		{reading("a")}, {reading("b")}, {reading("c")}, {reading("d")}, {reading("e")}, {reading("f")}, {reading("g")}, {reading("h")},
		{{text: "Let me look back. ", recalls: true}, reading("i")},
		{reading("j")},
		{{text: "One old log, and a new one.", recalls: true, reads: "k"}},
		{reading("l")},
		{{text: "All of the harbour's logs are in order."}},
	}},
	{"Read two more of the harbour's logs.", []step{
		{reading("m")}, {reading("n")},
		{{text: "These logs are in order too."}},
	}},
}

func reading(path string) round { return round{text: "I will read log " + path + ".", reads: path} }

// file returns about 700 tokens, whose first line has the path.
func file(path string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "This is log %s of the harbour.\n", path)
	for i := range 45 {
		fmt.Fprintf(&text, "the %s ferry came in with %d crates and left again before the evening tide\n", strings.Repeat(path, 3), i)
	}
	return text.String() + "That is all."
}

var archiveMark = regexp.MustCompile(`\(Archived ([\w-]+)\)`)

// lastStub returns the archive id of the latest result that is a stub, and the file that it stands for.
func lastStub(r llmtest.Request) (id, path string) {
	var asked string
	for _, m := range r.Messages {
		for _, call := range m.Calls {
			asked = pathOf(call.Arguments)
		}
		if mark := archiveMark.FindStringSubmatch(m.Text); mark != nil && m.Name == readFile {
			id, path = mark[1], asked
		}
	}
	return id, path
}

func pathOf(arguments string) string { return gjson.Get(arguments, "path").String() }

// reply puts the hidden call first, so that the proxy must renumber the client's.
func (r round) reply(request llmtest.Request) llmtest.Reply {
	reply := llmtest.Reply{Reasoning: fmt.Sprintf("This is thought %d.", request.N), Text: r.text}
	if r.recalls {
		id, _ := lastStub(request)
		reply.Calls = append(reply.Calls, llmtest.Call{Name: events.ToolRecall, Arguments: fmt.Sprintf(`{"archive_id":%q}`, id)})
	}
	if r.reads != "" {
		reply.Calls = append(reply.Calls, llmtest.Call{Name: readFile, Arguments: fmt.Sprintf(`{"path":%q}`, r.reads)})
	}
	return reply
}

// seen is the reply that the client should get for the step.
func (s step) seen() reply {
	r := reply{Calls: []string{}, Input: len(s) * llmtest.InputTokens, Output: len(s) * llmtest.OutputTokens}
	for _, round := range s {
		r.Text += round.text
		if round.reads != "" {
			r.Calls = append(r.Calls, readFile)
		}
	}
	return r
}

// A play is the talk as each side has it.
type play struct {
	// The client is given prompts and files, and should get replies.
	prompts []string
	files   map[string]string
	replies []reply
	// rounds has one for each request that goes upstream, and sent the number of messages that
	// the client has sent by then.
	rounds []round
	sent   []int
	// messages is what the record should have.
	messages []message
}

type message struct{ Role, Text string }

func newPlay() play {
	p := play{files: map[string]string{}}
	for _, turn := range talk {
		p.prompts = append(p.prompts, turn.prompt)
		p.messages = append(p.messages, message{events.RoleUser, turn.prompt})
		for _, step := range turn.steps {
			p.add(step)
		}
	}
	return p
}

func (p *play) add(s step) {
	for _, round := range s {
		p.rounds = append(p.rounds, round)
		p.sent = append(p.sent, len(p.messages))
	}
	p.replies = append(p.replies, s.seen())
	p.messages = append(p.messages, message{events.RoleAssistant, s.seen().Text})
	if path := s[len(s)-1].reads; path != "" {
		p.files[path] = file(path)
		p.messages = append(p.messages, message{events.RoleTool, file(path)})
	}
}
