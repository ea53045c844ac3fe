package gateway_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/gateway"
	"github.com/echo/echo/internal/llm/llmtest"
	"github.com/echo/echo/internal/proxy"
	"github.com/echo/echo/internal/proxy/upstream"
	"github.com/echo/echo/pkg/events"
)

// key makes one, and returns a caller that has it, with its id.
func (c caller) key(tenant string) (caller, string) {
	c.t.Helper()
	made := decode[events.Key](c.post("/v1/tenants/"+tenant+"/keys", "").want(200))
	return c.as(made.Key), made.ID
}

func (c caller) secret() string { return strings.TrimPrefix(c.header.Get("Authorization"), "Bearer ") }

// write gives a record options, if there are any, and then messages m1, m2 and so on.
func (c caller) write(record, options string, texts ...string) {
	c.t.Helper()
	path := "/v1/records/" + record + "/commands?wait=true&timeout=2m"
	if options != "" {
		c.post(path, `{"type":"configure","options":`+options+`}`).want(200)
	}
	for i, text := range texts {
		c.post(path, fmt.Sprintf(`{"id":"m%d","text":%q}`, i+1, text)).want(200)
	}
}

// withProxy returns a config whose upstream "local" is a model that repeats all that it is sent.
func withProxy(t *testing.T, n *app.Node) gateway.Config {
	model := llmtest.OpenAI(t, func(r llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: fmt.Sprint("I got ", r.Messages)} })
	p := proxy.New(t.Context(), proxy.Config{Leads: n.Store, Records: n.Reader, Bus: n.Bus, Log: n.Log})
	t.Cleanup(func() { p.Close(0) })
	local := must(upstream.New("local", model.URL, events.Options{Memory: new(true)}))
	return gateway.Config{Token: ownerToken, Proxy: p.Serve, Upstreams: map[string]*upstream.Upstream{"local": local}}
}

const completions = "/proxy/local/chat/completions"

func chatOf(text string) string {
	return fmt.Sprintf(`{"model":"m","messages":[{"role":"user","content":%q}]}`, text)
}

func toolCall(name, arguments string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + name + `","arguments":` + arguments + `}}`
}

// A probe is a request that the tenant globex makes, and what is to come of it. In it, {record}
// stands for a name of a record, {user} for ann, and {tenant} for acme, the other tenant.
type probe struct {
	query, body string
	// key and token are the statuses with globex's key, and with a token of its record demo.
	key, token int
	// shows is in the answer to the key: something of globex's own.
	shows string
}

const own = "walrus of globex"

// wall has the probes of every operation in openapi.yaml.
var wall = map[string][]probe{
	"listRecords": {
		{key: 200, token: 403, shows: `"total":2`}, {query: "user=ann&order=recent", key: 200, token: 403, shows: `"total":2`},
		{query: "q=acme", key: 200, token: 403, shows: `"total":0`}, {query: "q=ledger", key: 200, token: 403, shows: `"total":0`},
		{query: "limit=1", key: 200, token: 403, shows: `"next":"demo"`}, {query: "cursor=a", key: 200, token: 403, shows: `"total":2`},
		{query: "tenant=acme", key: 403, token: 403},
	},
	"getRecord":    {{key: 200, token: 200, shows: `"record":"demo","title":"Of globex"`}},
	"listMessages": {{key: 200, token: 200, shows: own}},
	"getOutline":   {{key: 200, token: 403, shows: `"compactions":[]`}},
	"getContext":   {{query: "q=Where+does+my+narwhal+sleep", key: 200, token: 200, shows: `"kind":"memory","record":"old"`}},
	"recall":       {{key: 200, token: 200, shows: own}},
	"search":       {{query: "q=walrus", key: 200, token: 200, shows: own}},
	"lookup":       {{body: `{"name":"echo_search","arguments":{"query":"narwhal"}}`, key: 200, token: 403, shows: "narwhal of globex"}},
	"followEvents": {{key: 200, token: 200, shows: `"record":"demo"`}},
	"sendCommand": {
		{query: "wait=true&timeout=2m", body: `{"text":"Hello"}`, key: 200, token: 200, shows: `"record":"demo"`},
		{query: "wait=true&timeout=2m", body: `{"type":"pin","message":"none"}`, key: 404, token: 403, shows: "record demo has no message"},
	},
	"issueToken":  {{key: 200, token: 403, shows: `"record":"demo"`}},
	"searchUser":  {{query: "q=narwhal", key: 200, token: 403, shows: `"record":"old"`}, {query: "q=narwhal&tenant=acme", key: 403, token: 403}},
	"exportUser":  {{key: 200, token: 403, shows: own}, {query: "tenant=acme", key: 403, token: 403}},
	"eraseUser":   {{query: "tenant=acme", key: 403, token: 403}, {query: "timeout=25", key: 200, token: 403, shows: "true"}},
	"getStatus":   {{key: 200, token: 403, shows: `"backlog":null`}},
	"listTenants": {{key: 403, token: 403}},
	"getTenant":   {{key: 403, token: 403}},
	"eraseTenant": {{key: 403, token: 403}},
	"setLimits":   {{body: `{"streams":1}`, key: 403, token: 403}},
	"createKey":   {{key: 403, token: 403}},
	"revokeKey":   {{key: 403, token: 403}},
	"proxy":       {{body: chatOf("Where does my narwhal sleep?"), key: 200, token: 401, shows: "narwhal of globex"}},
	"mcp": {
		{body: toolCall("list_records", `{"user":"ann"}`), key: 200, token: 403, shows: `"record":"old"`},
		{body: toolCall("get_context", `{"record":"{record}"}`), key: 200, token: 403, shows: own},
		{body: toolCall("search", `{"record":"{record}","query":"walrus"}`), key: 200, token: 403, shows: own},
		{body: toolCall("recall", `{"record":"{record}","id":"m1"}`), key: 200, token: 403, shows: own},
		{body: toolCall("add_message", `{"record":"{record}","text":"Hello"}`), key: 200, token: 403, shows: "status"},
		{body: toolCall("label_record", `{"record":"{record}","memory":true}`), key: 200, token: 403, shows: "settled"},
		{body: toolCall("search_user", `{"user":"ann","query":"narwhal"}`), key: 200, token: 403, shows: "narwhal of globex"},
		{body: toolCall("export_user", `{"user":"ann"}`), key: 200, token: 403, shows: own},
		{body: toolCall("erase_user", `{"user":"ann"}`), key: 200, token: 403, shows: `"erased":true`},
	},
}

// try makes a probe's request for a record, and returns the answer, or for a stream its first events.
func (p probe) try(c caller, method, path, record, keyID string) answer {
	c.t.Helper()
	fill := strings.NewReplacer("{record}", record, "{user}", "ann", "{tenant}", "acme", "{id}", keyID, "{archive_id}", "m1")
	path, body := fill.Replace(path)+"?"+p.query, fill.Replace(p.body)
	if strings.HasPrefix(path, "/proxy/") {
		a := c.as("sk").with("Echo-Token", c.secret()).with("Echo-User", "ann").with("Echo-Record", record).proxiedBody(completions, body)
		if a.status == 200 { // the record lags behind the answer, and must not turn up in a later probe
			holds(c.t, `"proxy":{"requests":1`, func() answer { return c.get("/v1/records/" + a.header.Get("Echo-Record")) })
		}
		return a
	}
	a := c.do(method, path, body)
	if a.status == 200 && strings.Contains(path, "/events") && record == "demo" {
		events := c.follow(path)
		defer events.Close()
		a.body = fmt.Sprint(events.until("message.accepted"))
	}
	return a
}

// Two tenants and the operator have the same names for their records and their user. One of the
// tenants then tries every operation, and must neither see nor change anything of the others.
func TestNoRouteCrossesATenantsWall(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	config := withProxy(t, n)
	config.GuestRate = 1e6
	operator := start(t, n, config, gateway.Limits{})
	acme, acmesKey := operator.key("acme")
	globex, _ := operator.key("globex")
	fill := func(c caller, who string) {
		c.write("demo", `{"user":"ann","memory":true,"title":"Of `+who+`"}`, "The walrus of "+who+" is called Tusk.")
		c.write("old", `{"user":"ann"}`, "My narwhal of "+who+" likes to sleep under the pier.")
	}
	fill(acme, "acme")
	fill(operator, "acme's landlord")
	acme.write("ledger", "", "The ledger of acme.")
	operator.do("PUT", "/v1/tenants/globex/limits", `{"requests_per_second":1e6}`).want(200)
	others := func() string {
		tenant := gjson.Get(operator.get("/v1/tenants/acme").want(200).body, "[keys,limits,usage.messages]").Raw
		return tenant + operator.get("/v1/records?tenant=acme").body + operator.get("/v1/records?user=ann").body + acme.get("/v1/users/ann/export").body
	}
	before := others()

	untried := maps.Clone(wall)
	for _, path := range slices.Sorted(maps.Keys(openAPI.At("paths").Object())) {
		for method := range openAPI.At("paths", path).Object() {
			id := openAPI.At("paths", path, method, "operationId").Strings()[0]
			if delete(untried, id); len(wall[id]) == 0 {
				t.Errorf("%s %s has no probe: add %q to wall", method, path, id)
			}
			for _, p := range wall[id] {
				for _, left := range decode[events.Records](globex.get("/v1/records")).Records {
					globex.post("/v1/records/"+left.Record+"/commands?wait=true&timeout=2m", `{"type":"delete"}`).want(200)
				}
				fill(globex, "globex")
				walk(t, p, globex, strings.ToUpper(method), path, acmesKey)
			}
		}
	}
	if len(untried) > 0 {
		t.Errorf("openapi.yaml has none of %v", slices.Collect(maps.Keys(untried)))
	}
	for _, tool := range gjson.Get(globex.post("/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).body, "result.tools.#.name").Array() {
		if !slices.ContainsFunc(wall["mcp"], func(p probe) bool { return strings.Contains(p.body, tool.Raw) }) {
			t.Errorf("the tool %s has no probe", tool)
		}
	}
	if after := others(); after != before || !strings.Contains(before, "walrus of acme") {
		t.Errorf("the others had\n%s\nand now have\n%s", before, after)
	}
}

func walk(t *testing.T, p probe, globex caller, method, path, keyID string) {
	t.Helper()
	guest := globex.as(globex.token("demo", ""))
	seen := []answer{
		p.try(guest, method, path, "demo", keyID).want(p.token),
		p.try(globex, method, path, "demo", keyID).want(p.key, p.shows),
	}
	if strings.Contains(seen[0].body, "narwhal") || strings.Contains(seen[0].body, `"ann"`) {
		t.Errorf("%s shows a record token more than its record: %s", seen[0].what, seen[0].body)
	}
	for _, record := range []string{"ledger", "acme:demo", "acme%3Ademo", ":demo", "..%2Facme:demo"} {
		seen = append(seen, p.try(globex, method, path, record, keyID))
		if a := p.try(guest, method, path, record, keyID); a.status != 401 && a.status != 403 {
			t.Errorf("%s: a token of another record gets %d", a.what, a.status)
		}
	}
	for _, a := range seen {
		told := a.body + fmt.Sprint(a.header)
		if strings.Contains(told, "f acme") || strings.Contains(told, "globex:") || strings.Contains(told, `"record":"acme`) || strings.Contains(told, keyID) {
			t.Errorf("%s: %d %.600s", a.what, a.status, told)
		}
	}
}
