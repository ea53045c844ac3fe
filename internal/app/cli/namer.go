package cli

import (
	"cmp"
	"fmt"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/transcript"
	"github.com/echo/echo/pkg/events"
)

// A namer gives the conversations of several files their records. Two share one only if both
// files name it firmly.
type namer struct {
	// given is the flag --record. Tenant, if set, is put before each name.
	given, tenant string
	// taken counts the conversations that have asked for each name.
	taken map[string]int
	// renamed has the records of the file at hand, by the names that it has for them.
	renamed map[string]string
}

func (n *namer) beginFile() { n.renamed = map[string]string{} }

func (n *namer) name(item transcript.Item) (transcript.Item, error) {
	if n.renamed[item.Record] == "" {
		n.renamed[item.Record] = n.choose(item)
	}
	item.Record, item.Firm = n.renamed[item.Record], item.Firm || n.given != ""
	if n.tenant == "" {
		return item, nil
	}
	// No record moves from one tenant to another, where it could meet one of the same name.
	tenant, name := events.SplitRecord(item.Record)
	if tenant != "" && tenant != n.tenant {
		return item, fmt.Errorf("line %d: record %s is of another tenant than %s", item.Line, item.Record, n.tenant)
	}
	item.Record = events.JoinRecord(n.tenant, name)
	return item, nil
}

func (n *namer) choose(item transcript.Item) string {
	base := cmp.Or(n.given, item.Record)
	name := base
	for n.taken[name] > 0 && (!item.Firm || n.given != "") {
		n.taken[base]++
		name = withSuffix(base, fmt.Sprint(n.taken[base]))
	}
	n.taken[name] = max(n.taken[name], 1)
	return name
}

func withSuffix(record, suffix string) string {
	tenant, name := events.SplitRecord(record)
	return events.JoinRecord(tenant, provider.SafeID(name+"-"+suffix, formats.MaxIDBytes))
}
