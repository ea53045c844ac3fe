package transcript

import (
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/pkg/events"
)

// A time is one of dates, and then perhaps one of clocks and one of zones. No date that could
// have its day and its month swapped is among them.
var (
	dates  = []string{"2006-1-2", "2006/1/2", "2.1.2006", "2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006"}
	clocks = []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", " 3:04:05 PM", " 3:04 PM", ""}
	zones  = []string{"Z07:00", "", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", " -0700 UTC"}
)

// timeOf reads a time as databases and spreadsheets write one. Without a zone it is UTC.
func timeOf(field gjson.Result) (t events.Time, _ error) {
	text := strings.TrimSpace(field.String())
	if text == "" || t.UnmarshalJSON([]byte(field.Raw)) == nil {
		return t, nil
	}
	if count, err := strconv.ParseFloat(text, 64); err == nil {
		return sinceEpoch(count, text)
	}
	for _, date := range dates {
		for _, clock := range clocks {
			for _, zone := range zones {
				if parsed, err := time.Parse(date+clock+zone, strings.ToUpper(text)); err == nil {
					return events.Time{Time: parsed}, nil
				}
			}
		}
	}
	return t, badTime(text)
}

// sinceEpoch takes the unit that puts a count between 1973 and 5138. A smaller one is something
// else, such as a spreadsheet's days.
func sinceEpoch(count float64, text string) (events.Time, error) {
	for _, perSecond := range []float64{1, 1e3, 1e6, 1e9} {
		if seconds := count / perSecond; seconds >= 1e8 && seconds < 1e11 {
			return events.Time{Time: time.UnixMicro(int64(count * (1e6 / perSecond))).UTC()}, nil
		}
	}
	return events.Time{}, badTime(text)
}

func badTime(text string) error {
	return provider.Invalid("time %.40q: want the year first, as in 2026-01-02 15:04:05, or seconds or milliseconds since 1970", text)
}
