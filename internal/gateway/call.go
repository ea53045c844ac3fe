package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/echo/echo/internal/tenancy"
	"github.com/echo/echo/pkg/events"
)

// A call is one request, and what is known of its sender.
type call struct {
	w http.ResponseWriter
	r *http.Request
	// Access is zero for the operator.
	tenancy.Access
	ownLimits events.Limits
	// record is the whole id of the one that the path names.
	record string
	params url.Values
	// foreign says that a page of another, allowed site sent it.
	foreign bool
	// guest is set if it came with a record token.
	guest *grant
}

func (c *call) parseParams(known []string) (err error) {
	if c.params, err = url.ParseQuery(c.r.URL.RawQuery); err != nil {
		return events.Errorf(events.CodeInvalid, "the query cannot be read: %v; percent-encode its values", err)
	}
	for _, name := range slices.Sorted(maps.Keys(c.params)) {
		if !slices.Contains(known, name) {
			return events.Errorf(events.CodeUnknownField, "unknown parameter %.40q: this route has %s", name, cmp.Or(strings.Join(known, ", "), "none"))
		}
		if len(c.params[name]) > 1 {
			return events.Errorf(events.CodeInvalid, "the parameter %s is given more than once", name)
		}
	}
	return nil
}

// tenant returns the one that the call is about.
func (c *call) tenant() (string, error) {
	return tenantFor(c.Tenant, cmp.Or(c.r.PathValue("tenant"), c.params.Get("tenant")))
}

func (c *call) query() (events.Query, error) {
	q := events.Query{
		Cursor: c.params.Get("cursor"), Format: c.params.Get("format"), Q: c.params.Get("q"),
		Through: c.params.Get("through"), ArchiveID: c.r.PathValue("archive_id"),
		Order: c.params.Get("order"), User: cmp.Or(c.r.PathValue("user"), c.params.Get("user")),
	}
	var err error
	q.Tenant, err = c.tenant()
	number := func(name string) int {
		n, failure := parseCount(name, c.params.Get(name))
		if err == nil {
			err = failure
		}
		return n
	}
	q.After, q.Limit, q.MaxTokens, q.K = number("after"), number("limit"), number("max_tokens"), number("k")
	var badAlternate, badTools error
	q.Alternate, badAlternate = parseSwitch("alternate", c.params.Get("alternate"))
	q.Tools, badTools = parseSwitch("tools", c.params.Get("tools"))
	return q, cmp.Or(badAlternate, badTools, err)
}

func parseSwitch(name, text string) (bool, error) {
	if text != "" && text != "true" && text != "false" {
		return false, events.Errorf(events.CodeInvalid, "%s %.40q: want true or false", name, text)
	}
	return text == "true", nil
}

func parseCount(name, text string) (int, error) {
	n, err := strconv.Atoi(cmp.Or(text, "0"))
	if err != nil || n < 0 {
		return 0, events.Errorf(events.CodeInvalid, "%s %.40q: want a whole number, 0 or more", name, text)
	}
	return n, nil
}

// parseDuration reads "90s" or "1h", or a number of seconds.
func parseDuration(name, text string, preset, most time.Duration) (time.Duration, error) {
	if text == "" {
		return preset, nil
	}
	d, err := time.ParseDuration(text)
	if seconds, notNumber := strconv.ParseFloat(text, 64); notNumber == nil && math.Abs(seconds) <= most.Seconds() {
		d, err = time.Duration(seconds*float64(time.Second)), nil
	}
	if err != nil || d <= 0 || d > most {
		return 0, events.Errorf(events.CodeInvalid, "%s %.40q: want seconds, or a duration such as 30s, above 0 and up to %v", name, text, most)
	}
	return d, nil
}

// body returns the request's body, without the byte-order mark of a saved file.
func (c *call) body(limit int64) ([]byte, error) {
	tooLarge := events.Errorf(events.CodeLimit, "the body has more than %d KiB, which is the limit", limit>>10)
	if c.r.ContentLength > limit {
		return nil, tooLarge
	}
	data, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, limit))
	_, over := errors.AsType[*http.MaxBytesError](err)
	switch {
	case over:
		return nil, tooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, &statusError{http.StatusRequestTimeout, events.Errorf(events.CodeTimeout, "the body did not arrive in time")}
	case err != nil:
		return nil, events.Errorf(events.CodeInvalid, "the body cannot be read: %v", err)
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
}
