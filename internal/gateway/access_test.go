package gateway_test

import (
	"net"
	"strings"
	"testing"

	"github.com/echo/echo/internal/gateway"
)

func TestEveryRouteRefusesABadToken(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	c := start(t, n, gateway.Config{Token: ownerToken}, gateway.Limits{})
	replica := start(t, n, gateway.Config{Token: ownerToken}, gateway.Limits{})
	rotated := start(t, n, gateway.Config{Token: "the-token-of-last-year"}, gateway.Limits{})
	c.send(`{"id":"m1","text":"The sky is blue."}`).want(200)
	good := replica.token("demo", `{"ttl":3600}`)
	altered := []byte(good)
	if altered[20] = 'A'; string(altered) == good {
		altered[20] = 'B'
	}
	bad := []struct {
		token  string
		status int
		has    string
	}{
		{"", 401, "no token"},
		{"wrong", 401, "not one of"},
		{ownerToken[:len(ownerToken)-1], 401, "not one of"},
		{string(altered), 401, "not one of"},
		{good[:12], 401, "not one of"},
		{rotated.token("demo", ""), 401, "not one of"},
		{c.token("demo", `{"ttl":"1ns"}`), 401, "expired"},
		{c.token("other", ""), 403, "forbidden"},
		{c.token("DEMO", ""), 403, "forbidden"},
	}
	for _, rt := range gateway.Routes() {
		path, body := example(rt)
		for _, b := range bad {
			if a := c.as(b.token).do(rt.Method, path, body).want(b.status, b.has); b.status == 401 && a.header.Get("WWW-Authenticate") == "" {
				t.Errorf("%s has no WWW-Authenticate", a.what)
			}
			if a := c.as("").do(rt.Method, path+"&access_token="+b.token, body); a.status != 401 && a.status != 403 {
				t.Errorf("%s: got %d", a.what, a.status)
			}
		}
		c.as("").do(rt.Method, path+"&access_token="+ownerToken, body).want(401)
		c.with("Authorization", "Basic "+ownerToken).do(rt.Method, path, body).want(401, "Bearer")

		status := c.with("Authorization", "bearer "+ownerToken).do(rt.Method, path, body).status
		if isUnknown := status == 404 && !rt.Tenants; status >= 300 && !isUnknown {
			t.Errorf("%s refuses the owner with %d", rt.Path, status)
		}
		if !rt.Guests {
			status = 403
		}
		c.as(good).do(rt.Method, path, body).want(status)
		if !strings.HasSuffix(rt.Path, "/events") {
			status = 401
		}
		c.as("").do(rt.Method, path+"&access_token="+good, body).want(status)
	}
	c.send(`{"type":"cancel"}`).want(200)
	c.get(demo).want(200, `"messages":3`) // m1, the owner's and the guest's
	c.as("").get("/").want(200)
}

func TestWithoutATokenOnlyLoopbackIsServed(t *testing.T) {
	t.Parallel()
	n := pipeline(t)
	c := open(t, n)
	for host, status := range map[string]int{
		"localhost:8080": 200, "LOCALHOST": 200, "127.0.0.1": 200, "[::1]:8080": 200,
		"rebound.example": 403, "localhost.example:8080": 403, "127.0.0.1.example": 403, "0.0.0.0:8080": 403,
	} {
		c.with("Host", host).get("/v1/records").want(status)
		c.with("Host", host).get("/").want(status)
		c.with("Host", host).with("Origin", "http://"+host).post("/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).want(status)
	}
	c.as("left-over").get("/v1/records").want(401)
	c.as(c.token("demo", "")).get("/v1/records").want(403)
	open(t, n).as(c.token("demo", "")).get(demo).want(401) // its key is its own

	proxied := start(t, n, gateway.Config{Token: ownerToken}, gateway.Limits{}).with("Host", "echo.example")
	proxied.with("Origin", "https://echo.example").post("/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).want(200)
}

// public is a listener on loopback that says it is not.
type public struct{ net.Listener }

func (public) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero, Port: 8080} }

func TestOffLoopbackNeedsAToken(t *testing.T) {
	for address, refusal := range map[string]string{
		"127.0.0.1:0": "", "localhost:8080": "", "[::1]:8080": "",
		":8080": "ECHO_TOKEN", "0.0.0.0:8080": "ECHO_TOKEN", "[::]:8080": "ECHO_TOKEN", "echo.example:80": "ECHO_TOKEN", "8080": "host:port",
	} {
		if err := gateway.CheckAddress(address, ""); (err == nil) != (refusal == "") || (err != nil && !strings.Contains(err.Error(), refusal)) {
			t.Errorf("%s: %v", address, err)
		}
	}
	if err := gateway.CheckAddress(":8080", ownerToken); err != nil {
		t.Error(err)
	}
	if _, err := gateway.Start(t.Context(), public{must(net.Listen("tcp", "127.0.0.1:0"))}, gateway.Config{}); err == nil {
		t.Error("it served")
	}
}

func TestOtherSitesMustBeListedAndHaveAToken(t *testing.T) {
	t.Parallel()
	const site = "https://app.example"
	c := start(t, pipeline(t), gateway.Config{Origins: []string{site}}, gateway.Limits{})
	page := c.with("Origin", site)
	guest := c.token("demo", "")
	for _, rt := range gateway.Routes() {
		path, body := example(rt)
		for _, origin := range []string{"https://other.example", "http://app.example", site + ".other.example", "null", "http://127.0.0.1:1"} {
			for _, method := range []string{rt.Method, "OPTIONS"} {
				if a := c.as(guest).with("Origin", origin).do(method, path, body).want(403, "origin"); a.header.Get("Access-Control-Allow-Origin") != "" {
					t.Errorf("%s allows %s", a.what, origin)
				}
			}
		}
		header := page.do("OPTIONS", path, "").want(204).header
		if header.Get("Access-Control-Allow-Origin") != site || !listsHeader(header.Get("Access-Control-Allow-Methods"), rt.Method) ||
			!strings.Contains(header.Get("Access-Control-Allow-Headers"), "Authorization") {
			t.Errorf("the preflight of %s has %v", path, header)
		}
		// The page can read why it was refused.
		if header := page.do(rt.Method, path, body).want(401).header; header.Get("Access-Control-Allow-Origin") != site || header.Get("Vary") != "Origin" {
			t.Errorf("%s has %v", path, header)
		}
	}
	page.as(guest).send(`{"text":"Hello"}`).want(200)
	c.with("Origin", c.url).get(demo).want(200, `"messages":1`)
}

func TestParseOrigin(t *testing.T) {
	for text, want := range map[string]string{
		"https://App.Example/": "https://app.example", "https://app.example:443": "https://app.example", "http://localhost:3000": "http://localhost:3000",
		"capacitor://localhost": "capacitor://localhost",
		"*":                     "", "null": "", "app.example": "", "//app.example": "", "https://*.example": "", "https://app.example/chat": "", "https://me@app.example": "",
	} {
		if got, err := gateway.ParseOrigin(text); got != want || (err == nil) == (want == "") {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}
