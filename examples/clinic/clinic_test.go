//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/echo/echo/pkg/events"
)

const token = "token-of-the-patient"

// moments counts where a conversation can be cut: at each of 10 model calls, 4
// tool calls and 5 questions.
const moments = 19

// visit is one conversation, with a clinic of its own.
type visit struct {
	*pipeline
	clinic *clinic
	site   http.Handler
	code   atomic.Pointer[string]
	passed atomic.Int32
	killAt int32
	// mistype makes the patient's first code wrong.
	mistype bool

	mu       sync.Mutex
	requests []string // to the model
}

func (p *pipeline) newVisit(killAt int32) *visit {
	v := &visit{pipeline: p, killAt: killAt}
	v.clinic = newClinic(token, func(code string) { v.code.Store(&code) })
	v.site = v.clinic.site()
	p.current.Store(v)
	return v
}

func (v *visit) moment() {
	if v.passed.Add(1) == v.killAt {
		v.replaceAgent()
	}
}

// ServeHTTP has a moment after the model or a tool has done its work, and before
// it says so.
func (v *visit) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/mcp" {
		body, _ := io.ReadAll(r.Body) // the stand-in refuses one that is cut short
		r.Body = io.NopCloser(bytes.NewReader(body))
		v.mu.Lock()
		v.requests = append(v.requests, fmt.Sprint(r.Header, string(body)))
		v.mu.Unlock()
	} else if r.Header.Get("Mcp-Method") != "tools/call" {
		v.site.ServeHTTP(w, r)
		return
	}
	held := httptest.NewRecorder()
	v.site.ServeHTTP(held, r)
	v.moment()
	maps.Copy(w.Header(), held.Header())
	w.WriteHeader(held.Code)
	_, _ = io.Copy(w, held.Body) // the worker may be dead
}

func TestClinic(t *testing.T) {
	p := startPipeline(t, "")
	for killAt := range int32(moments + 1) {
		t.Run(fmt.Sprint("killed at ", killAt), func(t *testing.T) {
			v, record := p.newVisit(killAt), fmt.Sprint("visit", killAt)
			if killAt < moments { // the last is left to the sweep, as in a deployment
				go p.hurry(t.Context(), record)
			}
			v.book(t, record)
			// Only the call that the kill cut short is made twice.
			if passed := v.passed.Load(); passed < moments || passed > moments+min(killAt, 1) {
				t.Errorf("%d calls and questions, want %d", passed, moments)
			}
		})
	}
	t.Run("a mistyped code", func(t *testing.T) {
		v := p.newVisit(0)
		v.mistype = true
		v.book(t, "mistyped")
	})
}

// book holds the conversation, and demands one booking and no secret anywhere.
func (v *visit) book(t *testing.T, record string) {
	seen, err := v.talk(t.Context(), record)
	must(t, err)
	result, _ := events.DataOf[events.RunResult](seen[len(seen)-1])
	v.clinic.mu.Lock()
	defer v.clinic.mu.Unlock()
	if len(v.clinic.bookings) != 1 || result.Text != "You are booked with Dr Sample on Tuesday 10:00. Your booking code is BK-001." {
		t.Errorf("bookings %+v, result %+v", v.clinic.bookings, result)
	}

	messages, err1 := v.Messages(t.Context(), record, events.Query{})
	context, err2 := v.Context(t.Context(), record, events.Query{})
	described, err3 := v.Record(t.Context(), record)
	reads, err := json.Marshal([]any{seen, messages, context, described})
	must(t, errors.Join(err, err1, err2, err3))
	v.mu.Lock()
	defer v.mu.Unlock()
	// The code's digits may also occur within an id, a number or a time.
	secret := regexp.MustCompile(token + `|(^|[^0-9A-Za-z.])` + *v.code.Load() + `($|[^0-9A-Za-z])`)
	for place, text := range map[string]string{
		"the events and reads": string(reads), "the model's requests": strings.Join(v.requests, "\n"),
		"the logs": v.logged(), "Redis": v.stored(t, record), "the streams": v.streamed(t, record),
	} {
		if text == "" {
			t.Errorf("found nothing in %s to look through", place)
		}
		if !strings.Contains(text, token) && !strings.Contains(text, *v.code.Load()) {
			continue // much quicker than the pattern
		}
		if at := secret.FindStringIndex(text); at != nil {
			t.Errorf("a secret is in %s: %s", place, text[max(0, at[0]-80):at[1]])
		}
	}
}

var errFinished = errors.New("the run has finished")

// talk plays the patient, and returns the events up to the end of the run.
func (v *visit) talk(ctx context.Context, record string) (seen []events.Event, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := v.Send(ctx, record, events.Command{Message: events.Message{
		Text: "I have a sore throat and would like to see a doctor", Reply: true, ToolContext: map[string]any{"token": token},
	}}); err != nil {
		return nil, err
	}
	err = v.Follow(ctx, record, 0, func(e events.Event) error {
		switch seen = append(seen, e); e.Type {
		case events.RunFinished:
			return errFinished
		case events.RunFailed, events.CommandRejected:
			return fmt.Errorf("%s: %s", e.Type, e.Data)
		case events.ElicitationRequested:
			v.moment()
			q, _ := events.DataOf[events.Elicitation](e)
			value := map[string]string{"pills": `"Three days or more"`, "multi": `["Fever","Cough"]`, "doctor_list": `"d2"`}[q.Component]
			switch {
			case strings.Contains(string(q.Input), askSlot):
				value = `"Tuesday 10:00"`
			case q.Secret && v.mistype:
				value, v.mistype = `"`+strings.Map(func(digit rune) rune { return digit ^ 1 }, *v.code.Load())+`"`, false
			case q.Secret:
				value = `"` + *v.code.Load() + `"`
			}
			return v.Send(ctx, record, events.Command{Type: events.CommandAnswer, Elicitation: q.ID, Value: json.RawMessage(value)})
		}
		return nil
	})
	if errors.Is(err, errFinished) {
		err = nil
	}
	return seen, err
}
