package bus

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/echo/echo/pkg/events"
)

// largestPage is that of a read.
const largestPage = 1000

// Export passes each message of q.User's records to handle, a record's in their order. It takes q.Tenant too.
func (read ReadFunc) Export(ctx context.Context, q events.Query, handle func(events.Record, events.Stored) error) error {
	if err := events.CheckUser(q.User); err != nil {
		return err
	}
	for list := (events.Query{Tenant: q.Tenant, User: q.User}); ; {
		page, err := decoded[events.Records](read(ctx, "_", events.ReadRecords, list))
		if err != nil {
			return err
		}
		for _, record := range page.Records {
			record.User = q.User // one that was made anew after an erasure does not name them
			if err := read.exportRecord(ctx, record, handle); err != nil {
				return err
			}
		}
		list.Cursor = page.Next
		if list.Cursor == "" {
			return nil
		}
	}
}

func (read ReadFunc) exportRecord(ctx context.Context, record events.Record, handle func(events.Record, events.Stored) error) error {
	for q := (events.Query{Limit: largestPage}); ; {
		page, err := decoded[events.Messages](read(ctx, record.Record, events.ReadMessages, q))
		if e, ok := errors.AsType[*events.Error](err); ok && e.Code == events.CodeNotFound {
			return nil // deleted just now
		} else if err != nil {
			return err
		}
		for _, m := range page.Messages {
			if err := handle(record, m); err != nil {
				return err
			}
		}
		q.After = page.Next
		if q.After == 0 {
			return nil
		}
	}
}

func decoded[T any](data json.RawMessage, err error) (answer T, _ error) {
	if err == nil {
		err = json.Unmarshal(data, &answer)
	}
	return answer, err
}
