//go:build linux

package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

// The relay's subjects end in a record.
const (
	relayIn  = "floor.in."
	relayOut = "floor.out."
	// relaySlots is how many messages it works on at once.
	relaySlots = 64
)

// relay is the floor, the least that any such pipeline does: one consumer, one
// Redis write and one stored result for each message, in no order.
func relay(ctx context.Context, natsURL, redisURL string) error {
	conn, err := nats.Connect(natsURL)
	if err != nil {
		return err
	}
	defer conn.Close()
	options, err := redis.ParseURL(redisURL)
	if err != nil {
		return err
	}
	options.PoolSize = relaySlots
	store := redis.NewClient(options)
	defer store.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	if _, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: "FLOOR_OUT", Subjects: []string{relayOut + "*"}}); err != nil {
		return err
	}
	in, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "FLOOR_IN", Subjects: []string{relayIn + "*"}, Retention: jetstream.WorkQueuePolicy})
	if err != nil {
		return err
	}
	consumer, err := in.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: "relay", AckPolicy: jetstream.AckExplicitPolicy})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages()
	if err != nil {
		return err
	}
	fmt.Println("ready")
	work := make(chan jetstream.Msg)
	group, ctx := errgroup.WithContext(ctx)
	for range relaySlots {
		group.Go(func() error {
			for m := range work {
				record := strings.TrimPrefix(m.Subject(), relayIn)
				if err := store.RPush(ctx, "floor:"+record, m.Data()).Err(); err != nil {
					return err
				}
				if _, err := js.Publish(ctx, relayOut+record, m.Data()); err != nil {
					return err
				}
				if err := m.Ack(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	for m, err := messages.Next(jetstream.NextContext(ctx)); err == nil; m, err = messages.Next(jetstream.NextContext(ctx)) {
		work <- m
	}
	close(work)
	return group.Wait()
}
