package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/pkg/events"
)

const token = "token-of-the-patient"

// steps are the model's calls. CODE stands for the reference to the code.
var steps = [][]llmtest.Call{
	{{Name: "search_guidelines", Arguments: `{"query":"sore throat"}`}},
	{{Name: "elicit_selection", Arguments: `{"component":"pills","text":"How long?","options":["A day","Three days or more"]}`}},
	{{Name: "elicit_selection", Arguments: `{"component":"multi","text":"Any of these?","options":["Fever","Cough"]}`}},
	{{Name: "list_doctors"}},
	{{Name: "elicit_doctor", Arguments: `{"text":"Who?","doctors":[{"id":"d1","name":"Dr Example"},{"id":"d2","name":"Dr Sample"}]}`}},
	{{Name: "send_code"}},
	{{Name: "elicit_otp", Arguments: `{"text":"Your code, please."}`}},
	{{Name: "book", Arguments: `{"doctor":"d2","slot":"Tuesday 10:00","code":"CODE"}`}},
}

// moments counts where a conversation can be cut: at each of 9 model calls, 4
// tool calls and 4 questions.
const moments = 17

// receptionist goes by the request alone, since any one may be repeated.
func receptionist(r llmtest.Request) llmtest.Reply {
	done := len(slices.DeleteFunc(slices.Clone(r.Messages), func(m llmtest.Message) bool { return len(m.Calls) == 0 }))
	if done == len(steps) {
		return llmtest.Reply{Text: "You are booked: " + r.Last().Text}
	}
	calls := slices.Clone(steps[done])
	calls[0].Arguments = strings.Replace(calls[0].Arguments, "CODE", core.Reference.FindString(r.Last().Text), 1)
	return llmtest.Reply{Calls: calls}
}

// visit is one conversation, with a clinic of its own.
type visit struct {
	*pipeline
	clinic  *clinic
	handler http.Handler
	code    atomic.Pointer[string]
	passed  atomic.Int32
	killAt  int32
}

func (v *visit) moment() {
	if v.passed.Add(1) == v.killAt {
		v.replaceAgent()
	}
}

// ServeHTTP has a moment after a tool has done its work, and before it says so.
func (v *visit) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Mcp-Method") != "tools/call" {
		v.handler.ServeHTTP(w, r)
		return
	}
	held := httptest.NewRecorder()
	v.handler.ServeHTTP(held, r)
	v.moment()
	maps.Copy(w.Header(), held.Header())
	w.WriteHeader(held.Code)
	_, _ = io.Copy(w, held.Body) // the worker may be dead
}

func TestOneBookingWhereverTheWorkerIsKilled(t *testing.T) {
	var current atomic.Pointer[visit]
	model := llmtest.Gemini(t, func(r llmtest.Request) llmtest.Reply {
		current.Load().moment()
		return receptionist(r)
	})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { current.Load().ServeHTTP(w, r) }))
	t.Cleanup(site.Close)
	p := startPipeline(t, model.URL, site.URL)

	for killAt := range int32(moments + 1) {
		v := &visit{pipeline: p, killAt: killAt}
		v.clinic = newClinic(token, func(code string) { v.code.Store(&code) })
		v.handler = v.clinic.handler()
		current.Store(v)
		record, requests := fmt.Sprint("visit", killAt), len(model.Requests())
		seen, err := v.talk(t.Context(), record)
		if err != nil {
			t.Fatalf("killed at %d: %v", killAt, err)
		}
		result, _ := events.DataOf[events.RunResult](seen[len(seen)-1])
		v.clinic.mu.Lock()
		if len(v.clinic.bookings) != 1 || result.Stop != events.StopEnd || !strings.Contains(result.Text, "BK-001") {
			t.Errorf("killed at %d: bookings %+v, result %+v", killAt, v.clinic.bookings, result)
		}
		v.clinic.mu.Unlock()
		// Only the call that the kill cut short is made twice.
		if passed := v.passed.Load(); passed < moments || passed > moments+min(killAt, 1) {
			t.Errorf("killed at %d: %d calls and questions, want %d", killAt, passed, moments)
		}

		messages, err1 := p.Messages(t.Context(), record, events.Query{})
		context, err2 := p.Context(t.Context(), record, events.Query{})
		described, err3 := p.Record(t.Context(), record)
		all, err := json.Marshal([]any{seen, messages, context, described, model.Requests()[requests:], p.logged()})
		if err := errors.Join(err, err1, err2, err3); err != nil {
			t.Fatal(err)
		}
		// The code's digits may also occur within an id or a time.
		if leak := regexp.MustCompile(`.{0,80}(` + token + `|[^0-9a-z.]` + *v.code.Load() + `[^0-9a-z])`).Find(all); leak != nil {
			t.Errorf("killed at %d: a secret is in %s", killAt, leak)
		}
	}
}

var errFinished = errors.New("the run has finished")

// talk plays the patient, and returns the events up to the end of the run.
func (v *visit) talk(ctx context.Context, record string) (seen []events.Event, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	go v.hurry(ctx, record)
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
		case events.ToolFinished:
			if result, _ := events.DataOf[events.ToolResult](e); result.Outcome != events.OutcomeOK {
				return fmt.Errorf("%s: %s", e.Type, e.Data)
			}
		case events.ElicitationRequested:
			v.moment()
			q, _ := events.DataOf[events.Elicitation](e)
			value := map[string]string{"pills": `"Three days or more"`, "multi": `["Fever","Cough"]`, "doctor_list": `"d2"`}[q.Component]
			if q.Secret {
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
