package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/gateway"
	"github.com/echo/echo/internal/gateway/gatewaytest"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/role/ingest"
	"github.com/echo/echo/internal/role/topicworker"
)

const turn = demo + "/commands?timeout=2m&context="

func TestACommandIsAnsweredWithItsContext(t *testing.T) {
	t.Parallel()
	c := open(t, pipeline(t))
	for i, format := range []string{"echo", "openai", "responses", "anthropic", "gemini"} {
		command := fmt.Sprintf(`{"id":"m%d","text":"The sky is blue, says number %[1]d."}`, i)
		first := c.post(turn+format+"&wait=true", command).want(200, fmt.Sprint("number ", i))
		if again, read := c.post(turn+format, command).want(200), c.get(demo+"/context?format="+format); first.body != read.body || again.body != read.body {
			t.Errorf("%s: the turn has %s, its retry %s, and a read %s", format, first.body, again.body, read.body)
		}
	}
	c.post(turn+"openai", `{"id":"m0","text":"Other text."}`).want(409, "id_conflict")
	c.post(turn+"openai", `{"type":"delete"}`).want(400, "no context")
	c.post(turn+"klingon", `{"text":"Not taken."}`).want(400, "context: ")
	c.post(demo+"/commands?max_tokens=5", `{"text":"Not taken."}`).want(400, "needs context")
	c.get(demo).want(200, `"messages":5`)
	c.post(turn+"openai&max_tokens=1", `{"text":"The sky is blue and wide."}`).want(422, "over_budget", "has been taken")
	c.get(demo).want(200, `"messages":6`)
}

func TestATurnNeedsIngestAlone(t *testing.T) {
	t.Parallel()
	c := open(t, gatewaytest.Pipeline(t, app.Config{}, ingest.Role))
	c.post(turn+"openai", `{"text":"The sky is blue."}`).want(200, "The sky is blue.")
	c.post(demo+"/commands?context=openai&wait=true&timeout=3", `{"text":"The sun is yellow."}`).want(200, "The sun is yellow.")

	n := gatewaytest.Pipeline(t, app.Config{}, topicworker.Role)
	alone := start(t, n, gateway.Config{Reader: &reads.Reader{Store: n.Store}}, gateway.Limits{})
	alone.post(demo+"/commands?context=openai&timeout=3", `{"text":"Anyone?"}`).want(504, "same id")
}

func TestATurnShowsNoMoreThanARead(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	c := start(t, n, withProxy(t, n), gateway.Limits{})
	c.send(`{"role":"system","text":"The password is ` + hidden + `."}`).want(200)
	c.post(turn+"echo", `{"text":"The sky is blue."}`).want(200, hidden)
	acme, _ := c.key("acme")
	for who, other := range map[string]caller{"a guest": c.as(c.token("demo", "")), "a tenant": acme} {
		if a := other.post(turn+"echo", `{"text":"The sun is yellow."}`).want(200, "yellow"); strings.Contains(a.body, hidden) || strings.Contains(a.body, "acme") {
			t.Errorf("%s got %s", who, a.body)
		}
	}
}
