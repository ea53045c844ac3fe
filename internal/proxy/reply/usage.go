package reply

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
)

// Usage has a provider's token counts, in the same terms for all.
type Usage struct {
	// Input includes Cached and CacheWrite, and Output includes reasoning.
	Input, Cached, CacheWrite, Output int
	// ReportsCache says that the provider has counted cached tokens, if only as 0.
	ReportsCache bool
}

// readUsage reads an object in which the input includes what is cached. Gateways
// mix the APIs' names for that, so all are tried.
func readUsage(usage gjson.Result, input, output string) Usage {
	cached, reportsReads := count(usage, input+"_details.cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens", "cached_tokens")
	written, reportsWrites := count(usage, input+"_details.cache_write_tokens", input+"_details.cache_creation_tokens",
		"cache_write_tokens", "cache_creation_input_tokens")
	u := Usage{Cached: cached, CacheWrite: written, ReportsCache: reportsReads || reportsWrites}
	u.Input, _ = count(usage, input)
	u.Output, _ = count(usage, output)
	u.Input = max(u.Input, u.Cached+u.CacheWrite)
	return u
}

// count returns the largest of the numbers at paths, and whether there is one.
func count(usage gjson.Result, paths ...string) (n int, found bool) {
	for _, path := range paths {
		v := usage.Get(path)
		if v.Type == gjson.Number {
			n, found = max(n, int(v.Int())), true
		}
	}
	return n, found
}

// noteUsage keeps a round's latest usage object.
func (s *splice) noteUsage(usage gjson.Result) {
	if usage.IsObject() {
		s.usage = usage.Raw
	}
}

// withTotal adds the earlier rounds to the usage that an event has at path, if any.
func (s *splice) withTotal(event, path string) string {
	return rawjson.Edit(event, path, func(usage string) string { return sum(s.earlierUsage, usage) })
}

// sum adds two JSON values: numbers, objects field by field, and lists. Of other
// values the later counts. Either may be "".
func sum(earlier, later string) string {
	a, b := gjson.Parse(earlier), gjson.Parse(later)
	switch {
	case !rawjson.Has(b) && a.Exists():
		return earlier
	case a.Type == gjson.Number && b.Type == gjson.Number:
		return sumNumbers(a, b)
	case a.IsObject() && b.IsObject():
		return mergeFields(a, b, sum)
	case a.IsArray() && b.IsArray():
		return sumLists(a, b)
	}
	return later
}

func sumNumbers(a, b gjson.Result) string {
	if strings.ContainsAny(a.Raw+b.Raw, ".eE") { // a cost or a time
		return strconv.FormatFloat(a.Num+b.Num, 'g', 15, 64)
	}
	return strconv.FormatInt(a.Int()+b.Int(), 10)
}

// sumLists adds Gemini's counts of one modality. Other entries, such as Anthropic's
// iterations, follow each other.
func sumLists(a, b gjson.Result) string {
	entries := rawjson.Elements(a)
	for _, entry := range b.Array() {
		modality := entry.Get("modality").Str
		at := slices.IndexFunc(entries, func(e string) bool { return gjson.Get(e, "modality").Str == modality })
		if modality == "" || at < 0 {
			entries = append(entries, entry.Raw)
			continue
		}
		entries[at] = sum(entries[at], entry.Raw)
	}
	return rawjson.List(entries)
}

// update returns a round's usage, given a later report that may leave counts out or
// give them as 0.
func update(earlier, later string) string {
	a, b := gjson.Parse(earlier), gjson.Parse(later)
	switch {
	case a.IsObject() && b.IsObject():
		return mergeFields(a, b, update)
	case a.Exists() && (!rawjson.Has(b) || b.Raw == "0"):
		return earlier
	}
	return later
}

// mergeFields returns b with each field of a merged into it.
func mergeFields(a, b gjson.Result, merge func(earlier, later string) string) string {
	merged := b.Raw
	for key, value := range a.ForEach {
		path := gjson.Escape(key.Str)
		merged = rawjson.Set(merged, path, merge(value.Raw, b.Get(path).Raw))
	}
	return merged
}
