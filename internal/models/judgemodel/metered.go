package judgemodel

import (
	"context"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/topic"
	"github.com/echo/echo/internal/stage"
	"github.com/echo/echo/internal/telemetry"
	"github.com/echo/echo/pkg/events"
)

// metered counts and traces an advisor's work. It is here so that pkg/record
// links neither Prometheus nor OpenTelemetry.
type metered struct{ stage.Advisor }

func meter[T any](ctx context.Context, purpose string, work func(context.Context) (T, events.Usage, error)) (T, events.Usage, error) {
	ctx, end := telemetry.Start(ctx, "model "+purpose)
	result, usage, err := work(ctx)
	end(err)
	telemetry.ModelCall(purpose, usage, err)
	return result, usage, err
}

func (m metered) Review(ctx context.Context, cases []topic.Case) ([]topic.Opinion, events.Usage, error) {
	return meter(ctx, "verdicts", func(ctx context.Context) ([]topic.Opinion, events.Usage, error) {
		return m.Advisor.Review(ctx, cases)
	})
}

func (m metered) Label(ctx context.Context, lines []core.Line, strict bool) (string, events.Usage, error) {
	return meter(ctx, "label", func(ctx context.Context) (string, events.Usage, error) { return m.Advisor.Label(ctx, lines, strict) })
}

func (m metered) Describe(ctx context.Context, text string, limit int) (string, events.Usage, error) {
	return meter(ctx, "stub", func(ctx context.Context) (string, events.Usage, error) { return m.Advisor.Describe(ctx, text, limit) })
}

func (m metered) Summarise(ctx context.Context, summary string, lines []core.Line, limit int) (string, events.Usage, error) {
	return meter(ctx, "summary", func(ctx context.Context) (string, events.Usage, error) {
		return m.Advisor.Summarise(ctx, summary, lines, limit)
	})
}
