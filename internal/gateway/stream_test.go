package gateway_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/gateway"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/pkg/events"
)

func TestStreamStartsBeforeTheRecordAndResumes(t *testing.T) {
	t.Parallel()
	c := open(t, pipeline(t))
	s := c.follow(demo + "/events")
	c.post("/v1/records/other/commands?wait=true", `{"text":"Not for demo."}`).want(200)
	c.send(`{"text":"One\n\nevent: forged\r\ndata: x"}`).want(200)
	c.send(`{"text":"Two"}`).want(200)
	c.send(`{"type":"cancel"}`).want(200)
	all := s.until(events.CancelAccepted)
	for i, f := range all {
		if f.id != fmt.Sprint(i+1) || !strings.Contains(f.data, `"record":"demo","seq":`+f.id+`,"type":"`+f.event+`"`) {
			t.Errorf("frame %d is %v", i+1, f)
		}
	}
	for after := range all {
		byQuery := c.follow(fmt.Sprint(demo, "/events?after=", after))
		byHeader := c.with("Last-Event-ID", fmt.Sprint(after)).follow(demo + "/events?after=1")
		for _, s := range []stream{byQuery, byHeader} {
			if got := s.until(events.CancelAccepted); !slices.Equal(got, all[after:]) {
				t.Errorf("after %d: %v", after, got)
			}
		}
	}
	c.with("Last-Event-ID", "x").get(demo+"/events").want(400, "Last-Event-ID")

	c.send(`{"type":"delete"}`).want(200)
	c.send(`{"text":"Again"}`).want(200)
	if got := s.until(events.MessageAccepted); got[0].event != events.RecordDeleted {
		t.Errorf("after the delete: %v", got)
	}
}

func TestDeltasComeWithinTheirRun(t *testing.T) {
	t.Parallel()
	reply := strings.Repeat("word ", 30) + "end."
	release := make(chan struct{})
	c := open(t, withAgent(t, llmtest.Replies(llmtest.Reply{Text: reply, Wait: release})))
	early := c.follow(demo + "/events")
	const runs = 10
	for i := range runs {
		c.post(demo+"/commands", fmt.Sprintf(`{"text":"Question %d","reply":true}`, i)).want(202)
	}
	c.follow(demo + "/events").until(events.RunStarted)
	late := c.follow(demo + "/events") // it joins a run under way
	close(release)
	for _, s := range []stream{early, late} {
		for range runs {
			if before := s.until(events.RunStarted); slices.ContainsFunc(before, func(f frame) bool { return f.event == "delta" }) {
				t.Fatalf("a delta came outside a run: %v", before)
			}
			var text string
			for _, f := range s.until(events.RunFinished) {
				var d events.Delta
				if f.event == "delta" && f.id == "" && json.Unmarshal([]byte(f.data), &d) == nil {
					text += d.Text
				}
			}
			if text != reply {
				t.Fatalf("the deltas make %q", text)
			}
		}
	}
}

func TestStalledReaderHurtsNoOther(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	patient := start(t, n, gateway.Config{Grace: time.Hour}, gateway.Limits{Write: time.Hour})
	strict := start(t, n, gateway.Config{}, gateway.Limits{Write: 200 * time.Millisecond, Streams: 1})
	patient.follow(demo + "/events") // and never read
	strict.follow(demo + "/events")
	reader := patient.follow(demo + "/events")

	// More than the sockets' buffers hold.
	text := strings.Repeat("x", 900<<10)
	for seq := range uint64(12) {
		e := events.Event{V: 1, Record: "demo", Seq: seq + 1, Type: events.SummaryUpdated, Data: must(events.Marshal(events.Summary{Text: text}))}
		if _, err := n.Bus.Emit(t.Context(), "demo", []bus.Outgoing{{Kind: e.Type, ID: fmt.Sprint(seq), Data: must(events.Marshal(e))}}, seq); err != nil {
			t.Fatal(err)
		}
		for line := ""; len(line) < len(text); {
			line = must(reader.lines.ReadString('\n'))
		}
	}
	patient.post("/v1/records/other/commands?wait=true&timeout=2m", `{"text":"Hello"}`).want(200)
	eventually(t, 200, func() answer { return strict.get("/v1/records/other/events") })
	patient.stop() // it would take the hour if it waited for the stalled reader
}

func TestStreamsAreLimited(t *testing.T) {
	t.Parallel()
	c := start(t, pipeline(t), gateway.Config{}, gateway.Limits{Streams: 3, GuestStreams: 1, KeepAlive: 20 * time.Millisecond})
	guest := c.as(c.token("demo", ""))
	first := guest.follow(demo + "/events")
	if f := must(first.next()); f.comment != "keep-alive" {
		t.Errorf("an idle stream has %v", f)
	}
	c.as(c.token("demo", "")).get(demo+"/events").want(429, "record's tokens")
	c.as(c.token("other", "")).follow("/v1/records/other/events")
	c.follow(demo + "/events")
	c.get(demo+"/events").want(429, "3 streams")
	first.Close()
	eventually(t, 200, func() answer { return guest.get(demo + "/events") })
}

func TestStreamEndsWithItsToken(t *testing.T) {
	t.Parallel()
	c := open(t, pipeline(t))
	guest := c.as(c.token("demo", `{"ttl":3}`))
	if err := guest.follow(demo + "/events").end(); err != nil {
		t.Error(err)
	}
	eventually(t, 401, func() answer { return guest.get(demo + "/events") })
}
