package stage

import (
	"context"
	"fmt"
	"sync"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/topic"
	"github.com/echo/echo/pkg/events"
)

// A Judge answers at once, for free, and always the same to the same case.
type Judge interface {
	Weigh(topic.Case) topic.Opinion
	// HasTopic is false for a greeting and the like.
	HasTopic(text string) bool
	// Label names what the lines are about, narrowly if strict.
	Label(lines []core.Line, strict bool) string
}

// A Summariser shortens text at once and for free. Limits are in tokens.
type Summariser interface {
	// Describe writes the description in a stub.
	Describe(text string, limit int) string
	// Summarise adds lines to a summary. Adding them one by one must give the
	// same as adding them together.
	Summarise(summary string, lines []core.Line, limit int) string
}

// An Advisor does the work of a Judge and a Summariser with a model: slowly, at
// a price, and not always. Usage counts also when there is an error.
type Advisor interface {
	// Review gives an opinion on each case, in order.
	Review(ctx context.Context, cases []topic.Case) ([]topic.Opinion, events.Usage, error)
	Label(ctx context.Context, lines []core.Line, strict bool) (string, events.Usage, error)
	Describe(ctx context.Context, text string, limit int) (string, events.Usage, error)
	Summarise(ctx context.Context, summary string, lines []core.Line, limit int) (string, events.Usage, error)
}

// New returns the two stages for a kind of judge: "local", "llm" or "cascade", or
// "" for cascade if there is a model and local if it is nil.
func New(kind string, judge Judge, summariser Summariser, model Advisor, log *zap.Logger) (Topic, Archive, error) {
	switch kind {
	case "":
	case "local":
		model = nil
	case "llm", "cascade":
		if model == nil {
			return Topic{}, Archive{}, fmt.Errorf("judge %q needs a synapse", kind)
		}
	default:
		return Topic{}, Archive{}, fmt.Errorf("judge %q: want local, llm or cascade", kind)
	}
	topics := Topic{Judge: judge, Advisor: model, ReviewAll: kind == "llm", Log: log, toldOfLanguage: new(sync.Once)}
	return topics, Archive{Summariser: summariser, Advisor: model, Log: log}, nil
}
