package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/echo/echo/pkg/events"
)

// A turn shows one message's run. The reply goes to standard output, and what
// happens around it to standard error.
type turn struct {
	*console
	// message is the id that is answered, and run that of its run, once known.
	message, run string
	// open are the questions yet to be put.
	open             []events.Elicitation
	cancelled, ended bool

	// shown is the text so far of this attempt at this step.
	step, attempt int
	shown         strings.Builder
	midLine       bool
}

func (u *turn) stream(d events.Delta) error {
	switch {
	case d.Run != u.run || u.cancelled:
		return nil
	case u.json:
		return u.printJSON(map[string]any{"type": "delta", "data": d})
	case d.Step < u.step || d.Step == u.step && d.Attempt < u.attempt:
		return nil
	case d.Step > u.step || d.Attempt > u.attempt:
		if d.Retry != "" {
			u.remark(faint, "(the model failed: %s; trying again)", strings.ReplaceAll(d.Retry, "_", " "))
		}
		if d.Step == u.step && u.shown.Len() > 0 {
			u.remark(faint, "(the reply starts again)")
		}
		u.endLine()
		u.step, u.attempt = d.Step, d.Attempt
		u.shown.Reset()
	}
	u.write(d.Text)
	return u.out.err
}

func (u *turn) write(text string) {
	u.shown.WriteString(text)
	text = strings.ReplaceAll(text, "\r", "") // a CRLF may come in two pieces
	if text != "" {
		u.printf("%s", safe(text))
		u.midLine = !strings.HasSuffix(text, "\n")
	}
}

func (u *turn) endLine() {
	if u.midLine && !u.json {
		u.printf("\n")
	}
	u.midLine = false
}

func (u *turn) remark(style ansi.Style, format string, args ...any) {
	c := u.onStderr()
	if !u.json {
		u.endLine()
		c.printf("  %s\n", c.paint(style, oneLine(fmt.Sprintf(format, args...), c.width-2)))
	}
}

func (u *turn) see(e events.Event) (err error) {
	if u.json {
		err = u.printJSON(e)
	}
	run := dataOf[events.Run](e)
	if run.Message == u.message {
		u.run = run.Run
	}
	if run.Run != "" {
		if run.Run == u.run {
			err = cmp.Or(err, u.seeRun(e))
		}
		return err
	}
	ours := dataOf[events.Ref](e).ID == u.message
	switch {
	case e.Type == events.CommandRejected && ours:
		return new(dataOf[events.Error](e))
	case e.Type == events.MessageDuplicate && ours:
		u.ended = true
		u.remark(faint, "message %s was sent before, and gets no second reply", u.message)
	case e.Type == events.MessageExcluded && ours:
		u.remark(faint, "✗ off topic: it leaves the context once the talk moves on")
	case e.Type == events.TopicChanged:
		u.remark(faint, "◆ topic: %s", dataOf[events.Topic](e).Topic)
	case e.Type == events.RecordReset:
		return failedTurn{errors.New("the store has gone back in time, and may have lost the message; echoctl show says what it has")}
	case e.Type == events.RecordDeleted:
		return failedTurn{errors.New("the record was deleted")}
	}
	return err
}

func (u *turn) seeRun(e events.Event) error {
	switch e.Type {
	case events.ToolStarted:
		call := dataOf[events.Tool](e)
		u.remark(aside, "→ %s(%s)", call.Name, call.Arguments)
	case events.ToolFinished:
		if result := dataOf[events.ToolResult](e); result.Outcome == events.OutcomeOK {
			u.remark(faint, "← %s: %s", result.Name, result.Result)
		} else {
			u.remark(bad, "← %s, %s: %s", result.Name, result.Outcome, result.Result)
		}
	case events.ElicitationRequested:
		u.open = append(u.open, dataOf[events.Elicitation](e))
	case events.RunFailed:
		return failedTurn{fmt.Errorf("the reply failed: %w", new(dataOf[events.Error](e)))}
	case events.RunFinished:
		u.finish(dataOf[events.RunResult](e))
	}
	return nil
}

// finish shows what the stream, which is not stored, has missed.
func (u *turn) finish(result events.RunResult) {
	u.ended = true
	if u.json {
		return
	}
	shown, text := strings.TrimSpace(u.shown.String()), strings.TrimSpace(result.Text)
	if rest, ok := strings.CutPrefix(strings.TrimLeft(result.Text, " \n"), strings.TrimLeft(u.shown.String(), " \n")); ok {
		u.write(rest)
	} else if text != shown && text != "" && !result.Truncated {
		u.endLine()
		u.write(text)
	}
	switch result.Stop {
	case events.StopEnd:
	case events.StopLength:
		u.remark(faint, "(cut at the model's token limit)")
	default:
		u.remark(faint, "(%s)", strings.ReplaceAll(result.Stop, "_", " "))
	}
}
