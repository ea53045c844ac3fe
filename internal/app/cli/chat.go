package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

func chatCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "chat [RECORD]",
		Short: "Talk to the agent",
		Long: "Talk to the agent in a record, or in a new one. Each line is a message.\n" +
			"Ctrl-C cancels a reply. Ctrl-D or /quit leaves, and a run or question that is open waits for the next chat.",
		Example: "  echoctl chat\n  echoctl chat demo --tool-context '{\"token\":\"demo-patient\"}'",
		Args:    arguments(0, 1),
	}
	author := cmd.Flags().String("author", "", "`name` on your messages")
	toolContext := toolContextFlag(cmd.Flags())
	given := agentOptionFlags(cmd.Flags())
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		record := "chat-" + strings.ToLower(rand.Text()[:8])
		if len(args) > 0 {
			record = args[0]
		}
		options, err := given()
		if err != nil {
			return err
		}
		hidden, err := toolContext()
		if err != nil {
			return err
		}
		if options != (events.Options{}) {
			if _, err := r.do(ctx, defaultPatience, record, events.Command{Type: events.CommandConfigure, Options: &options}); err != nil {
				return err
			}
		}
		t, state, err := c.openChat(ctx, r, record, hidden)
		if err != nil {
			return err
		}
		defer t.feed.close()
		return t.converse(ctx, state, *author)
	})
}

// A chat follows the agent's runs in one record.
type chat struct {
	*console
	remote      *remote
	record      string
	toolContext map[string]any
	feed        *feed
}

func (c *console) openChat(ctx context.Context, r *remote, record string, toolContext map[string]any) (*chat, events.Record, error) {
	f, state, err := openFeed(ctx, r, record)
	return &chat{console: c, remote: r, record: record, toolContext: toolContext, feed: f}, state, err
}

// oneTurn sends a message that asks for a reply, and follows the run.
func (c *console) oneTurn(ctx context.Context, r *remote, record string, m events.Message) error {
	t, _, err := c.openChat(ctx, r, record, m.ToolContext)
	if err != nil {
		return err
	}
	defer t.feed.close()
	err = t.say(ctx, m)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// A failedTurn ends a chat only when its input is a script.
type failedTurn struct{ error }

func (t *chat) converse(ctx context.Context, state events.Record, author string) (err error) {
	_, typed := terminal(t.in.from)
	if typed {
		t.note("record %s, %s; Ctrl-C cancels a reply, Ctrl-D leaves", t.record, count(state.Messages, "message"))
	} else {
		t.note("record %s", t.record)
	}
	if state.Run != nil {
		err = t.follow(ctx, &turn{message: state.Run.Message, run: state.Run.Run, open: state.Elicitations})
	}
	for {
		if _, mendable := errors.AsType[failedTurn](err); typed && (mendable || refused(err)) {
			t.note("%v", err)
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var line string
		line, err = t.prompt(ctx, "you", false)
		switch {
		case line == "/quit" || line == "/exit":
			return nil
		case line != "":
			err = t.say(ctx, events.Message{Text: line, Author: author, Reply: true, ToolContext: t.toolContext})
		}
	}
}

func (t *chat) say(ctx context.Context, m events.Message) error {
	if m.ID == "" {
		m.ID = "m" + strings.ToLower(rand.Text()[:12])
	}
	if err := t.remote.Send(ctx, t.record, events.Command{Message: m}); err != nil {
		return err
	}
	return t.follow(ctx, &turn{message: m.ID})
}

// follow shows a turn until its run has ended. Ctrl-C cancels the run.
func (t *chat) follow(ctx context.Context, u *turn) error {
	u.console = t.console
	defer u.endLine()
	running, release := t.interrupts.take(ctx)
	err := t.watch(running, u)
	interrupted := errors.Is(err, errInterrupted) || err != nil && running.Err() != nil
	release()
	if !interrupted || ctx.Err() != nil {
		return err
	}
	if err := t.remote.Send(ctx, t.record, events.Command{Type: events.CommandCancel}); err != nil {
		return err
	}
	u.cancelled, u.midLine = true, u.midLine || t.out.terminal && len(u.open) == 0 // the terminal has shown ^C
	return t.watch(ctx, u)
}

func (t *chat) watch(ctx context.Context, u *turn) error {
	const slowStart = 10 * time.Second
	for began, warned := time.Now(), false; !u.ended; {
		if len(u.open) > 0 && !u.cancelled {
			u.endLine()
			if err := t.answer(ctx, u.open[0]); err != nil {
				return err
			}
			u.open = u.open[1:]
			continue
		}
		update, err := t.feed.next(ctx)
		switch {
		case err != nil:
			return err
		case update.Delta != nil:
			err = u.stream(*update.Delta)
		case update.Event != nil:
			err = u.see(*update.Event)
		case u.run == "" && !warned && time.Since(began) > slowStart:
			warned = true
			t.note("no run has started yet; echoctl status shows which role is missing or behind")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *chat) answer(ctx context.Context, q events.Elicitation) error {
	for {
		a, err := t.ask(ctx, tool.Question{Component: q.Component, Input: q.Input, Schema: q.Schema, Secret: q.Secret})
		if errors.Is(err, io.EOF) {
			t.note("the question stays open until %s; echoctl chat %s asks it again", describeTime(q.ExpiresAt), t.record)
		}
		if err != nil {
			return err
		}
		_, err = t.remote.do(ctx, defaultPatience, t.record, events.Command{
			Type: events.CommandAnswer, Elicitation: q.ID, Action: a.Action, Value: a.Value, Message: events.Message{ToolContext: t.toolContext},
		})
		switch {
		case hasCode(err, events.CodeInvalidAnswer):
			t.note("%v", err)
		case hasCode(err, events.CodeNotFound):
			t.note("the question was closed before this answer came")
			return nil
		case err != nil:
			return fmt.Errorf("answer %s: %w", q.ID, err)
		default:
			return nil
		}
	}
}
