package agent

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/telemetry"
)

// The spans have the names and attributes of OpenTelemetry's conventions for
// generative AI. No attribute holds what a user, a model or a tool wrote.

// startModelCall begins the span of a call to the model. Its end also counts the
// call, unless ctx cut it short, which says nothing of the model.
func startModelCall(ctx context.Context, record, run, agent string, step int) (_ context.Context, end func(llm.Reply, error)) {
	ctx, endSpan := telemetry.Start(ctx, "chat", telemetry.Record(record), attribute.String("echo.run", run), attribute.Int("echo.step", step),
		attribute.String("gen_ai.operation.name", "chat"), attribute.String("gen_ai.agent.name", agent))
	return ctx, func(reply llm.Reply, err error) {
		trace.SpanFromContext(ctx).SetAttributes(attribute.Int("echo.attempts", reply.Usage.Calls),
			attribute.Int("gen_ai.usage.input_tokens", reply.Usage.InputTokens), attribute.Int("gen_ai.usage.output_tokens", reply.Usage.OutputTokens))
		if err == nil || ctx.Err() == nil {
			telemetry.ModelCall("agent", reply.Usage, err)
		}
		endSpan(err)
	}
}

func startToolCall(ctx context.Context, j job) (_ context.Context, end func(error)) {
	return telemetry.Start(ctx, "execute_tool "+j.offer.Name,
		telemetry.Record(j.call.Record), attribute.String("echo.run", j.ref.Run), attribute.Int("echo.step", j.ref.Step),
		attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", j.offer.Name))
}
