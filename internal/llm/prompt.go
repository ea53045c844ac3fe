package llm

import (
	"context"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/synapse"
)

// Prompt implements [Synapse].
func (c *Client) Prompt(ctx context.Context, text string) (string, error) {
	reply, _, _, err := c.PromptMetered(ctx, text)
	return reply, err
}

// PromptMetered implements [Meter].
func (c *Client) PromptMetered(ctx context.Context, text string) (answer string, inputTokens, outputTokens int, err error) {
	prompt := events.ContextMessage{Message: events.Message{Role: events.RoleUser, Text: text}}
	call := c.api.NewCall(c.settings, Request{Messages: []events.ContextMessage{prompt}, Whole: true, OneOff: true})
	answer, err = AnswerOf(c.do(ctx, call, func(string) {}))
	if err != nil {
		err = c.endpoint.Explain(err)
	}
	usage := call.Decoder.Usage()
	return answer, usage.InputTokens, usage.OutputTokens, err
}

// AnswerOf returns a reply as a [Synapse] gives it. One that is empty, refused or cut
// is an error, and is not worth another try: the local judge stands in.
func AnswerOf(reply Reply, err error) (string, error) {
	switch {
	case err != nil && Classify(err).Kind == Malformed:
		return "", &synapse.Error{Kind: provider.BadReply, Message: err.Error()}
	case err != nil:
		return "", err
	case reply.Refused:
		return "", provider.Fail(provider.Blocked, "the provider refused to answer")
	case reply.Cut:
		return "", provider.Fail(provider.BadReply, "the reply was cut at the server's token limit")
	case provider.Blank(reply.Message.Text):
		return "", provider.Fail(provider.BadReply, "the reply has no text")
	}
	return reply.Message.Text, nil
}
