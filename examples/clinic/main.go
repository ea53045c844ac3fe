// Clinic is the MCP server of an invented clinic, with guidelines, doctors,
// one-time codes and bookings. The agent that uses it is in echo.yaml.
package main

import (
	"flag"
	"log"
	"net/http"
	"time"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8090", "address of the MCP server")
	token := flag.String("token", "demo-patient", "bearer token of the one patient")
	flag.Parse()

	c := newClinic(*token, func(code string) { log.Printf("text message to the patient: your code is %s", code) })
	log.Printf("the clinic is at http://%s/mcp", *listen)
	s := http.Server{Addr: *listen, Handler: c.handler(), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(s.ListenAndServe())
}
