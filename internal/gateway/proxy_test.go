package gateway_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/echo/echo/internal/gateway"
	"github.com/echo/echo/internal/proxy/upstream"
	"github.com/echo/echo/pkg/events"
)

const messages = "/proxy/local/v1/messages"

func upstreamOf(t *testing.T, provider http.HandlerFunc) map[string]*upstream.Upstream {
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	return map[string]*upstream.Upstream{"local": must(upstream.New("local", server.URL, events.Options{}))}
}

func sayKey(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Cache-Control", "no-cache")
	fmt.Fprint(w, "key=", r.Header.Get("Authorization"), r.Header.Get("Echo-Token"), ".")
}

// proxied is do for answers whose shape is a provider's.
func (c caller) proxied(method, path string) answer {
	c.t.Helper()
	response := c.request(method, path, strings.NewReader("{}"))
	defer response.Body.Close()
	return answer{t: c.t, what: method + " " + path, body: string(must(io.ReadAll(response.Body))), status: response.StatusCode, header: response.Header}
}

func TestTheProxyNeedsTheGatewaysTokenInEchoToken(t *testing.T) {
	t.Parallel()
	owner := start(t, pipeline(t), gateway.Config{Token: ownerToken, Upstreams: upstreamOf(t, sayKey)}, gateway.Limits{})
	c := owner.as("sk")
	owner.proxied("POST", messages).want(401, `"authentication_error"`, "no Echo-Token")
	c.proxied("GET", "/proxy/unknown/v1/models").want(401)
	c.with("Echo-Token", "wrong").proxied("POST", messages).want(401)
	c.with("Echo-Token", owner.token("demo", "")).with("Echo-Record", "demo").proxied("POST", messages).want(401, "record token")

	c = c.with("Echo-Token", ownerToken).with("Host", "echo.example")
	if a := c.proxied("POST", messages).want(200, "key=Bearer sk."); fmt.Sprint(a.header["Cache-Control"]) != "[no-cache]" {
		t.Errorf("the answer has %v", a.header)
	}
	c.as("").get("/v1/records").want(401)
	for _, unclean := range []string{"/../../v1/records", "//x", "/./x"} {
		c.proxied("GET", "/proxy/local"+unclean).want(400, "the path could lead out")
	}
}

func TestTheProxyKeepsOtherSitesAway(t *testing.T) {
	t.Parallel()
	const friend = "https://app.example"
	n := pipeline(t)
	for _, token := range []string{"", ownerToken} {
		c := start(t, n, gateway.Config{Token: token, Origins: []string{friend}, Upstreams: upstreamOf(t, sayKey)}, gateway.Limits{}).as("")
		asking := c.with("Access-Control-Request-Method", "POST").with("Access-Control-Request-Headers", "echo-token,x-stainless-os")
		asking.with("Origin", "https://other.example").proxied("OPTIONS", messages).want(403)
		allowed := asking.with("Origin", friend).proxied("OPTIONS", messages).want(204).header

		c = c.with("Echo-Token", token)
		c.with("Origin", "https://other.example").proxied("POST", messages).want(403, `"permission_error"`)
		got := c.with("Origin", friend).proxied("POST", messages).want(200).header
		said := fmt.Sprint(allowed["Access-Control-Allow-Headers"], allowed["Access-Control-Allow-Origin"], got["Access-Control-Allow-Origin"], got["Access-Control-Expose-Headers"])
		if said != "[echo-token,x-stainless-os] ["+friend+"] ["+friend+"] [*]" {
			t.Errorf("the answers have %s", said)
		}
		if token == "" {
			c.with("Host", "rebound.example").proxied("POST", messages).want(403, "loopback")
		}
	}
}

func TestAStoppingGatewaySaysSoToACallUnderWay(t *testing.T) {
	t.Parallel()
	arrived := make(chan bool)
	c := start(t, pipeline(t), gateway.Config{Upstreams: upstreamOf(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		close(arrived)
		<-r.Context().Done()
	})}, gateway.Limits{})
	go func() {
		<-arrived
		c.stop()
	}()
	c.proxied("POST", messages).want(503, "stopping")
}

func TestTheProxyPassesBeforeTheGatewayHasItsServices(t *testing.T) {
	t.Parallel()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	config := gateway.Config{Log: zap.NewNop(), Upstreams: upstreamOf(t, sayKey)}
	server := must(gateway.Start(t.Context(), listener, config))
	defer server.Stop()
	c := caller{t: t, url: "http://" + listener.Addr().String(), header: http.Header{}, client: &http.Client{Transport: &http.Transport{}}}
	c.proxied("POST", messages).want(200, "key=")
	c.get("/v1/records").want(503, "starting")

	n, ready := pipeline(t), make(chan bool)
	config.Reader, config.Bus = n.Reader, n.Bus
	config.Proxy = func(c *upstream.Call) { fmt.Fprint(c.Answer(&http.Response{StatusCode: 200}), "compacted") }
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _ = server.Serve(ctx, config, func() { close(ready) }) }()
	<-ready
	c.proxied("POST", messages).want(200, "compacted")
	c.get("/v1/records").want(200)
}
