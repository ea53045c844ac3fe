package agent_test

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/echo/echo/internal/agent"
	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
	"github.com/echo/echo/pkg/tool"
)

func TestRestartAndAnswerTwice(t *testing.T) {
	var booked atomic.Int32
	book := doing("book_slot", func(context.Context, tool.Call) (string, error) { return fmt.Sprint("booking ", booked.Add(1)), nil })
	bubble(t, agent.Agent{Tools: []tool.Tool{book}}, []reply{calls("book_slot", `{}`, "elicit_selection", choose), says("Done.")}, func(r *rig) {
		r.ask("Book")
		q := r.question()
		synctest.Wait()
		r.restart()
		const answer = `{"type":"answer","elicitation":%q,"value":%s}`
		if code := r.sendTo(record, answer, q.ID, `"c"`); code != events.CodeInvalidAnswer {
			t.Errorf("an invalid answer: %q", code)
		}
		if described, _ := r.reader.Record(t.Context(), record); dump(described.Elicitations) != dump([]any{q}) || described.Run.Run != q.Run {
			t.Errorf("record %+v", described)
		}
		r.answer(q, `"a"`)
		if code := r.sendTo(record, answer, q.ID, `"b"`); code != events.CodeNotFound {
			t.Errorf("a second answer: %q", code)
		}
		r.finished(events.StopEnd)
		time.Sleep(time.Minute)
		if seen := transcript(r.asked()[1]); booked.Load() != 1 || len(r.asked()) != 2 || !strings.HasSuffix(seen, `booking 1 | tool:The user answered: "a"`) {
			t.Errorf("%d bookings, %d requests: %s", booked.Load(), len(r.asked()), seen)
		}
	})
}

func TestAnswersInReverseReachTheirOwnCalls(t *testing.T) {
	multi := `{"component":"multi","text":"Any?","options":["x","y"]}`
	doctors := `{"text":"Who?","doctors":[{"id":"d1","name":"A","fee":5}]}`
	bubble(t, agent.Agent{}, []reply{calls("elicit_selection", choose, "elicit_selection", multi, "elicit_doctor", doctors), says("Done.")}, func(r *rig) {
		r.ask("Go")
		open := map[string]events.Elicitation{}
		for range 3 {
			q := r.question()
			open[q.Component] = q
		}
		r.send(`{"type":"answer","elicitation":%q,"action":"decline"}`, open["doctor_list"].ID)
		r.answer(open["multi"], `["y"]`)
		r.answer(open["pills"], `"b"`)
		r.finished(events.StopEnd)
		const want = `tool:The user answered: "b" | tool:The user answered: ["y"] | tool:The user declined to answer.`
		if seen := transcript(r.asked()[1]); !strings.HasSuffix(seen, want) {
			t.Errorf("the model saw %s", seen)
		}
	})
}

func TestAnswerAfterTheCallWasEvicted(t *testing.T) {
	bubble(t, agent.Agent{}, []reply{calls("elicit_selection", choose), says("Done.")}, func(r *rig) {
		r.send(`{"type":"configure","options":{"capacity":4}}`)
		r.ask("Go")
		q := r.question()
		for i := range 20 {
			r.send(`{"role":"assistant","text":"Note %d"}`, i)
		}
		synctest.Wait()
		r.answer(q, `"a"`)
		r.finished(events.StopEnd)
		if seen := transcript(r.asked()[1]); !strings.HasSuffix(seen, `user:Go | assistant: | tool:The user answered: "a"`) {
			t.Errorf("the model saw %s", seen)
		}
	})
}

func TestExpiryAndSupersession(t *testing.T) {
	ask := calls("elicit_selection", choose)
	bubble(t, agent.Agent{}, []reply{ask, ask, says("Fine.")}, func(r *rig) {
		r.ask("First")
		q := r.question()
		r.finished(events.StopExpired)
		if late := time.Since(q.ExpiresAt); late < 0 || late > 2*time.Second || next[events.Closed](r, events.ElicitationClosed).Outcome != events.OutcomeExpired {
			t.Errorf("expired %v after its time", late)
		}
		r.ask("Second")
		r.question()
		r.ask("Third")
		r.finished(events.StopSuperseded)
		r.finished(events.StopEnd)
		if next[events.Closed](r, events.ElicitationClosed).Outcome != events.OutcomeSuperseded || !strings.HasSuffix(transcript(r.asked()[2]), "(superseded). | user:Third") {
			t.Errorf("the model saw %s", transcript(r.asked()[2]))
		}
	})
}

func TestSupersededRunWaitsForItsWrite(t *testing.T) {
	write := doing("write", func(context.Context, tool.Call) (string, error) { time.Sleep(10 * time.Second); return "written", nil })
	bubble(t, agent.Agent{Tools: []tool.Tool{write}}, []reply{calls("write", `{}`, "elicit_selection", choose), says("Fine.")}, func(r *rig) {
		r.ask("First")
		r.question()
		r.ask("Second")
		r.result(events.OutcomeError, "superseded")
		r.result(events.OutcomeOK, "written")
		r.finished(events.StopSuperseded)
		r.finished(events.StopEnd)
	})
}

func TestSecretsReachOneToolAndNothingElse(t *testing.T) {
	const code, token = "482913", "tok/<4711>"
	got := make(chan string, 10)
	leaky := func(_ context.Context, call tool.Call) (string, error) {
		got <- fmt.Sprintf("%s %v", call.Arguments, call.Context)
		return "", fmt.Errorf("refused %s for %s", call.Arguments, dump(call.Context))
	}
	pass := `{"code":"SECRET"}`
	replies := []reply{
		calls("elicit_otp", `{"text":"Code?"}`), calls("search", `{"query":"SECRET"}`), calls("verify", pass, "mail", pass), calls("verify", pass), says("Done."),
		calls("verify", pass), says("Done."),
	}
	bubble(t, agent.Agent{Tools: []tool.Tool{doing("verify", leaky), doing("mail", leaky)}}, replies, func(r *rig) {
		r.send(`{"text":"Go","reply":true,"tool_context":{"token":"old-token","user":7}}`)
		q := r.question()
		r.restart()
		r.sendTo(record, `{"type":"answer","elicitation":%q,"value":"%s7"}`, q.ID, code)
		r.send(`{"type":"answer","elicitation":%q,"value":%q,"tool_context":{"token":%q}}`, q.ID, code, token)
		r.result(events.OutcomeOK, "echo_secret_")
		r.result(events.OutcomeError, "search may not be given a secret")
		r.result(events.OutcomeError, "another tool")
		r.result(events.OutcomeError, `refused {"code":"[hidden]"} for {"token":"[hidden]","user":7}`)
		r.result(events.OutcomeError, "refused")
		r.finished(events.StopEnd)
		r.hasNoSecrets()
		r.ask("Again")
		r.result(events.OutcomeError, "no longer valid")
		r.finished(events.StopEnd)
		if want := fmt.Sprintf(`{"code":%q} map[token:%s user:7]`, code, token); len(got) != 2 || <-got != want {
			t.Errorf("the tools got %d calls, want two with %s", len(got), want)
		}
		for _, secret := range []string{code, "4711>", "old-token"} {
			r.lacks(secret, r.all(""), r.asked(), r.stored())
		}
	})
}

func TestSecretTools(t *testing.T) {
	mail := doing("mail", func(context.Context, tool.Call) (string, error) { return "sent", nil })
	replies := []reply{calls("elicit_otp", `{"text":"Code?"}`), calls("mail", `{"body":"it is SECRET"}`), says("Done.")}
	bubble(t, agent.Agent{Tools: []tool.Tool{mail}, SecretTools: []string{"verify"}}, replies, func(r *rig) {
		r.ask("Go")
		r.answer(r.question(), `"482913"`)
		r.result(events.OutcomeOK, "")
		r.result(events.OutcomeError, "mail may not be given a secret")
	})
}

func TestAToolAsksTwiceAndItsStateIsSecret(t *testing.T) {
	pay := tool.Tool{Name: "pay", Run: func(_ context.Context, call tool.Call) (tool.Result, error) {
		switch {
		case len(call.Answers) == 0:
			return tool.Ask("", tool.OTP("Code?", 0), tool.URL("Terms", "https://example.com/terms")), nil
		case call.State == "":
			return tool.Ask(string(call.Answers[0].Value), tool.Pills("Pay with "+string(call.Answers[0].Value), tool.Options("yes")...)), nil
		}
		return tool.Text(fmt.Sprint("right: ", call.State == `"482913"`)), nil
	}}
	bubble(t, agent.Agent{Tools: []tool.Tool{pay}}, []reply{calls("pay", `{}`), says("Done.")}, func(r *rig) {
		r.ask("Go")
		r.answer(r.question(), `"482913"`)
		r.send(`{"type":"answer","elicitation":%q}`, r.question().ID)
		q := r.question()
		r.restart()
		r.lacks("482913", r.all(""), r.stored())
		r.answer(q, `"yes"`)
		r.result(events.OutcomeOK, "right: true")
		r.finished(events.StopEnd)
		r.hasNoSecrets()
	})
}

func TestHeldCallResumesWhereItIsHeld(t *testing.T) {
	for _, dies := range []bool{false, true} {
		var released atomic.Int32
		held := tool.Tool{Name: "held", Run: func(_ context.Context, call tool.Call) (tool.Result, error) {
			if len(call.Answers) > 0 {
				return tool.Text(fmt.Sprint("released: ", released.Load())), nil
			}
			result := tool.Ask("", tool.Pills("Which?", tool.Options("a")...))
			result.Release = func() { released.Add(1) }
			return result, nil
		}}
		bubble(t, agent.Agent{Tools: []tool.Tool{held}}, []reply{calls("held", `{}`), says("Done.")}, func(r *rig) {
			r.ask("Go")
			q := r.question()
			synctest.Wait()
			r.start() // which gets all wake-ups from here on
			want := "released: 0"
			if dies {
				r.kill()
				want = "released: 1"
			}
			began := time.Now()
			r.answer(q, `"a"`)
			r.result(events.OutcomeOK, want)
			r.finished(events.StopEnd)
			if took := time.Since(began); (took > time.Second) != dies {
				t.Errorf("holder dies %v: resumed after %v", dies, took)
			}
			if time.Sleep(time.Second); released.Load() != 1 || r.runner.Load(t.Context(), record, core.AllParts).Run() != nil {
				t.Errorf("released %d times", released.Load())
			}
		})
	}
}

func TestOpenQuestionsHoldNoGoroutines(t *testing.T) {
	bubble(t, agent.Agent{}, []reply{calls("elicit_selection", choose)}, func(r *rig) {
		for i := range 1000 {
			r.sendTo(fmt.Sprint("r", i), `{"text":"Go","reply":true}`)
			synctest.Wait()
		}
		stacks := make([]byte, 16<<20)
		stacks = stacks[:runtime.Stack(stacks, true)]
		if open := len(r.all(events.ElicitationRequested)); open != 1000 || bytes.Contains(stacks, []byte("internal/agent.")) || runtime.NumGoroutine() > 100 {
			t.Errorf("%d questions are open, with %d goroutines:\n%.4000s", open, runtime.NumGoroutine(), stacks)
		}
	})
}
