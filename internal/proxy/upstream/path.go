package upstream

import (
	"net/http"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/echo/echo/pkg/events"
)

const prefix = "/proxy/"

// IsProxied says whether a request is for a [Handler]. Ask before a ServeMux sees it, which
// would redirect a path that is not clean.
func IsProxied(r *http.Request) bool { return strings.HasPrefix(r.URL.EscapedPath(), prefix) }

// splitPath returns the upstream's name and the path after it, as they were written.
func splitPath(r *http.Request) (name, rest string) {
	path := strings.TrimPrefix(r.URL.EscapedPath(), prefix)
	name, _, _ = strings.Cut(path, "/")
	return name, path[len(name):]
}

// target returns where a request goes. Only its path and query come from the request.
func (u *Upstream) target(escapedPath string, from *url.URL) (_ *url.URL, ok bool) {
	path, err := url.PathUnescape(escapedPath)
	if err != nil || !staysBelow(path) {
		return nil, false
	}
	return &url.URL{
		Scheme: u.URL.Scheme, Host: u.URL.Host,
		Path: u.URL.Path + path, RawPath: u.URL.EscapedPath() + escapedPath,
		RawQuery: from.RawQuery, ForceQuery: from.ForceQuery,
	}, true
}

// staysBelow says that no server could take a decoded path for one above its start, or for
// another host. Some servers decode twice, take a backslash for a slash, or drop what
// follows a semicolon.
func staysBelow(path string) bool {
	ambiguous := !utf8.ValidString(path) || strings.ContainsAny(path, `\%`) || strings.ContainsFunc(path, unicode.IsControl)
	if ambiguous || strings.HasPrefix(path, "//") {
		return false
	}
	for segment := range strings.SplitSeq(path, "/") {
		if end := strings.IndexAny(segment, ";?#"); end >= 0 {
			segment = segment[:end]
		}
		if segment != "" && strings.Trim(segment, ". ") == "" {
			return false
		}
	}
	return true
}

var formatsByEnding = map[string]string{
	"/chat/completions":      events.FormatOpenAI,
	"/responses":             events.FormatResponses,
	"/messages":              events.FormatAnthropic,
	":generateContent":       events.FormatGemini,
	":streamGenerateContent": events.FormatGemini,
}

// formatOf returns the API whose conversations are posted to the request's path, or "".
func formatOf(r *http.Request) string {
	_, rest := splitPath(r)
	path, _ := url.PathUnescape(rest) // it was escaped by net/url
	for ending, format := range formatsByEnding {
		if strings.HasSuffix(path, ending) {
			return format
		}
	}
	return ""
}
