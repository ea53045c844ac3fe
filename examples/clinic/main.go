// Clinic is the MCP server of an invented clinic, with guidelines, doctors,
// one-time codes and bookings, and a scripted stand-in for a model. The agent
// that uses them is in echo.yaml.
package main

import (
	"flag"
	"log"
	"net"
	"net/http"
	"time"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8090", "address of the clinic; port 0 takes a free one")
	token := flag.String("token", "demo-patient", "bearer token of the one patient")
	flag.Parse()

	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	c := newClinic(*token, func(code string) { log.Printf("text message to the patient: your code is %s", code) })
	log.Printf("the clinic is at http://%s", listener.Addr())
	s := http.Server{Handler: c.site(), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(s.Serve(listener))
}

func (c *clinic) site() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/mcp", c.handler())
	mux.HandleFunc("POST /v1/chat/completions", standIn)
	return mux
}
