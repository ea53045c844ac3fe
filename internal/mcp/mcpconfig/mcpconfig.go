// Package mcpconfig has the settings of an MCP server. It is apart from the client,
// so that a program can check them without linking one.
package mcpconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// Transports of a server.
const (
	StreamableHTTP = "streamable_http"
	SSE            = "sse"
	Stdio          = "stdio"
)

// Config describes one server.
type Config struct {
	// Transport is Stdio if empty and Command is set, else StreamableHTTP.
	Transport string
	URL       string
	// Headers may hold ${tool_context.KEY}. Each distinct set of values gets
	// connections of its own.
	Headers map[string]string
	Command string
	Args    []string
	// Env is the child's whole environment.
	Env map[string]string
	// Include, if not empty, and Exclude select tools by the server's names for
	// them, with the wildcards of [path.Match].
	Include, Exclude []string
	// Timeout limits one call.
	Timeout time.Duration
	// HandshakeOnly is for a server that the first request of the 2026-07-28
	// protocol would break.
	HandshakeOnly bool
}

// ChosenTransport returns Transport, or its default.
func (c Config) ChosenTransport() string {
	switch {
	case c.Transport != "":
		return c.Transport
	case c.Command != "":
		return Stdio
	}
	return StreamableHTTP
}

// Validate names the first setting that is wrong, and quotes no credential.
func (c Config) Validate() error {
	switch c.ChosenTransport() {
	case Stdio:
		if c.Command == "" || c.URL != "" || len(c.Headers) > 0 {
			return errors.New("stdio needs a command, and takes no url or headers")
		}
	case StreamableHTTP, SSE:
		u, err := url.Parse(c.URL)
		isWeb := err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
		if !isWeb {
			return errors.New("url: want an http or https address")
		}
		if c.Command != "" || len(c.Args) > 0 || len(c.Env) > 0 {
			return errors.New("command, args and env belong to the stdio transport")
		}
	default:
		return fmt.Errorf("transport %q: want streamable_http, sse or stdio", c.Transport)
	}
	if slices.ContainsFunc(slices.Concat([]string{c.URL}, c.Args, slices.Collect(maps.Values(c.Env))), placeholder.MatchString) {
		return errors.New("${tool_context.…} works in headers only")
	}
	for name := range c.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("header %q: not a valid name", name)
		}
	}
	for _, pattern := range slices.Concat(c.Include, c.Exclude) {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("pattern %q: %w", pattern, err)
		}
	}
	if c.Timeout < 0 {
		return errors.New("the timeout is negative")
	}
	return nil
}

// Selects reports whether Include and Exclude leave the tool of this name.
func (c Config) Selects(name string) bool {
	matches := func(pattern string) bool {
		// A slash in a tool's name is no separator.
		ok, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
		return ok
	}
	return (len(c.Include) == 0 || slices.ContainsFunc(c.Include, matches)) && !slices.ContainsFunc(c.Exclude, matches)
}

var placeholder = regexp.MustCompile(`\$\{tool_context\.([^}]+)\}`)

// HeadersFor fills the headers in for one user. A missing value is an error:
// going without it could reach the server as someone else.
func (c Config) HeadersFor(toolContext map[string]any) (map[string]string, error) {
	headers := make(map[string]string, len(c.Headers))
	var err error
	for name, template := range c.Headers {
		headers[name] = placeholder.ReplaceAllStringFunc(template, func(match string) string {
			key := placeholder.FindStringSubmatch(match)[1]
			value := lookUp(toolContext, key)
			if value == "" {
				err = fmt.Errorf("header %s needs tool_context.%s", name, key)
			}
			return value
		})
		if !httpguts.ValidHeaderFieldValue(headers[name]) {
			err = fmt.Errorf("header %s: its value has a control character", name)
		}
	}
	return headers, err
}

func lookUp(toolContext map[string]any, key string) string {
	var value any = toolContext
	for part := range strings.SplitSeq(key, ".") {
		fields, _ := value.(map[string]any)
		value = fields[part]
	}
	switch value.(type) {
	case string, json.Number, bool, int, float64:
		return fmt.Sprint(value)
	}
	return ""
}

// shortestCredential keeps values such as "1" or "true" from being hidden.
const shortestCredential = 8

// Hider takes credentials out of what a server or a transport says.
func (c Config) Hider(headers map[string]string) *strings.Replacer {
	var secrets []string
	for _, value := range headers {
		secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:]) // without "Bearer"
	}
	for name, value := range c.Env {
		if credentialName.MatchString(name) {
			secrets = append(secrets, value)
		}
	}
	if u, err := url.Parse(c.URL); err == nil {
		secrets = append(secrets, u.RawQuery)
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= shortestCredential {
			pairs = append(pairs, secret, "[hidden]")
		}
	}
	return strings.NewReplacer(pairs...)
}

var credentialName = regexp.MustCompile(`(?i)key|token|secret|pass|auth|credential`)
