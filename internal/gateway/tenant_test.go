package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/echo/echo/internal/gateway"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/reads"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

// holds is eventually for a part of an answer's body.
func holds(t *testing.T, part string, ask func() answer) {
	t.Helper()
	eventually(t, 200, func() answer {
		a := ask()
		if !strings.Contains(a.body, part) {
			a.status = 0
		}
		return a
	})
}

func TestAKeyIsStoredAsAHashAndEndsOnEveryReplica(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	config := withProxy(t, n)
	operator, replica := start(t, n, config, gateway.Limits{}), start(t, n, config, gateway.Limits{})
	acme, id := operator.key("acme")
	spare, _ := operator.key("acme")
	key := acme.secret()
	stored := fmt.Sprintf("%s", must(n.Store.Register(t.Context(), "tenants", "")).Entries)
	if told := stored + operator.get("/v1/tenants/acme").want(200, id).body; strings.Contains(told, key[len(key)-20:]) || !strings.Contains(stored, id) {
		t.Errorf("the store and a description have %s", told)
	}

	elsewhere := replica.as(key) // at once, before that replica has refreshed its keys
	elsewhere.write("demo", "", "Hello")
	operator.get("/v1/records/acme:demo").want(200, `"record":"acme:demo"`)
	operator.get(demo).want(404)
	guest := replica.as(acme.token("demo", ""))
	streams := []stream{elsewhere.follow(demo + "/events"), guest.follow(demo + "/events")}
	replica.as("").get(demo + "/events?access_token=" + key).want(401)
	replica.as(strings.Replace(key, "acme", "globex", 1)).get(demo).want(401)

	acme.do("DELETE", "/v1/tenants/acme/keys/"+id, "").want(403)
	operator.do("DELETE", "/v1/tenants/globex/keys/"+id, "").want(404)
	if a := operator.do("DELETE", "/v1/tenants/acme/keys/"+key, "").want(404); strings.Contains(a.body, key) {
		t.Errorf("the error repeats the key: %s", a.body)
	}
	operator.do("DELETE", "/v1/tenants/acme/keys/"+id, "").want(200)
	acme.get(demo).want(401, "revoked")
	for _, s := range streams {
		if err := s.end(); err != nil {
			t.Error(err)
		}
	}
	elsewhere.get(demo).want(401)
	guest.get(demo).want(401)
	replica.with("Echo-Token", key).proxiedBody(completions, chatOf("Hello")).want(401)
	spare.get(demo).want(200)
	operator.get("/v1/tenants").want(200, `[{"tenant":"acme"`)
	if logged := fmt.Sprint(operator.logs.All(), replica.logs.All()); strings.Contains(logged, key) {
		t.Errorf("the log has %s", logged)
	}
}

func TestWithoutATokenABadlyPastedKeyIsNotTheOperator(t *testing.T) {
	t.Parallel()
	c := start(t, pipeline(t), gateway.Config{Upstreams: upstreamOf(t, sayKey)}, gateway.Limits{})
	acme, _ := c.key("acme")
	for _, pasted := range []string{"Bearer " + acme.secret(), `"` + acme.secret() + `"`, acme.secret()[1:]} {
		c.with("Echo-Token", pasted).proxied("POST", messages).want(401)
	}
	c.with("Echo-Token", acme.secret()).proxied("POST", messages).want(200)
}

// A cutOff store cannot be asked for the keys.
type cutOff struct {
	store.Store
	lasts atomic.Bool
}

func (c *cutOff) Register(ctx context.Context, name, known string) (store.Register, error) {
	if c.lasts.Load() {
		return store.Register{}, errors.New("dial redis.internal: refused")
	}
	return c.Store.Register(ctx, name, known)
}

func TestAReplicaThatCannotCheckAKeyOnlyPassesItUpstream(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	db, config := &cutOff{Store: n.Store}, withProxy(t, n)
	config.Reader = &reads.Reader{Store: db, Finder: n.Reader.Finder}
	acme, _ := start(t, n, config, gateway.Limits{}).key("acme")
	acme.write("demo", `{"user":"ann"}`, "My narwhal likes to sleep under the pier.")
	s := acme.follow(demo + "/events")
	asker := acme.with("Echo-Token", acme.secret()).with("Echo-User", "ann")

	db.lasts.Store(true)
	if err := s.end(); err != nil {
		t.Error(err)
	}
	if a := acme.get(demo).want(503, "cannot be checked"); strings.Contains(a.body, "redis") {
		t.Errorf("a tenant is told %s", a.body)
	}
	if a := asker.proxiedBody(completions, chatOf("Where does my narwhal sleep?")).want(200); strings.Contains(a.body, "pier") {
		t.Errorf("a key that may have been revoked got a memory: %s", a.body)
	}
	db.lasts.Store(false)
	acme.get("/v1/records").want(200, `"total":1`)
	asker.proxiedBody(completions, chatOf("Where does my narwhal sleep?")).want(200, "pier")
}

func TestLimitsAnswer429AndSpareTheOthers(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	entered, release := make(chan struct{}), make(chan struct{})
	config := gateway.Config{Token: ownerToken, GuestRate: 0.001, Upstreams: upstreamOf(t, func(http.ResponseWriter, *http.Request) {
		entered <- struct{}{}
		<-release
	})}
	operator := start(t, n, config, gateway.Limits{})
	acme, _ := operator.key("acme")
	globex, _ := operator.key("globex")
	refused := func(a answer, parts ...string) {
		t.Helper()
		if wait := a.want(429, parts...).header.Get("Retry-After"); wait == "" || wait == "0" {
			t.Errorf("%s: Retry-After is %q", a.what, wait)
		}
	}

	guest := acme.as(acme.token("demo", ""))
	guest.get(demo).want(404)
	refused(guest.get(demo), "record's tokens")
	refused(acme.as(acme.token("demo", "")).get(demo))
	globex.as(globex.token("demo", "")).get(demo).want(404)

	operator.do("PUT", "/v1/tenants/acme/limits", `{"streams":2}`).want(200)
	s, done := acme.follow(demo+"/events"), make(chan struct{})
	asker := acme.with("Echo-Token", acme.secret())
	go func() {
		defer close(done)
		asker.proxied("POST", messages)
	}()
	<-entered
	refused(acme.get("/v1/records/other/events"), "2 streams")
	refused(asker.proxied("POST", messages), "rate_limit_error")
	globex.follow(demo + "/events").Close()
	close(release)
	<-done
	s.Close()
	eventually(t, 200, func() answer { return acme.get(demo + "/events") })

	operator.do("PUT", "/v1/tenants/acme/limits", `{"requests_per_second":0.001}`).want(200)
	acme.get("/v1/records").want(200)
	refused(acme.get("/v1/records"), "0.001 requests a second")
	refused(asker.proxied("POST", messages))
	globex.get("/v1/records").want(200)
	for _, bad := range []string{`{"streams":-1}`, `{"stream":1}`, `{"streams":1} x`, ``} {
		operator.do("PUT", "/v1/tenants/acme/limits", bad).want(400)
	}
	holds(t, `"requests":4,"limited":0`, func() answer { return operator.get("/v1/tenants/globex") }) // saved a moment later
}

func TestUsageIsCountedForEachTenantAndOutlastsARecord(t *testing.T) {
	t.Parallel()
	n := withAgent(t, func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "Hello."} })
	operator := start(t, n, withProxy(t, n), gateway.Limits{})
	acme, _ := operator.key("acme")
	operator.key("globex")
	s := acme.follow(demo + "/events")
	acme.send(`{"id":"m1","text":"Hello","reply":true}`).want(200)
	acme.send(`{"id":"m1","text":"Hello","reply":true}`).want(200)
	s.until(events.RunFinished)
	acme.send(`{"type":"delete"}`).want(200)
	acme.with("Echo-Token", acme.secret()).proxiedBody(completions, chatOf("Hello")).want(200)
	operator.write("demo", "", "The operator's own.")

	want := fmt.Sprintf(`"usage":{"requests":5,"limited":0,"messages":4,"models":{"calls":1,"input_tokens":%d,"output_tokens":%d},"proxy":{"requests":1,`,
		llmtest.InputTokens, llmtest.OutputTokens)
	holds(t, want, func() answer { return operator.get("/v1/tenants/acme") })
	acme.get("/v1/status").want(200, `"messages":4`, `"limits":{"requests_per_second":250,"streams":512}`)
	operator.get("/v1/tenants/globex").want(200, `"requests":0,"limited":0,"messages":0`)
	operator.get("/v1/tenants/nobody").want(404)
}

func TestDeletingATenantErasesIt(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	operator := start(t, n, gateway.Config{Token: ownerToken}, gateway.Limits{})
	acme, _ := operator.key("acme")
	neighbour, _ := operator.key("acme2")
	for _, c := range []caller{acme, neighbour, operator} {
		c.write("demo", `{"user":"ann"}`, "The walrus is called Tusk.")
	}
	acme.write("nobodys", "", "The walrus again.")
	acme.post("/v1/records/unborn/commands?wait=true", `{"format":"openai","raw":{"role":"walrus"}}`).want(400)
	guest := acme.as(acme.token("demo", ""))

	operator.do("DELETE", "/v1/tenants/acme?timeout=1ms", "").want(202, "false")
	operator.post("/v1/tenants/acme/keys", "").want(409, "being erased")
	eventually(t, 200, func() answer { return operator.do("DELETE", "/v1/tenants/acme", "") })
	acme.get(demo).want(401)
	operator.get("/v1/records").want(200, `"total":2`, `"acme2:demo"`)
	operator.get("/v1/tenants/acme").want(404)
	for _, record := range []string{"demo", "nobodys", "unborn"} {
		if left := operator.follow("/v1/records/acme:" + record + "/events").until(events.RecordDeleted); len(left) != 1 {
			t.Errorf("%s still has %v", record, left)
		}
	}
	if err := n.Bus.Rejections(t.Context(), "*", func(r events.Rejection) bool { t.Errorf("%+v is kept", r); return true }); err != nil {
		t.Error(err)
	}

	anew, _ := operator.key("acme")
	anew.get("/v1/users/ann/search?q=walrus").want(200, `{"messages":[]}`)
	guest.get(demo).want(401)
	neighbour.get("/v1/users/ann/search?q=walrus").want(200, "Tusk")
}

// proxiedBody is proxied for a POST.
func (c caller) proxiedBody(path, body string) answer {
	c.t.Helper()
	response := c.request("POST", path, strings.NewReader(body))
	defer response.Body.Close()
	return answer{t: c.t, what: "POST " + path, body: string(must(io.ReadAll(response.Body))), status: response.StatusCode, header: response.Header}
}
