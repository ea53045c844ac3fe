package app

import (
	"fmt"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// An Upstream is a provider's server behind the proxy. The gateway checks it.
type Upstream struct {
	// URL may be left out for one that is built in.
	URL string `json:"url"`
	// Options are for the records of its conversations.
	Options events.Options `json:"options"`
}

const (
	upstreamFlag  = "upstream"
	upstreamUsage = "`name=URL` of a provider's server, which the proxy serves at /proxy/<name>; may be repeated"
)

// setUpstreams takes pairs of name=URL. An upstream of the file keeps its options. The error
// quotes nothing, since a URL may hold a key.
func (c *Config) setUpstreams(source string, pairs []string) error {
	for _, pair := range pairs {
		name, url, _ := strings.Cut(pair, "=")
		if name == "" || url == "" || strings.Contains(name, "/") {
			return fmt.Errorf("%s: want name=URL, such as local=http://127.0.0.1:11434", source)
		}
		if c.Upstreams == nil {
			c.Upstreams = map[string]Upstream{}
		}
		c.Upstreams[name] = Upstream{URL: url, Options: c.Upstreams[name].Options}
	}
	return nil
}
