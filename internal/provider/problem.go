package provider

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/synapse"
)

// quotaWords are in the type or the code of an error that says that the money or
// the allowance is spent. Most come with the status 429, as if waiting would help.
var quotaWords = []string{
	"insufficient_quota", "exceeded_current_quota", "credit", "insufficient_balance", "insufficient_funds",
	"billing", "spend_limit", "usage_limit", "budget_exceeded", "arrearage",
}

// statusWords give a status to an error in the middle of a stream, by its type or
// code. The first that matches holds.
var statusWords = []struct {
	status int
	words  []string
}{
	{401, []string{"authentication", "invalid_api_key"}},
	{403, []string{"permission"}},
	{404, []string{"model_not_found", "not_found_error"}},
	{429, []string{"rate_limit", "too_many_requests"}},
	{504, []string{"timeout"}},
	{529, []string{"overloaded"}},
	{400, []string{"invalid_", "context_length", "too_large", "image_"}},
}

// ReadProblem reads an error in any provider's envelope, since gateways pass one
// provider's errors on under another's API. It takes {"error":{…}}, {"error":"…"},
// a list of those, the bare object, or plain text.
func ReadProblem(status int, body []byte) *synapse.Error {
	if !gjson.ValidBytes(body) {
		return &synapse.Error{Status: status, Message: plainProblem(string(body))}
	}
	problem := gjson.ParseBytes(body)
	inner := rawjson.First(problem, "error", "0.error")
	if inner.Exists() {
		problem = inner
	}
	e := &synapse.Error{Status: status, Message: cmp.Or(problem.Str, problem.Get("message").Str, problem.Raw)}
	names := strings.ToLower(problem.Get("type").Str + " " + problem.Get("code").Str)
	if status == 0 {
		e.Status = statusOf(problem, names)
	}
	switch {
	case ContainsAny(names, quotaWords...):
		e.Kind = Quota
	case ContainsAny(names, "content_filter", "_policy"):
		e.Kind = Blocked
	}
	readDetails(problem.Get("details"), e)
	return e
}

// plainProblem leaves out a proxy's page of HTML.
func plainProblem(body string) string {
	if strings.HasPrefix(strings.TrimSpace(body), "<") {
		return ""
	}
	return body
}

func statusOf(problem gjson.Result, names string) int {
	code := int(problem.Get("code").Int())
	if code >= 400 && code < 600 {
		return code
	}
	for _, class := range statusWords {
		if ContainsAny(names, class.words...) {
			return class.status
		}
	}
	return 0
}

// readDetails reads what Google's errors add.
func readDetails(details gjson.Result, e *synapse.Error) {
	for _, detail := range details.Array() {
		if detail.Get("reason").Str == "API_KEY_INVALID" { // it comes with a 400
			e.Kind = Unauthorized
		}
		delay, err := time.ParseDuration(detail.Get("retryDelay").Str)
		if err == nil {
			e.Delay = max(e.Delay, delay)
		}
		if strings.Contains(detail.Get("violations.#.quotaId").Raw, "PerDay") { // whatever delay it names
			e.Kind = Quota
		}
	}
}
