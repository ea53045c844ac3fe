package reply

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/pkg/events"
)

// done ends a stream of Chat Completions, and of other APIs behind some gateways.
const done = "[DONE]"

// progress is how far a round has come.
type progress struct {
	// waiting have been read, and wait until the dialect knows whose call they hold.
	waiting []frame
	// held finish the reply, and last end the answer. Both are in their final form.
	// They go out at Close, and never if another round follows.
	held, last []frame
	// hasData says that the answer has said something, and ended that its last event has come.
	hasData, ended bool
	// isReply says that the round has finished, and that all which the client got of it was read.
	isReply bool
}

// failure says why an answer that was read to its end is no reply.
func (p *progress) failure(s *splice) error {
	passedOn := p.hasData && !s.understood && !s.later
	switch {
	case s.reported:
		return ErrReported
	case s.ending != unfinished, passedOn:
		return nil
	}
	return ErrUnfinished
}

// relay reads an answer to its end, and sends what may go at once.
func (r *Relay) relay(contentType string, in *scanner) error {
	in.detect(contentType, r.format == events.FormatGemini)
	if r.splice.later && in.framing != r.out.framing {
		return cmp.Or(in.failure(), errUnspliceable)
	}
	r.out.framing = in.framing
	for {
		for f, ok := in.next(); ok; f, ok = in.next() {
			r.take(f)
		}
		if in.err != nil {
			break
		}
		// Nothing that is ready may wait for a read.
		if err := r.out.flush(); err != nil {
			return err
		}
		in.fill()
	}
	r.release()
	if errors.Is(in.err, errTooLarge) && !r.splice.altered() {
		return r.passRest(in)
	}
	if err := r.out.flush(); err != nil || r.round.ended {
		return err
	}
	return in.failure()
}

// passRest relays what is too large to read.
func (r *Relay) passRest(in *scanner) error {
	r.splice.understood, r.round.hasData = false, true
	r.splice.ending = unfinished
	if err := r.Close(); err != nil {
		return err
	}
	_, err := io.Copy(r.out.w, in.rest())
	return err
}

// take reads the next frame, and passes it on unless it must wait.
func (r *Relay) take(f frame) {
	r.round.hasData = r.round.hasData || f.data != "" && f.data != done && !f.open
	f.isObject = isObject(f.data)
	switch {
	case r.out.framing == wholeBody:
		r.takeWhole(f)
		return
	case r.round.ended:
		r.round.last = append(r.round.last, f)
		return
	case f.isObject:
		r.dialect.read(gjson.Parse(f.data))
	case strings.HasPrefix(f.data, "{") && !f.open:
		r.splice.garbled = true
	}
	r.round.waiting = append(r.round.waiting, f)
	if !r.dialect.undecided() {
		r.release()
	}
}

func (r *Relay) takeWhole(f frame) {
	if f.isObject {
		f = f.with(r.dialect.whole(gjson.Parse(f.data)), wholeBody)
	}
	switch {
	case r.splice.reported:
		r.out.add(f)
	case !r.mayBetray(f):
		r.round.last = append(r.round.last, f)
	}
}

// release passes on the frames that wait.
func (r *Relay) release() {
	for _, f := range r.round.waiting {
		r.pass(f)
	}
	clear(r.round.waiting)
	r.round.waiting = r.round.waiting[:0]
}

func (r *Relay) pass(f frame) {
	if r.round.ended || f.closes || f.data == done {
		r.round.ended = true
		r.round.last = append(r.round.last, f)
		return
	}
	if !f.isObject {
		if !r.mayBetray(f) {
			r.out.add(f)
		}
		return
	}
	shown := r.dialect.show(gjson.Parse(f.data))
	if shown.now != "" {
		r.out.add(f.with(shown.now, r.out.framing))
	}
	if shown.held != "" {
		r.round.held = append(r.round.held, f.with(shown.held, r.out.framing))
	}
	if shown.last != "" {
		r.round.ended = true
		r.round.last = append(r.round.last, f.with(shown.last, r.out.framing))
	}
}

// mayBetray is true of a frame that was cut off and may be part of a hidden call.
func (r *Relay) mayBetray(f frame) bool {
	isCut := f.open && !f.isObject
	return isCut && r.splice.hide && (r.splice.altered() || strings.Contains(f.raw, events.ToolRecall))
}

// isObject leaves long data to encoding/json, which bounds the depth.
func isObject(data string) bool {
	const short = 8 << 10
	switch {
	case !strings.HasPrefix(data, "{"):
		return false
	case len(data) <= short:
		return gjson.Valid(data)
	}
	return json.Valid([]byte(data))
}
