package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/endpoint"
	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/pkg/events"
)

// maxPauses bounds the calls that go on with a turn that the provider has paused.
const maxPauses = 8

// Config says which model to ask. Nothing is read from the environment.
type Config struct {
	// APIKey may be empty if BaseURL is set, except for Gemini. Model and BaseURL are
	// by default those of the [provider.Vendor].
	APIKey, Model, BaseURL string
	// ReasoningEffort is sent if it is set, by OpenAI's two APIs.
	ReasoningEffort string
	// Extra has further fields for each request, such as temperature.
	Extra map[string]any
}

// A Client is a [Model], a [Synapse] and a [Meter] on one provider's API. It neither
// retries nor times out: the [Guard] does both. Each error is a synapse.Error.
type Client struct {
	api      provider.API
	settings provider.Settings
	endpoint endpoint.Endpoint
	http     *http.Client
}

// NewClient checks cfg and returns a client. It calls no server.
func NewClient(api provider.API, cfg Config) (*Client, error) {
	e, err := NewEndpoint(api, cfg)
	if err != nil {
		return nil, err
	}
	for _, name := range api.Vendor().OwnFields {
		if _, set := cfg.Extra[name]; set {
			return nil, fmt.Errorf("extra_body: Echo sets %s itself", name)
		}
	}
	settings := provider.Settings{Model: e.Model, APIKey: cfg.APIKey, ReasoningEffort: cfg.ReasoningEffort}
	if len(cfg.Extra) > 0 {
		extra, err := events.Marshal(cfg.Extra)
		if err != nil {
			return nil, fmt.Errorf("extra_body: %w", err)
		}
		settings.Extra = string(extra)
	}
	return &Client{api: api, settings: settings, endpoint: e, http: e.Client()}, nil
}

// NewEndpoint returns the endpoint that cfg names, if nothing is wrong with it.
func NewEndpoint(api provider.API, cfg Config) (endpoint.Endpoint, error) {
	vendor := api.Vendor()
	e := endpoint.Endpoint{
		Provider: vendor.Name, Model: cmp.Or(cfg.Model, vendor.Model), APIKey: cfg.APIKey,
		BaseURL: strings.TrimRight(cmp.Or(cfg.BaseURL, vendor.BaseURL), "/"), Problem: api.Problem,
	}
	err := e.Check()
	switch {
	case err != nil || cfg.APIKey != "":
		return e, err
	case vendor.AlwaysKeyed:
		return e, fmt.Errorf("%s: no API key is set", vendor.Name)
	case cfg.BaseURL == "":
		return e, fmt.Errorf("%s: set an API key, or the base URL of a server that needs none", vendor.Name)
	}
	return e, nil
}

// Format implements [Model].
func (c *Client) Format() string { return c.api.Name() }

// Generate implements [Model].
func (c *Client) Generate(ctx context.Context, req Request, onText func(string)) (Reply, error) {
	var streamed strings.Builder
	show := func(text string) {
		streamed.WriteString(text)
		if onText != nil {
			onText(text)
		}
	}
	usage := events.Usage{Calls: 1}
	for range maxPauses + 1 {
		call := c.api.NewCall(c.settings, req)
		reply, err := c.do(ctx, call, show)
		usage = usage.Plus(call.Decoder.Usage())
		if err != nil {
			return Reply{Usage: usage}, c.endpoint.Explain(err)
		}
		if reply.Paused != "" {
			req.Paused = reply.Paused
			continue
		}
		// A server that does not stream has shown nothing yet.
		rest, isStart := strings.CutPrefix(reply.Message.Text, streamed.String())
		if isStart && rest != "" {
			show(rest)
		}
		reply.Usage = usage
		return reply, nil
	}
	return Reply{Usage: usage}, c.endpoint.Explain(provider.Fail(provider.BadReply, "the provider paused the turn more than %d times", maxPauses))
}

func (c *Client) do(ctx context.Context, call provider.Call, show func(string)) (Reply, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url(call.Path), strings.NewReader(call.Body))
	if err != nil {
		return Reply{}, err
	}
	req.Header.Set("Content-Type", "application/json")
	for name, value := range call.Header {
		req.Header.Set(name, value)
	}
	res, err := c.http.Do(req)
	if err != nil {
		return Reply{}, err
	}
	defer res.Body.Close()

	streams := false
	event := func(data string) error {
		streams = true
		if data == "[DONE]" {
			return errDone
		}
		if !gjson.Valid(data) {
			return notJSON(data)
		}
		text, err := call.Decoder.Event(gjson.Parse(data))
		show(text)
		return err
	}
	rest, err := endpoint.ReadStream(res.Body, event)
	switch {
	case errors.Is(err, errDone):
		err = nil
	case err != nil:
	case !streams:
		err = ReadWhole(call.Decoder, rest)
	case rest != "":
		err = event(rest)
	}
	if err != nil {
		return Reply{}, err
	}
	return call.Decoder.Reply()
}

var errDone = errors.New("the stream is done")

// url lets the base URL end in the version with which a path starts, as /v1.
func (c *Client) url(path string) string {
	base := c.endpoint.BaseURL
	for _, version := range []string{"/v1", "/v1beta"} {
		if strings.HasPrefix(path, version+"/") {
			base = strings.TrimSuffix(base, version)
		}
	}
	return base + path
}

// ReadWhole gives a decoder an answer that was not streamed.
func ReadWhole(d provider.Decoder, body string) error {
	if !gjson.Valid(body) {
		return notJSON(body)
	}
	return d.Whole(gjson.Parse(body))
}

func notJSON(text string) error {
	if text == "" {
		return provider.Unfinished()
	}
	// All of it is quoted, or a key might be cut and so escape redaction.
	return provider.Fail(provider.Unavailable, "the answer is not JSON: %s", text)
}
