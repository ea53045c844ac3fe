package upstream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// hopByHop are the headers of one connection, beside those that Connection names.
var hopByHop = []string{
	"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection",
	"Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

// endToEnd returns a copy of the headers that may pass a proxy.
func endToEnd(from http.Header) http.Header {
	header := from.Clone()
	for _, names := range from["Connection"] {
		for name := range strings.SplitSeq(names, ",") {
			header.Del(strings.TrimSpace(name))
		}
	}
	for _, name := range hopByHop {
		delete(header, name)
	}
	return header
}

// forUpstream returns the headers of a request as they go upstream.
func forUpstream(from http.Header) http.Header {
	header := endToEnd(from)
	for name := range header {
		if strings.HasPrefix(name, "Echo-") {
			delete(header, name)
		}
	}
	delete(header, "Expect") // the gateway has answered it
	if header["User-Agent"] == nil {
		header["User-Agent"] = nil // keeps net/http from adding its own
	}
	return header
}

// addAnswerHeaders adds the upstream's headers to those that the gateway has set, which
// win. Of Vary and of the policy, both sides' count.
func addAnswerHeaders(header, from http.Header) {
	for name, values := range endToEnd(from) {
		if header[name] == nil || name == "Vary" || name == "Content-Security-Policy" {
			header[name] = append(header[name], values...)
		}
	}
	// The console keeps its token on this origin, so no page of an upstream may run there.
	header.Add("Content-Security-Policy", "sandbox; default-src 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	if header["Content-Type"] == nil {
		header["Content-Type"] = nil // keeps net/http from guessing one
	}
}

// readEchoHeaders sets the fields that the client gives by headers. An empty one is absent.
func (c *Call) readEchoHeaders() error {
	header := c.Request.Header
	for _, name := range []string{"Echo-Record", "Echo-User", "Echo-Options"} {
		if len(header[name]) > 1 {
			return fmt.Errorf("the header %s is given more than once", name)
		}
	}
	c.Record, c.User = header.Get("Echo-Record"), header.Get("Echo-User")
	err := events.CheckID("record", cmp.Or(c.Record, "none"))
	if err != nil && (c.Tenant != "" || events.CheckRecord(c.Record) != nil) {
		return fmt.Errorf("the header Echo-Record: %w", err)
	}
	if events.CheckUser(cmp.Or(c.User, "none")) != nil {
		return fmt.Errorf("the header Echo-User: want up to %d bytes of UTF-8", events.MaxLabelBytes)
	}
	if c.Options, err = parseOptions(header.Get("Echo-Options")); err != nil {
		return fmt.Errorf("the header Echo-Options: %w", err)
	}
	return c.joinUser()
}

// joinUser has Echo-User and the option say the same.
func (c *Call) joinUser() error {
	switch hasOption := c.Options != nil && c.Options.User != nil; {
	case hasOption && c.User != "" && c.User != *c.Options.User:
		return errors.New("the headers Echo-User and Echo-Options name two users")
	case hasOption:
		c.User = *c.Options.User
	case c.User != "":
		c.Options = cmp.Or(c.Options, &events.Options{})
		c.Options.User = new(c.User)
	}
	return nil
}

// parseOptions takes what the command configure does.
func parseOptions(text string) (*events.Options, error) {
	if text == "" {
		return nil, nil
	}
	if !strings.HasPrefix(text, "{") || !json.Valid([]byte(text)) {
		return nil, fmt.Errorf("want a JSON object, such as %s", `{"max_tokens":30000}`)
	}
	command, err := events.ParseCommand([]byte(`{"type":"configure","options":` + text + `}`))
	return command.Options, err
}

// keysOf returns the provider's keys that a request has, wherever they came.
func keysOf(r *http.Request) (keys []string) {
	for _, value := range r.Header["Authorization"] {
		if scheme, key, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Bearer") {
			value = strings.TrimSpace(key)
		}
		keys = append(keys, value)
	}
	keys = slices.Concat(keys, r.Header["X-Api-Key"], r.Header["X-Goog-Api-Key"], r.Header["Api-Key"], r.URL.Query()["key"])
	return slices.Compact(slices.DeleteFunc(keys, func(key string) bool { return key == "" }))
}
