//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/echo/echo/pkg/events"
)

// talk is the conversation that every record is a stretch of.
type talk []events.Message

func readTalk(path string) (talk, error) {
	data, err := os.ReadFile(path)
	var all talk
	for lines := json.NewDecoder(bytes.NewReader(data)); err == nil && lines.More(); {
		var m events.Message
		if err = lines.Decode(&m); m.Text != "" && m.Role != events.RoleSystem {
			all = append(all, events.Message{Role: m.Role, Author: m.Author, Text: m.Text})
		}
	}
	if err != nil || len(all) == 0 {
		return nil, fmt.Errorf("%s: want JSON Lines of messages: %v", path, err) //nolint:errorlint // err may be nil
	}
	return all, nil
}

// message returns message n, from 0, of the record of this index. Its id is its
// place in a load that goes round so many records. The text ends in that number, so
// that no cache is helped by records that say the same.
func (t talk) message(record, records, n int) events.Message {
	m := t[(record*37+n)%len(t)]
	m.ID = fmt.Sprint(n*records + record)
	m.Text += " " + m.ID
	return m
}

// A path is a way through the floor or through Echo.
type path struct {
	// in is a subject but for the record, and out a subject of results.
	in, out string
	// through returns how many messages of a record a result accounts for, given
	// how many were before it.
	through func(result []byte, before int) int
}

var (
	floorPath   = path{relayIn, relayOut + "*", func(_ []byte, before int) int { return before + 1 }}
	settledPath = path{"echo.in.", "echo.events.*." + events.RecordSettled, func(result []byte, _ int) int {
		var e struct{ Data events.Settled }
		_ = json.Unmarshal(result, &e) // then it accounts for none, and the run does not end
		return e.Data.Through
	}}
)

// flood sends each record its messages in turn, as fast as they get through, and
// returns the messages a second.
func (s *site) flood(ctx context.Context, p path, records []string, each int) (float64, error) {
	js, err := jetstream.New(s.conn, jetstream.WithPublishAsyncMaxPending(2*s.inFlight))
	if err != nil {
		return 0, err
	}
	total := len(records) * each
	payloads := make([][]byte, total)
	for i := range payloads {
		if payloads[i], err = events.Marshal(s.talk.message(i%len(records), len(records), i/len(records))); err != nil {
			return 0, err
		}
	}
	inFlight, through := make(chan struct{}, s.inFlight), map[string]int{}
	sub, err := s.conn.Subscribe(p.out, func(m *nats.Msg) {
		before := through[m.Subject]
		through[m.Subject] = max(before, p.through(m.Data, before))
		for range through[m.Subject] - before {
			<-inFlight
		}
	})
	if err != nil {
		return 0, err
	}
	defer func() { _ = sub.Unsubscribe() }()
	start := time.Now()
	for i := range total + s.inFlight { // the last slots are free only when all is through
		select {
		case inFlight <- struct{}{}:
		case <-ctx.Done():
			return 0, fmt.Errorf("%d messages did not get through: %w", len(inFlight), ctx.Err())
		}
		if i < total {
			if _, err := js.PublishAsync(p.in+records[i%len(records)], payloads[i]); err != nil {
				return 0, err
			}
		}
	}
	return float64(total) / time.Since(start).Seconds(), nil
}
