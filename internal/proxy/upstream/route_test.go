package upstream_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/echo/echo/internal/proxy/upstream"
	"github.com/echo/echo/pkg/events"
)

func TestABadUpstreamNamesItsCauseAndNotItsURL(t *testing.T) {
	t.Parallel()
	for _, test := range [][3]string{
		{"a/hunter2", "http://127.0.0.1", "letters, digits"},
		{"local", "", "http:// or https://"},
		{"local", "hunter2:80", "http:// or https://"},
		{"local", "http://:80/hunter2", "a host"},
		{"local", "http://me:hunter2@127.0.0.1", "no user"},
		{"local", "http://127.0.0.1?key=hunter2", "query"},
		{"local", "http://127.0.0.1/hunter2/..", "plain path"},
	} {
		_, err := upstream.New(test[0], test[1], events.Options{})
		if err == nil || !strings.Contains(err.Error(), test[2]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", test, err)
		}
	}
}

func TestABuiltInUpstreamNeedsNoURL(t *testing.T) {
	t.Parallel()
	for name, builtIn := range upstream.BuiltIn() {
		u := must(upstream.New(name, "", events.Options{Preset: events.PresetThrifty}))
		if u.URL.String() != builtIn.URL.String() || u.URL.Scheme != "https" || u.URL.Path != "" {
			t.Errorf("%s is at %s", name, u.URL)
		}
	}
}

func TestNoPathLeavesTheUpstreamsURL(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another host was called") }))
	defer other.Close()
	host := other.Listener.Addr().String()
	r := start(t, upstream.Handler{}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/base/moved" {
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
			return
		}
		fmt.Fprint(w, r.Host, r.RequestURI)
	})
	base := r.provider.Listener.Addr().String() + "/base"
	for _, path := range []string{"", "/", "/v1/models?a=%zz;b&c=../..", "/v1/models/meta%2Fllama.3", "/v1//x?", "/@" + host, "/http://" + host} {
		r.is(path, r.open("GET /proxy/local"+path, "X-Forwarded-Host: "+host).answer().text(), base+path)
	}
	r.is("a whole URL", r.open("GET "+other.URL+"/proxy/local/x").answer().text(), base+"/x")
	for _, path := range []string{
		"/..", "/../x", "/v1/../../x", "/./x", "/%2e%2E/x", "/.%2e%2fx", "/v1%2f..%2f..%2fx", "/%252e%252e/x", "/..;/x", "/..%20/x", "/..%3f",
		`/..\x`, "/..%5cx", "//" + host, "/%2f" + host, "/%c0%ae%c0%ae/x", "/x%00", "/x%0d%0aHost:%20a",
	} {
		r.want(r.open("GET /proxy/local"+path).answer(), 400, "the path could lead out")
	}
	for _, name := range []string{"", "..", "local@" + host, "local%2f..", host, "/" + host} {
		r.want(r.open("GET /proxy/"+name+"/x").answer(), 404, "the gateway has local")
	}
	r.want(r.open("CONNECT /proxy/local/x").answer(), 400, "no tunnel")
	moved := r.open("GET /proxy/local/moved").answer()
	r.is("a redirect", []any{moved.status, moved.header.Get("Location")}, []any{307, other.URL})
}

func TestTheEndOfAPathTellsTheAPI(t *testing.T) {
	t.Parallel()
	tell := func(c *upstream.Call) {
		fmt.Fprint(c.Answer(&http.Response{StatusCode: 200}), c.Format)
	}
	r := start(t, upstream.Handler{Proxy: tell}, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "passed") })
	for path, want := range map[string]string{
		"/v1/chat/completions": events.FormatOpenAI, "/responses": events.FormatResponses, "/v1/messages?beta=true": events.FormatAnthropic,
		"/v1beta/models/m:generateContent": events.FormatGemini, "/v1beta/models/m%3AstreamGenerateContent?alt=sse": events.FormatGemini,
		"/v1/messages/count_tokens": "passed", "/v1/responses/compact": "passed", "/v1/files?a=/messages": "passed",
	} {
		r.is(path, r.post("/proxy/local"+path, "{}").answer().text(), want)
	}
	r.want(r.open("GET "+chat).answer(), 200, "passed")
	r.want(r.open("GET /proxy/local/v1/responses", "Connection: Upgrade", "Upgrade: WebSocket").answer(), 426, "use POST")
}

func TestHeadersPassUnchangedButForEchosAndTheConnections(t *testing.T) {
	eachWay(t, func(t *testing.T, h upstream.Handler, path string) {
		got := make(chan http.Header, 1)
		r := start(t, h, func(w http.ResponseWriter, r *http.Request) {
			got <- r.Header
			for name, values := range (http.Header{
				"Cache-Control": {"max-age=5"}, "Set-Cookie": {"a=1", "b=2"}, "Content-Security-Policy": {"img-src *"}, "Content-Type": nil,
				"Connection": {"X-Hop"}, "X-Hop": {"1"}, "Keep-Alive": {"timeout=5"}, "Date": {"today"},
			}) {
				w.Header()[name] = values
			}
			w.WriteHeader(http.StatusTeapot)
			fmt.Fprint(w, "<html>")
		})
		a := r.post(path, "{}", "Authorization: Bearer key", "Anthropic-Beta: a", "Anthropic-Beta: b", "Echo-Token: t", "echo-other: x",
			"Connection: x-hop, Upgrade", "X-Hop: 1", "Upgrade: h2c", "TE: trailers", "Proxy-Authorization: p").answer()
		r.is("upstream", <-got, http.Header{"Authorization": {"Bearer key"}, "Anthropic-Beta": {"a", "b"}, "Content-Length": {"2"}})
		r.want(a, http.StatusTeapot, "<html>")
		a.header.Del("Echo-Record")
		a.header.Del("Content-Length")
		r.is("back", a.header, http.Header{
			"Cache-Control": {"max-age=5"}, "Set-Cookie": {"a=1", "b=2"}, "Date": {"today"},
			"Content-Security-Policy": {"img-src *", "sandbox; default-src 'none'"}, "X-Content-Type-Options": {"nosniff"},
		})
	})
}

func TestACallHasEchosHeadersAndTheCredential(t *testing.T) {
	t.Parallel()
	tell := func(c *upstream.Call) {
		fmt.Fprintf(c.Answer(&http.Response{StatusCode: 200}), "%s|%s|%s|%s", c.Record, c.User, must(events.Marshal(c.Options)), c.Credential())
	}
	r := start(t, upstream.Handler{Proxy: tell}, mirror)
	for header, want := range map[string]string{
		"Echo-Record: r1": "r1||null|", "Echo-User: Zoë": `|Zoë|{"user":"Zoë"}|`, "Echo-Options:": "||null|", "Echo-Options: {}": "||{}|",
		`Echo-Options: {"user":"Zoë"}`: `|Zoë|{"user":"Zoë"}|`, "Echo-Record: acme:r1": "acme:r1||null|",
		`Echo-Options: {"max_tokens":900}`: `||{"max_tokens":900}|`,
		"Authorization: bearer k":          "||null|k", "x-api-key: k": "||null|k", "x-goog-api-key: k": "||null|k", "api-key: k": "||null|k",
	} {
		r.is(header, r.post(chat, "{}", header).answer().text(), want)
	}
	r.is("two keys", r.post(chat+"?key=b", "{}", "x-api-key: a").answer().text(), "||null|a\nb")
	for header, want := range map[string]string{
		"Echo-Record: a.b": "Echo-Record", "Echo-Record: a\r\nEcho-Record: b": "more than once", "Echo-User: " + strings.Repeat("u", 257): "256 bytes",
		"Echo-Options: null": "JSON object", `Echo-Options: {},"id":"a"`: "JSON object", `Echo-Options: {"max_tokns":1}`: "max_tokns",
		`Echo-Options: {"preset":"cheap"}`: "thrifty", "Echo-User: ann\r\n" + `Echo-Options: {"user":"bob"}`: "two users",
	} {
		r.want(r.post(chat, "{}", header).answer(), 400, want)
	}
}

func TestErrorsHaveTheShapeOfTheAPI(t *testing.T) {
	t.Parallel()
	r := start(t, upstream.Handler{}, mirror)
	const message = `"message":"Echo: the request's body has more than 64 MiB, which is the limit"`
	const (
		openAI    = `{"error":{"code":"limit",` + message + `,"param":null,"type":"invalid_request_error"}}`
		anthropic = `{"error":{` + message + `,"type":"request_too_large"},"type":"error"}`
		gemini    = `{"error":{"code":413,` + message + `,"status":"INVALID_ARGUMENT"}}`
	)
	for _, test := range [][3]string{
		{"/v1/chat/completions", "A: b", openAI}, {"/v1/responses", "A: b", openAI}, {"/v1/files", "A: b", openAI},
		{"/v1/messages", "A: b", anthropic}, {"/v1/files", "Anthropic-Version: 1", anthropic},
		{"/v1/models/m:generateContent", "A: b", gemini}, {"/upload/v1beta/files", "X-Goog-Api-Key: k", gemini},
	} {
		// No byte of the body is ever sent.
		r.want(r.open("POST /proxy/local"+test[0], test[1], fmt.Sprint("Content-Length: ", upstream.MaxBodyBytes+1)).answer(), 413, test[2])
	}
}

func TestAFailureNamesItsCauseAndNoKey(t *testing.T) {
	check := func(r rig, path, cause string) {
		text := r.post(path+"?key=hunter2&q=private", "{}", "Authorization: Bearer swordfish").answer().text()
		logged := fmt.Sprint(r.logs.TakeAll())
		for _, said := range []string{text, logged} {
			if !strings.Contains(said, cause) || strings.Contains(said, "hunter2") || strings.Contains(said, "private") || strings.Contains(said, "swordfish") {
				r.Errorf("want %q and no secret in %s", cause, said)
			}
		}
	}
	t.Run("of the caller", func(t *testing.T) {
		fail := func(c *upstream.Call) {
			c.Fail(&url.Error{URL: c.Request.URL.String(), Err: errors.New("bad key swordfish")})
		}
		check(start(t, upstream.Handler{Proxy: fail}, mirror), chat, "bad key [key]")
	})
	eachWay(t, func(t *testing.T, h upstream.Handler, path string) {
		r := start(t, h, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprintf(conn, "POST %s HTTP/1.1\r\n\r\n", r.RequestURI)
		})
		check(r, path, "malformed HTTP")
		r.want(r.post(path, "{}").answer(), 502, "the upstream local failed")
	})
}

func TestACallWithoutAnAnswerIsNoSuccess(t *testing.T) {
	t.Parallel()
	r := start(t, upstream.Handler{Proxy: func(*upstream.Call) {}}, mirror)
	r.want(r.post(chat, "{}").answer(), 502, "empty")
}
