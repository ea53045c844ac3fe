package stage

import (
	"context"
	"fmt"
	"math"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/window"
	"github.com/echo/echo/internal/tokenizer"
	"github.com/echo/echo/pkg/events"
)

// Archive is the stage that makes stubs, evicts, and keeps the summary. Like
// Topic it folds with local texts first, to learn which ones a model must write.
type Archive struct {
	Summariser Summariser
	// Advisor, if set, writes the stubs and the summary.
	Advisor Advisor
	Log     *zap.Logger
}

// Part implements Stage.
func (Archive) Part() core.Part { return core.PartWindow }

// Reads implements Stage.
func (Archive) Reads() []core.Part { return core.WindowParts }

// Pass implements Stage.
func (a Archive) Pass(ctx context.Context, pass *Pass) (Next, error) {
	s := &passSummariser{Archive: a, texts: map[string]string{}}
	for {
		s.open = nil
		tx := pass.BeginWindow()
		more := window.Fold(tx, s)
		if len(s.open) == 0 || tx.Err() != nil {
			tx.Window.Usage = tx.Window.Usage.Plus(s.usage)
			return Next{Now: more}, tx.Err()
		}
		if !pass.Claimed() {
			return Next{}, ErrNeedsClaim
		}
		s.ask(ctx, pass.Record)
		if ctx.Err() != nil {
			return Next{}, context.Cause(ctx)
		}
	}
}

// A passSummariser answers the fold from what the model has written during one pass,
// and notes what it has yet to be asked.
type passSummariser struct {
	Archive
	// texts holds "" where the model failed.
	texts map[string]string
	open  []textRequest
	usage events.Usage
}

func (s *passSummariser) ask(ctx context.Context, record string) {
	for _, request := range s.open {
		text, usage, err := request.ask(ctx)
		s.usage = s.usage.Plus(usage)
		if err != nil {
			warnOfModel(ctx, s.Log, request.what, record, err)
			text = ""
		}
		s.texts[request.key] = text
	}
}

type textRequest struct {
	what, key string
	ask       func(context.Context) (string, events.Usage, error)
}

func (s *passSummariser) Describe(n int, text string, limit int) string {
	return s.write(textRequest{"a stub", fmt.Sprint(n), func(ctx context.Context) (string, events.Usage, error) {
		return s.Advisor.Describe(ctx, text, limit)
	}}, func() string { return s.Local().Describe(n, text, limit) })
}

func (s *passSummariser) Summarise(summary string, lines []core.Line, limit int) string {
	if len(s.open) > 0 {
		return summary // what is evicted, and so the lines, may yet change
	}
	if s.Advisor != nil { // while there is room, quoting is free, and needs no claim
		quoted := s.Local().Summarise(summary, lines, math.MaxInt)
		if quoted != "" && tokenizer.Count(quoted) <= limit {
			return quoted
		}
	}
	key := fmt.Sprint(lines[0].N, lines[len(lines)-1].N, len(lines), limit, " ", summary)
	next := s.write(textRequest{"the summary", key, func(ctx context.Context) (string, events.Usage, error) {
		return s.Advisor.Summarise(ctx, summary, lines, limit)
	}}, func() string { return s.Local().Summarise(summary, lines, limit) })
	if next == "" {
		return summary
	}
	return next
}

func (s *passSummariser) Local() window.Summariser { return localSummariser{s.Archive} }

// A localSummariser gives "" where the Summariser fails.
type localSummariser struct{ Archive }

func (s localSummariser) Describe(_ int, text string, limit int) string {
	description, _ := safely(s.Log, func() string { return s.Summariser.Describe(text, limit) })
	return description
}

func (s localSummariser) Summarise(summary string, lines []core.Line, limit int) string {
	next, _ := safely(s.Log, func() string { return s.Summariser.Summarise(summary, lines, limit) })
	return next
}

func (s localSummariser) Local() window.Summariser { return s }

func (s *passSummariser) write(request textRequest, local func() string) string {
	text, asked := s.texts[request.key]
	if s.Advisor != nil && !asked {
		s.open = append(s.open, request)
	}
	if text == "" {
		text = local()
	}
	return text
}
