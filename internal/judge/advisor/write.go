package advisor

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/judge/extract"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	labelTokens = 20
	// excerpts of a text stand for it when it does not fit a prompt.
	excerpts = 5
)

// Label names what the lines are about, narrowly if strict.
func (a *Advisor) Label(ctx context.Context, lines []core.Line, strict bool) (string, events.Usage, error) {
	scope := "Name the broad field that it belongs to, such as \"cooking\" for a question on boiling eggs."
	if strict {
		scope = "Be narrow and literal, such as \"boiling eggs\" and not \"cooking\"."
	}
	var prompt string
	for width := 200; prompt == "" || !a.fits(prompt); {
		prompt = frame("Name the topic of this conversation. "+scope, quoteAll(lines, width),
			"Answer with the topic alone, in one to five words, in the language of the messages.")
		if width > narrowest {
			width /= 2
		} else {
			lines = lines[:len(lines)/2]
		}
	}
	reply, usage, err := a.ask(ctx, prompt)
	if err != nil {
		return "", usage, err
	}
	label, err := textIn(reply, "label", labelTokens)
	return strings.TrimRight(label, ".。"), usage, err
}

// Describe writes a stub's description of at most limit tokens, with no final
// stop. It makes one call, however long the text: the model reads excerpts, and
// the errors, demands, amounts and identifiers that it left out are added from the whole.
func (a *Advisor) Describe(ctx context.Context, text string, limit int) (string, events.Usage, error) {
	answer := fmt.Sprintf("Answer with the description alone, in at most %d words, in the language of the message.", max(limit/3, 2))
	var prompt string
	for size := 4 * a.maxInput; prompt == "" || !a.fits(prompt); size = size * 2 / 3 {
		prompt = frame("Describe this message, so that a reader can tell whether to open it. "+
			"Keep errors and demands, and names, amounts, booking codes and ids exactly. A long message is shown in excerpts.", excerptsOf(text, size), answer)
	}
	reply, usage, err := a.ask(ctx, prompt)
	if err != nil {
		return "", usage, err
	}
	description, err := shorterText(reply, "description", text, limit)
	if err != nil {
		return "", usage, err
	}
	return extract.Complete(description, text, limit), usage, nil
}

// excerptsOf returns about size bytes of text: all of it, or evenly spaced parts
// from its start to its end.
func excerptsOf(text string, size int) []any {
	if len(text) <= size {
		return []any{text}
	}
	each := size / excerpts
	parts := make([]any, excerpts)
	for i := range parts {
		start := (len(text) - each) * i / (excerpts - 1)
		parts[i] = strings.ToValidUTF8(text[start:start+each], "")
	}
	return parts
}

func shorterText(reply, what, original string, limit int) (string, error) {
	text, err := textIn(reply, what, limit)
	if err == nil && len(tokenizer.Clip(original, tokenizer.Count(text))) == len(original) {
		return "", llm.Failf(llm.BadReply, "the model's %s is no shorter than the original", what)
	}
	return text, err
}

// Summarise adds lines to a summary of at most limit tokens. While there is room
// it appends their sentences and calls no model. When there is none, the model
// condenses the whole, and users' most lasting lines stay beside its prose as they are,
// so that neither the model nor the removal of another message can lose them.
func (a *Advisor) Summarise(ctx context.Context, summary string, lines []core.Line, limit int) (string, events.Usage, error) {
	whole := a.local.Summarise(summary, lines, math.MaxInt)
	if tokenizer.Count(whole) <= limit {
		return whole, events.Usage{}, nil
	}
	if a.summaries.spent() {
		return "", events.Usage{}, llm.Failf(llm.BadReply, "the model's last %d summaries were of no use", badSummaries)
	}
	lasting := a.local.Lasting(whole, limit/2)
	// With no room left, the very next line would cost another call.
	room := (limit - tokenizer.Count(lasting)) * 3 / 4
	answer := fmt.Sprintf("Answer with the new summary alone, in at most %d words, in the language of the conversation.", max(room*4/9, 2))
	build := func(summary string, lines []core.Line) string {
		return frame("Condense the summary of a conversation, and the later messages, into one summary. "+
			"Keep facts, preferences, decisions and open requests, with who said them, and names, dates, codes and ids exactly.",
			append([]any{map[string]string{"summary": summary}}, quoteAll(lines, a.maxInput)...), answer)
	}
	prompt := build(summary, lines)
	for size := a.maxInput; !a.fits(prompt); size = size * 2 / 3 {
		prompt = build(a.local.Summarise(whole, nil, size), nil)
	}
	reply, usage, err := a.ask(ctx, prompt)
	if err != nil {
		return "", usage, err
	}
	condensed, err := shorterText(reply, "summary", whole, limit)
	a.summaries.note(err)
	if err != nil {
		return "", usage, err
	}
	if tokenizer.Count(condensed) > room {
		condensed = cmp.Or(a.local.Summarise(condensed, nil, room), tokenizer.Clip(condensed, room))
	}
	return strings.TrimSpace(condensed + "\n" + lasting), usage, nil
}

const (
	badSummaries = 5
	summaryRest  = time.Minute
)

// patience stops paying for summaries that do not validate. The summary that
// stands in for one is full, so each further message would cost a call.
type patience struct {
	mu    sync.Mutex
	bad   int // in a row
	until time.Time
}

func (p *patience) spent() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Now().Before(p.until)
}

func (p *patience) note(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.bad = 0
		return
	}
	p.bad++
	if p.bad >= badSummaries {
		p.until = time.Now().Add(summaryRest)
	}
}
