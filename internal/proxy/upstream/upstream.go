// Package upstream is the HTTP of the proxy: which server a request goes to, what of it and
// of the answer passes, and the proxy's own errors. It knows nothing of conversations. It
// hands those to a function as a [Call], and passes all else on by itself.
package upstream

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// An Upstream is a provider's server. Only the configuration makes one.
type Upstream struct {
	Name string
	// URL has no user, query or fragment, and its path does not end in a slash.
	URL *url.URL
	// Options are for the records of its conversations.
	Options events.Options
}

// builtInURLs have no version, which is part of the path that a client sends.
var builtInURLs = map[string]string{
	"openai":    "https://api.openai.com",
	"anthropic": "https://api.anthropic.com",
	"gemini":    "https://generativelanguage.googleapis.com",
}

// BuiltIn returns the upstreams that need no configuration, by name.
func BuiltIn() map[string]*Upstream {
	all := map[string]*Upstream{}
	for name := range builtInURLs {
		all[name], _ = New(name, "", events.Options{}) // they are valid
	}
	return all
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// New returns an upstream. A built-in one needs no URL. An error quotes neither a bad name
// nor the URL, since a key may have got into either.
func New(name, rawURL string, options events.Options) (*Upstream, error) {
	if !validName.MatchString(name) {
		return nil, errors.New("an upstream's name: want 1 to 64 letters, digits, - and _, such as local")
	}
	base, err := parseBase(cmp.Or(rawURL, builtInURLs[name]))
	if err != nil {
		return nil, fmt.Errorf("upstream %s: url: %w", name, err)
	}
	if err := options.Validate(); err != nil {
		return nil, fmt.Errorf("upstream %s: options: %w", name, err)
	}
	return &Upstream{Name: name, URL: base, Options: options}, nil
}

func parseBase(rawURL string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimRight(rawURL, "/"))
	switch {
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "":
		return nil, errors.New("want http:// or https:// and a host, such as http://127.0.0.1:11434")
	case base.User != nil || strings.ContainsAny(rawURL, "?#"):
		return nil, errors.New("want no user, query or fragment; the client sends its own key")
	case !staysBelow(base.Path):
		return nil, errors.New("want a plain path, without . or .. in it")
	}
	return base, nil
}
