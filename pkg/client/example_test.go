package client_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/echo/echo/pkg/client"
	"github.com/echo/echo/pkg/events"
)

// Run this beside "echoctl up".
func Example() {
	conn, err := nats.Connect(nats.DefaultURL)
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	if err := converse(conn); err != nil {
		log.Print(err)
	}
}

func converse(conn *nats.Conn) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	echo, err := client.New(conn, client.Config{})
	if err != nil {
		return err
	}
	happened, err := echo.Add(ctx, "demo", events.Message{Text: "Why is the sky blue?"})
	if err != nil {
		return err
	}
	for _, e := range happened {
		fmt.Println(e.Type)
	}
	fields, err := echo.ContextAs(ctx, "demo", events.Query{Format: events.FormatOpenAI})
	fmt.Println(string(fields))
	return err
}
