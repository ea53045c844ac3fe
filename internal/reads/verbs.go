package reads

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/pkg/events"
)

// Read answers a verb with JSON, as the operator sees it.
func (r *Reader) Read(ctx context.Context, record, verb string, q events.Query) (json.RawMessage, error) {
	return r.ReadAs(ctx, "", record, verb, q)
}

// ReadAs is Read for a tenant, which names its records without itself, and reaches no others.
// The tenant "" is the operator.
func (r *Reader) ReadAs(ctx context.Context, tenant, name, verb string, q events.Query) (json.RawMessage, error) {
	record := events.JoinRecord(tenant, name)
	if tenant != "" {
		q.Tenant = tenant
	}
	switch verb {
	case events.ReadRecords:
		page, err := r.Records(ctx, q)
		for i := range page.Records {
			page.Records[i].Record = NameFor(tenant, page.Records[i].Record)
		}
		return marshalled(page, err)
	case events.ReadUserSearch:
		found, err := r.SearchUser(ctx, q)
		nameFinds(tenant, found.Messages)
		return marshalled(found, err)
	case events.ReadRecord:
		described, err := r.Record(ctx, record)
		described.Record = name
		return marshalled(described, err)
	case events.ReadMessages:
		page, err := r.Messages(ctx, record, q)
		for _, m := range page.Messages {
			nameFinds(tenant, m.Memories)
		}
		return marshalled(page, err)
	case events.ReadOutline:
		return marshalled(r.outline(ctx, record, q))
	case events.ReadArchive:
		return marshalled(r.Recall(ctx, record, q.ArchiveID))
	case events.ReadSearch:
		return marshalled(r.Search(ctx, record, q))
	case events.ReadLookup:
		result, err := r.Lookup(ctx, record, q.Call)
		if result.IsError {
			result.Text = TextFor(tenant, result.Text)
		}
		return marshalled(result, err)
	case events.ReadContext:
		c, err := r.Context(ctx, record, q)
		if err != nil {
			return nil, err
		}
		for i := range c.Messages {
			c.Messages[i].Record = NameFor(tenant, c.Messages[i].Record)
		}
		return marshalled(formats.Render(c, q.Format, q.Alternate))
	}
	return nil, events.Errorf(events.CodeNotFound, "read %.40q: want records, record, messages, outline, context, archive, search, lookup or user_search", verb)
}

func nameFinds(tenant string, finds []events.Find) {
	for i := range finds {
		finds[i].Record = NameFor(tenant, finds[i].Record)
	}
}

// NameFor returns what a tenant calls one of its records. The operator has the whole id.
func NameFor(tenant, record string) string {
	if tenant == "" {
		return record
	}
	_, name := events.SplitRecord(record)
	return name
}

// TextFor has an error's text name records as their tenant does.
func TextFor(tenant, text string) string {
	return strings.ReplaceAll(text, "record "+events.JoinRecord(tenant, ""), "record ")
}

func marshalled[T any](answer T, err error) (json.RawMessage, error) {
	var data []byte
	if err == nil {
		data, err = events.Marshal(answer)
	}
	if _, known := errors.AsType[*events.Error](err); err != nil && !known {
		err = events.Errorf(events.CodeInternal, "%v", err)
	}
	return data, err
}
