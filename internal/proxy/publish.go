package proxy

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/proxy/history"
	"github.com/echo/echo/pkg/events"
)

const (
	// A command has up to so many messages, so that a long history holds up no other record.
	commandMessages = core.Batch
	// commandBytes of messages leave room for the rest of a command, and for one's rounds.
	commandBytes, roundsBytes = 640 << 10, 320 << 10
)

// sendRequest publishes the messages that the record lacks.
func (t *turn) sendRequest(ctx context.Context) receipt {
	c, view := t.conversation, t.view
	from := t.sender.firstUnsent(t.place.record, c, view, t.began)
	if t.place.returns { // the other branch's rewind may be on its way, and not yet in the view
		from = 0
	}
	if from == len(c.links) && !view.Beyond && t.call.Options == nil {
		return receipt{}
	}
	first := t.command(from)
	first.Options, first.Exchange.Defaults = t.call.Options, new(t.defaults())
	first.Exchange.Ends = view.Beyond && from == len(c.links)
	size := 0
	for _, m := range c.messages[from:] {
		size += len(c.Pieces[m.piece].Raw)
	}
	return t.sender.send(ctx, t.life, t.place.record, size, t.commandsFrom(first))
}

// commandsFrom fills a command with the messages after those that it follows, and as many more
// commands as they need. The sender runs it, off the request's path.
func (t *turn) commandsFrom(command events.Command) iter.Seq[events.Command] {
	return func(yield func(events.Command) bool) {
		size := 0
		for i := command.Exchange.After; i < len(t.messages); i++ {
			m, note := t.stored(t.Pieces[t.messages[i].piece], t.links[i], t.began)
			if size > 0 && (size+len(m.Raw) > commandBytes || len(command.Messages) == commandMessages) {
				if !yield(command) {
					return
				}
				command, size = t.command(i), 0
			}
			command.Messages, command.Exchange.Notes = append(command.Messages, m), append(command.Exchange.Notes, note)
			size += len(m.Raw) + len(m.Text) + 1
		}
		yield(command)
	}
}

// sendReply publishes a reply, with the rounds that it was made of, and the usage.
func (t *turn) sendReply(ctx context.Context, piece history.Piece, link string, rounds []history.Round) receipt {
	usage, now := t.usage, time.Now()
	t.sender.noteReply(t.place.record, t.conversation, link)
	return t.sender.send(ctx, t.life, t.place.record, len(piece.Raw), func(yield func(events.Command) bool) {
		command := t.command(len(t.links))
		m, note := t.stored(piece, link, now)
		for _, round := range rounds {
			note.Rounds = append(note.Rounds, json.RawMessage(round.Reply))
		}
		if len(rounds) > 0 {
			note.RoundTokens, note.RoundRoom = roundTokens(rounds), t.recallRoom()
		}
		t.noteMemories(&note)
		command.Messages, command.Exchange.Notes, command.Exchange.Usage = []events.Message{m}, []events.ExchangeNote{note}, &usage
		yield(command)
	})
}

// sendUsage publishes the usage of a request whose reply is not recorded.
func (t *turn) sendUsage(ctx context.Context) {
	if t.usage.Requests == 0 {
		return
	}
	command := events.Command{Type: events.CommandExchange, Exchange: &events.Exchange{Usage: new(t.usage)}}
	t.sender.send(ctx, t.life, t.place.record, 0, func(yield func(events.Command) bool) { yield(command) })
}

// command returns one without messages, which follows the first so many.
// It names its user, so that ingest can keep it out of another's record.
func (t *turn) command(after int) events.Command {
	command := events.Command{
		Type: events.CommandExchange, Exchange: &events.Exchange{After: after, Link: t.linkAt(after), Reserve: t.reserve, Blind: !t.CanRecall},
	}
	if t.call.User != "" {
		command.Options = &events.Options{User: &t.call.User}
	}
	return command
}

func (c *conversation) stored(piece history.Piece, link string, at time.Time) (events.Message, events.ExchangeNote) {
	m, omitted := history.Stored(c.Format, piece)
	m.Time.Time = at.UTC()
	return m, events.ExchangeNote{Link: link, Omitted: omitted}
}
