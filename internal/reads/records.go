package reads

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/store"
	"github.com/echo/echo/pkg/events"
)

// describedAtOnce records of a page are read side by side.
const describedAtOnce = 8

// Records returns a page of records.
func (r *Reader) Records(ctx context.Context, q events.Query) (events.Records, error) {
	page := events.Records{Records: []events.Record{}}
	sel, err := selectionOf(q)
	if err != nil {
		return page, err
	}
	limit := sel.Limit
	sel.Limit++ // to know whether there is another page
	listed, total, err := r.Store.List(ctx, sel)
	if err != nil {
		return page, unavailable(err)
	}
	if len(listed) > limit {
		listed, page.Next = listed[:limit], cursorOf(sel, listed[limit-1])
	}
	page.Total = total
	if q.Q == "" && q.User == "" && q.Cursor == "" {
		if page.Proxy, err = r.proxied(ctx, q.Tenant); err != nil {
			return page, err
		}
	}
	page.Records, err = r.describe(ctx, listed)
	return page, err
}

// proxied returns nil if no request has come through the proxy.
func (r *Reader) proxied(ctx context.Context, tenant string) (*events.ProxyUsage, error) {
	counts, err := r.Store.Usage(ctx, cmp.Or(tenant, core.Everyone))
	if usage := core.UsageOf(counts); usage.Proxy.Requests > 0 {
		return &usage.Proxy, nil
	}
	return nil, unavailable(err)
}

func selectionOf(q events.Query) (store.Selection, error) {
	limit, err := bounded("limit", q.Limit, defaultPage, largestPage)
	sel := store.Selection{
		Tenant: q.Tenant, Owner: core.OwnerOf(q.Tenant, q.User), Text: core.Folded(strings.TrimSpace(q.Q)),
		Recent: q.Order == events.OrderRecent, Limit: limit,
	}
	name := q.Cursor
	switch {
	case len(q.Q) > mostQueryBytes:
		return sel, events.Errorf(events.CodeLimit, "q has %d bytes; the limit is %d", len(q.Q), mostQueryBytes)
	case !sel.Recent && cmp.Or(q.Order, events.OrderID) != events.OrderID:
		return sel, events.Errorf(events.CodeInvalid, "order %.40q: want id or recent", q.Order)
	case sel.Recent && q.Cursor != "":
		var digits string
		var bad error
		digits, name, _ = strings.Cut(q.Cursor, ".")
		if sel.After.Updated, bad = strconv.ParseInt(digits, 10, 64); bad != nil || name == "" {
			return sel, events.Errorf(events.CodeInvalid, `cursor %.160q: want the "next" of a page in the same order`, q.Cursor)
		}
	}
	if name != "" {
		sel.After.Record = events.JoinRecord(q.Tenant, name)
	}
	return sel, cmp.Or(err, checkTenant(q.Tenant))
}

// cursorOf leaves out the selection's tenant.
func cursorOf(sel store.Selection, last store.Listed) string {
	name := strings.TrimPrefix(last.Record, events.JoinRecord(sel.Tenant, ""))
	if sel.Recent {
		return strconv.FormatInt(last.Updated, 10) + "." + name
	}
	return name
}

func checkTenant(tenant string) error {
	if tenant == "" {
		return nil
	}
	return events.CheckTenant(tenant)
}

// describe passes over a record that was deleted just now.
func (r *Reader) describe(ctx context.Context, listed []store.Listed) ([]events.Record, error) {
	all := make([]events.Record, len(listed))
	var group errgroup.Group
	group.SetLimit(describedAtOnce)
	for i, l := range listed {
		group.Go(func() (err error) {
			all[i], err = r.Record(ctx, l.Record)
			if e, ok := errors.AsType[*events.Error](err); ok && e.Code == events.CodeNotFound {
				return nil
			}
			return err
		})
	}
	err := group.Wait()
	described := all[:0]
	for _, record := range all {
		if record.Record != "" {
			record.Summary, record.Options.System = "", "" // a list is for choosing, and must fit a NATS message
			described = append(described, record)
		}
	}
	return described, err
}
