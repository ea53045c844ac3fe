package stage_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/echo/echo/pkg/events"
)

// A binder stands in for a model that signs its thinking with a hash of its request, and
// refuses a block that follows anything else, a gap among the blocks, and one that is put back.
type binder struct {
	*rig
	t interface{ Fatalf(string, ...any) }
	// written are the blocks so far, and gone those that a request has lacked.
	written []string
	gone    map[string]bool
	// sent are the blocks of the latest request.
	sent []string
}

func newBinder(t interface{ Fatalf(string, ...any) }, o events.Options) *binder {
	b := &binder{rig: newRig(), t: t, gone: map[string]bool{}}
	b.configure(o)
	return b
}

// accept reads the context, checks it, and returns its signature.
func (b *binder) accept() string {
	request := b.request(b.t, "anthropic")
	prefix := request.Get("system").Raw
	sign := func() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(prefix)))[:12] }
	b.sent = nil
	for _, m := range request.Get("messages").Array() {
		if content := m.Get("content"); content.Type == gjson.String {
			prefix += fmt.Sprintln(m.Get("role"), content.Str)
			continue
		}
		for _, block := range m.Get("content").Array() {
			switch block.Get("type").Str {
			case "text":
				prefix += fmt.Sprintln(m.Get("role"), block.Get("text").Str)
			case "thinking":
				thought := block.Get("thinking").Str
				if block.Get("signature").Str != sign() || b.gone[thought] {
					b.t.Fatalf("%.20q is stale, or put back (%v), in %s", thought, b.gone[thought], brief(request))
				}
				b.sent = append(b.sent, thought)
			default:
				prefix += fmt.Sprintln(block.Get("[id,name,input,tool_use_id,content]"))
			}
		}
	}
	for _, m := range b.messages() {
		if m.Status == events.StatusRewound {
			b.written = slices.DeleteFunc(b.written, func(thought string) bool { return gjson.GetBytes(m.Raw, "content.0.thinking").Str == thought })
		}
	}
	for i, thought := range b.written {
		if slices.Contains(b.sent, thought) {
			continue
		}
		if i > 0 && slices.Contains(b.sent, b.written[i-1]) && slices.ContainsFunc(b.written[i:], func(later string) bool { return slices.Contains(b.sent, later) }) {
			b.t.Fatalf("%.20q is missing from the middle of %s", thought, brief(request))
		}
		b.gone[thought] = true
	}
	return sign()
}

func brief(request gjson.Result) string {
	return strings.NewReplacer("ponder ", "", long(""), "…").Replace(request.Raw)
}

// reply answers the context with thinking of so many words, a text, and calls.
func (b *binder) reply(thinking int, text string, calls ...string) {
	thought := fmt.Sprint("Thought ", len(b.eventsOf(events.MessageAccepted)), ". ", words(thinking))
	blocks := fmt.Sprintf(`{"type":"thinking","thinking":%q,"signature":%q},{"type":"text","text":%q}`, thought, b.accept(), text)
	for _, id := range calls {
		blocks += fmt.Sprintf(`,{"type":"tool_use","id":%q,"name":"look","input":{}}`, id)
	}
	b.written = append(b.written, thought)
	b.addRaw("anthropic", `{"role":"assistant","content":[%s]}`, blocks)
}

func TestThinkingGoesWithAStrayAndIsKeptAgainAfterwards(t *testing.T) {
	t.Parallel()
	b := newBinder(t, events.Options{Topic: "SIMT"})
	var kept []int
	for turn := 1; turn <= 9; turn++ {
		b.add(map[bool]string{true: "pizza please", false: "sky again"}[turn == 4])
		b.settle()
		b.reply(0, "Yes.")
		kept = append(kept, len(b.sent))
	}
	if want := []int{0, 1, 2, 3, 4, 0, 1, 2, 3}; !slices.Equal(kept, want) {
		t.Errorf("the requests had %v blocks, want %v", kept, want)
	}
}

func TestAFullWindowHoldsStillWhileACallAwaitsItsResult(t *testing.T) {
	t.Parallel()
	b := newBinder(t, events.Options{Topic: "none", Capacity: new(6)})
	for range 5 {
		b.add(long("sky"))
		b.settle()
		b.reply(0, long("Yes"))
	}
	b.add("Look it all up.")
	for step := range 8 {
		b.settle()
		b.reply(0, "Looking.", strconv.Itoa(step))
		b.addResult(strconv.Itoa(step), long("Found"))
		if len(b.sent) != step {
			t.Fatalf("step %d was sent %d blocks", step, len(b.sent))
		}
	}
	b.reply(0, "Done.")
	b.settle()
	if c := must(b.context()); len(c.Messages) > 7 {
		t.Errorf("after the reply the context still has %d messages", len(c.Messages))
	}
}

func TestAWindowAtItsBudgetLeavesRoomForBoundCalls(t *testing.T) {
	t.Parallel()
	b := newBinder(t, events.Options{Topic: "none", Capacity: new(0), MaxTokens: new(2000)})
	for turn := range 30 {
		b.add(words(40))
		for step := range 3 {
			b.settle()
			id := fmt.Sprint("c", turn, "_", step)
			b.reply(0, "Looking.", id)
			b.addResult(id, words(50))
		}
		b.settle()
		b.reply(0, words(100))
		if len(b.sent) < 3 {
			t.Fatalf("turn %d ended with %d of its blocks", turn, len(b.sent))
		}
	}
	if len(b.eventsOf(events.MessageEvicted)) == 0 {
		t.Error("the window never filled")
	}
}

func TestNoBoundThinkingIsEverStale(t *testing.T) {
	t.Parallel()
	sent := 0
	defer func() {
		if sent == 0 {
			t.Error("no thinking was ever sent")
		}
	}()
	rapid.Check(t, func(t *rapid.T) {
		options := drawOptions(t)
		options.MaxTokens = new(rapid.SampledFrom([]int{0, 1000, 2500, 4000}).Draw(t, "budget"))
		options.Capacity = new(rapid.SampledFrom([]int{0, 3, 8, 50}).Draw(t, "slots"))
		b, calls := newBinder(t, *options), 0
		text := func(subject string) string {
			return subject + " is it." + strings.Repeat(long(""), rapid.SampledFrom([]int{0, 0, 0, 1, 2}).Draw(t, "length"))
		}
		thinking := rapid.SampledFrom([]int{0, 0, 0, 200, 1200})
		for range rapid.IntRange(1, 14).Draw(t, "turns") {
			if messages := b.messages(); len(messages) > 0 && rapid.IntRange(0, 7).Draw(t, "control") == 0 {
				target := messages[rapid.IntRange(0, len(messages)-1).Draw(t, "target")]
				if kind := rapid.SampledFrom([]string{"pin", "unpin", "remove", "rewind", "system"}).Draw(t, "kind"); kind == "system" {
					b.addMessage(events.Message{Role: "system", Text: "Be brief."})
				} else {
					_ = b.send(events.Command{Type: kind, Target: target.ID}) // a system message cannot be unpinned
				}
			}
			b.add(text(rapid.SampledFrom([]string{"sky", "sky", "sky", "pizza"}).Draw(t, "subject")))
			for steps := rapid.SampledFrom([]int{0, 0, 1, 4}).Draw(t, "steps"); ; steps-- {
				b.settle()
				if _, err := b.context(); code(err) == events.CodeOverBudget {
					return
				}
				if steps == 0 {
					b.reply(thinking.Draw(t, "thinking"), text("sky"))
					break
				}
				calls++
				ids := []string{fmt.Sprint("a", calls), fmt.Sprint("b", calls)}[:rapid.IntRange(1, 2).Draw(t, "calls")]
				b.reply(thinking.Draw(t, "thinking"), text("sky"), ids...)
				for _, id := range slices.Backward(ids) {
					b.addResult(id, words(rapid.SampledFrom([]int{5, 5, 150, 700, 2400}).Draw(t, "result")))
				}
				if rapid.IntRange(0, 4).Draw(t, "remark") == 4 {
					b.add("sky, and be brief")
				}
			}
			sent += len(b.sent)
		}
	})
}
