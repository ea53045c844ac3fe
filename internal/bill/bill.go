// Package bill prices a recorded conversation twice: as if each request had carried the
// whole history, and as if it had carried Echo's context. It also checks that each context
// had what the recorded reply took from the history.
//
// A step is one request and its reply. Costs are in tokens at the price of plain input.
package bill

import (
	"slices"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// Prices describe a provider.
type Prices struct {
	events.Cache
	// Minimum is the fewest tokens that it caches.
	Minimum int
}

// CommonMinimum is that of most of Anthropic's and OpenAI's models.
const CommonMinimum = 1024

// A Cost is what some requests come to.
type Cost struct {
	// Tokens were sent. Recalls are not among them.
	Tokens float64
	// Cached and Uncached are the cost with a prompt cache and without, recalls included.
	Cached, Uncached float64
}

func (c Cost) plus(o Cost) Cost {
	return Cost{Tokens: c.Tokens + o.Tokens, Cached: c.Cached + o.Cached, Uncached: c.Uncached + o.Uncached}
}

// A Tally sums steps.
type Tally struct {
	// Whole is the cost of sending the whole history, and Sent that of the contexts.
	Whole, Sent Cost
	Steps       int
	// Dependent steps have a reply that took something from the history. The context of
	// an Incomplete one lacked some of that.
	Dependent, Incomplete int
	// Unseen steps have a context that lacked some of the newest message.
	Unseen int
}

// Plus returns the sum of two tallies.
func (t Tally) Plus(o Tally) Tally {
	return Tally{
		Whole: t.Whole.plus(o.Whole), Sent: t.Sent.plus(o.Sent), Steps: t.Steps + o.Steps,
		Dependent: t.Dependent + o.Dependent, Incomplete: t.Incomplete + o.Incomplete, Unseen: t.Unseen + o.Unseen,
	}
}

// A Meter follows one conversation.
type Meter struct {
	Tally
	prices      Prices
	history     []block
	whole, sent cache
}

// NewMeter returns a meter with empty caches.
func NewMeter(p Prices) *Meter { return &Meter{prices: p, whole: cache{}, sent: cache{}} }

// Add appends to the history.
func (m *Meter) Add(messages ...events.Message) { m.history = append(m.history, blocksOf(messages)...) }

// Step counts a request that had this context, at the time of the history's newest message.
// It returns what the reply took from the history and the context lacked. The history must
// not be empty, and the caller adds the reply to it afterwards.
func (m *Meter) Step(context, reply []events.Message) (lost []string) {
	sent, newest := blocksOf(context), m.history[len(m.history)-1]
	step := Tally{Steps: 1, Whole: m.whole.send(m.history, newest.time, m.prices), Sent: m.sent.send(sent, newest.time, m.prices)}
	if latestWith(sent, strings.TrimSpace(newest.text)) < 0 {
		step.Unseen = 1
	}
	var sources []int
	for _, need := range needsOf(reply) {
		source := latestWith(m.history, need)
		if source < 0 {
			continue // the model made it up
		}
		step.Dependent = 1
		if latestWith(sent, need) < 0 {
			lost, sources = append(lost, need), append(sources, source)
		}
	}
	if len(lost) > 0 {
		step.Incomplete, step.Sent = 1, step.Sent.plus(m.recall(step.Sent.Tokens, sources))
	}
	m.Tally = m.Plus(step)
	return lost
}

// recall prices the request that a model would need to get these messages of the history
// back: the context again, and then each of them.
func (m *Meter) recall(context float64, sources []int) Cost {
	slices.Sort(sources)
	var recalled float64
	for _, i := range slices.Compact(sources) {
		recalled += m.history[i].tokens()
	}
	return Cost{Cached: m.prices.Of(context, context+recalled), Uncached: context + recalled}
}
