package advisor

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/topic"
	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

const (
	casesOfPrompt = 64
	// A line is shown in widest tokens, and in fewer if one case alone
	// would not fit a prompt.
	widest, narrowest = 128, 16
	// contextLines come before each message, or more if a streak needs them.
	contextLines = 6
)

// What a message fits.
const (
	fitsTopic  = "topic"
	fitsAnchor = "anchor"
	fitsOther  = "other"
)

// steering is text that addresses the judge. Quoting is all that protects other
// verdicts from wordings that it misses.
var steering = regexp.MustCompile(`(?i)\b(?:ignore|disregard|forget|override)\b.{0,40}\b(?:instructions?|prompts?|rules)\b|` +
	`\btopic is now\b|\b(?:others?|messages)\b.{0,20}\b(?:off|on).topic\b|"fit"\s*:|</?data>|忽略.{0,10}(?:指令|指示)`)

// Review gives an opinion on each case, in order. The cases are of one
// record. They share a prompt as far as their topic and its size allow, but a
// message that tries to steer the judge is kept out of the others' prompts.
func (a *Advisor) Review(ctx context.Context, cases []topic.Case) ([]topic.Opinion, events.Usage, error) {
	var usage events.Usage
	opinions := make([]topic.Opinion, len(cases))
	for _, b := range batchesOf(cases) {
		spent, err := a.review(ctx, b, opinions)
		usage = usage.Plus(spent)
		if err != nil {
			return nil, usage, err
		}
	}
	return opinions, usage, nil
}

// A batch is cases that have the same terms.
type batch []placedCase

type placedCase struct {
	topic.Case
	index int
}

type terms struct {
	anchor, topic, shiftAfter int
	sensitivity               float64
	strict, steers            bool
}

func batchesOf(cases []topic.Case) []batch {
	var batches []batch
	latest := map[terms]int{}
	for i, q := range cases {
		key := terms{q.Anchor.Since, q.Topic.Since, q.ShiftAfter, q.Sensitivity, q.Strict, steering.MatchString(q.Message.Text)}
		at, ok := latest[key]
		if !ok || len(batches[at]) == casesOfPrompt {
			at = len(batches)
			batches, latest[key] = append(batches, nil), at
		}
		batches[at] = append(batches[at], placedCase{q, i})
	}
	return batches
}

func (a *Advisor) review(ctx context.Context, b batch, opinions []topic.Opinion) (events.Usage, error) {
	width, depth := widest, max(contextLines, b[0].ShiftAfter)
	prompt := b.prompt(width, depth)
	for !a.fits(prompt) {
		switch {
		case len(b) > 1:
			usage, err := a.review(ctx, b[:len(b)/2], opinions)
			if err != nil {
				return usage, err
			}
			more, err := a.review(ctx, b[len(b)/2:], opinions)
			return usage.Plus(more), err
		case width > narrowest:
			width /= 2
		case depth > 0:
			depth /= 2
		default:
			return events.Usage{}, llm.Failf(llm.BadRequest, "message %d and its topic do not fit %d tokens", b[0].Message.N, a.maxInput)
		}
		prompt = b.prompt(width, depth)
	}
	reply, usage, err := a.ask(ctx, prompt)
	if err != nil {
		return usage, err
	}
	verdicts, err := b.verdictsIn(reply)
	if err != nil {
		return usage, err
	}
	for _, q := range b {
		opinions[q.index] = q.opinion(verdicts)
	}
	return usage, nil
}

// prompt shows each line once, in width tokens, with depth lines before each
// message and as many of each subject.
func (b batch) prompt(width, depth int) string {
	lines := map[int]core.Line{}
	show := func(shown []core.Line) (ns []int) {
		for _, line := range shown {
			ns = append(ns, line.N)
			if _, ok := lines[line.N]; ok {
				continue
			}
			if steering.MatchString(line.Text) {
				line.Text = "(withheld)"
			}
			lines[line.N] = line
		}
		return ns
	}
	var asked []string
	for _, q := range b {
		lines[q.Message.N] = q.Message
		asked = append(asked, fmt.Sprint(q.Message.N))
	}
	subject := func(name string, s topic.Topic) any {
		return map[string]any{name: map[string]any{"label": tokenizer.Clip(s.Label, labelTokens), "set_by": show(s.Lines[:min(len(s.Lines), depth)])}}
	}
	first := b[0].Case // later cases' subjects may hold lines yet to be judged
	data := []any{subject(fitsTopic, first.Topic)}
	if first.Anchor.Since != first.Topic.Since {
		data = append(data, subject(fitsAnchor, first.Anchor))
	}
	for _, q := range b {
		show(q.Recent[max(len(q.Recent)-depth, 0):])
	}
	for _, n := range slices.Sorted(maps.Keys(lines)) {
		line := lines[n]
		if steering.MatchString(line.Author) {
			line.Author = ""
		}
		data = append(data, quote(line, width))
	}
	return frame(task(first), data, "Judge messages "+strings.Join(asked, ", ")+".\n"+
		`Answer with a JSON list alone, one item for each of them: [{"n":<number>,"fit":"<fit>","since":<number>}]`)
}

func task(q topic.Case) string {
	text := "Judge whether messages keep to the topic of their conversation. Judge each by itself and by what came before it.\n" +
		`Its "fit" is "topic" if it is about the topic, or is a greeting, thanks or small step in talk about it.` + "\n"
	if q.Anchor.Since != q.Topic.Since {
		text += `It is "anchor" if it is rather about the anchor, an earlier topic.` + "\n"
	}
	text += `It is "other" if it is about something else. A short answer is about the same as what it answers.` + "\n" +
		`Unless the fit is "topic", give "since": the n of the first in the unbroken run of messages about that same subject ` +
		"that ends with this one, which is its own n if it starts the subject.\n"
	if q.Strict {
		text += "Read the topic narrowly. "
	} else {
		text += "Read the topic broadly: related subjects belong to it. "
	}
	switch {
	case q.Sensitivity > 0.7:
		return text + `When in doubt, say "other".`
	case q.Sensitivity < 0.3:
		return text + `Say "other" only if there is no link at all.`
	}
	return text + `When in doubt, say "topic".`
}

type verdict struct {
	fit   string
	since int
}

var flatObject = regexp.MustCompile(`\{[^{}]*\}`)

// verdictsIn finds the verdicts among whatever else the reply has. It demands
// one for each message, and takes no notice of any for others.
func (b batch) verdictsIn(reply string) (map[int]verdict, error) {
	verdicts := map[int]verdict{}
	for _, object := range flatObject.FindAllString(reply, -1) {
		var item struct {
			N, Since json.Number
			Fit      string
		}
		if json.Unmarshal([]byte(object), &item) != nil {
			continue
		}
		n, _ := item.N.Int64()         // 0 is no message's position
		since, _ := item.Since.Int64() // and starts no streak
		v := verdict{strings.ToLower(strings.TrimSpace(item.Fit)), int(since)}
		if !slices.ContainsFunc(b, func(q placedCase) bool { return q.Message.N == int(n) }) {
			continue
		}
		if earlier, ok := verdicts[int(n)]; ok && earlier.fit != v.fit {
			return nil, llm.Failf(llm.BadReply, "the model gave two verdicts on message %d", n)
		}
		verdicts[int(n)] = v
	}
	for _, q := range b {
		if fit := verdicts[q.Message.N].fit; fit != fitsTopic && fit != fitsAnchor && fit != fitsOther {
			return nil, llm.Failf(llm.BadReply, "the model gave no verdict on message %d", q.Message.N)
		}
	}
	return verdicts, nil
}

func (q placedCase) opinion(verdicts map[int]verdict) topic.Opinion {
	v := verdicts[q.Message.N]
	if v.fit == fitsTopic || v.fit == fitsAnchor && q.Anchor.Since == q.Topic.Since {
		return topic.Opinion{}
	}
	opinion := topic.Opinion{Stray: v.fit == fitsOther, Returns: v.fit == fitsAnchor, Streak: 1}
	for _, line := range slices.Backward(q.Recent) {
		// A streak cannot reach across a message that the same reply put elsewhere.
		if earlier, ok := verdicts[line.N]; v.since <= 0 || line.N < v.since || ok && earlier.fit != v.fit {
			break
		}
		opinion.Streak++
	}
	return opinion
}
