package main

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// clinic is the booking system behind the MCP server.
type clinic struct {
	// deliver stands in for the text message that brings a code to the patient.
	deliver func(code string)

	mu       sync.Mutex
	patients map[string]*patient // by bearer token
	bookings []booking
}

type patient struct {
	code     string
	attempts int
}

type booking struct {
	Code   string `json:"booking"`
	Doctor string `json:"doctor"`
	Slot   string `json:"slot"`
	// key is the idempotency key of the call that made it.
	key string
}

// newClinic knows one patient, by this token.
func newClinic(token string, deliver func(code string)) *clinic {
	return &clinic{deliver: deliver, patients: map[string]*patient{"Bearer " + token: {}}}
}

func (c *clinic) handler() http.Handler {
	s := server.NewMCPServer("clinic", "1", server.WithRecovery())
	s.AddTool(mcp.NewTool("search_guidelines",
		mcp.WithDescription("Find the clinic's triage guidelines for symptoms. Use it before giving any advice."),
		mcp.WithString("query", mcp.Required()), mcp.WithReadOnlyHintAnnotation(true)), searchGuidelines)
	s.AddTool(mcp.NewTool("list_doctors",
		mcp.WithDescription("List the doctors and their free slots."), mcp.WithReadOnlyHintAnnotation(true)), c.listDoctors)
	s.AddTool(mcp.NewTool("send_code",
		mcp.WithDescription("Send the patient the one-time code that a booking needs."), mcp.WithIdempotentHintAnnotation(true)), c.sendCode)
	s.AddTool(mcp.NewTool("book",
		mcp.WithDescription("Book a slot with a doctor."),
		mcp.WithString("doctor", mcp.Required(), mcp.Description("The doctor's id")),
		mcp.WithString("slot", mcp.Required()),
		mcp.WithString("code", mcp.Required(), mcp.Description("The patient's one-time code")),
		mcp.WithIdempotentHintAnnotation(true)), c.book)

	tools := server.NewStreamableHTTPServer(s)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.patients[r.Header.Get("Authorization")] == nil {
			http.Error(w, "unknown patient", http.StatusUnauthorized)
			return
		}
		tools.ServeHTTP(w, r)
	})
}

func searchGuidelines(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	query := strings.ToLower(r.GetString("query", ""))
	var found []string
	for _, g := range guidelines {
		if slices.ContainsFunc(g.words, func(word string) bool { return strings.Contains(query, word) }) {
			found = append(found, g.text)
		}
	}
	if len(found) == 0 {
		return mcp.NewToolResultText("No guideline matches. Offer a visit in general practice."), nil
	}
	return mcp.NewToolResultText(strings.Join(found, "\n")), nil
}

func (c *clinic) listDoctors(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return mcp.NewToolResultJSON(map[string]any{"doctors": c.free()})
}

func (c *clinic) free() []doctor {
	free := slices.Clone(doctors)
	for i, d := range free {
		free[i].Slots = slices.DeleteFunc(slices.Clone(d.Slots), func(slot string) bool {
			return slices.ContainsFunc(c.bookings, func(b booking) bool { return b.Doctor == d.ID && b.Slot == slot })
		})
	}
	return free
}

// sendCode sends the same code until it is used, so a repeat does no harm.
func (c *clinic) sendCode(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.patients[r.Header.Get("Authorization")]
	if p.code == "" {
		n, err := rand.Int(rand.Reader, big.NewInt(1_000_000))
		if err != nil {
			return nil, err
		}
		*p = patient{code: fmt.Sprintf("%06d", n)}
	}
	c.deliver(p.code)
	return mcp.NewToolResultText("A 6-digit code is on its way to the patient's phone."), nil
}

// book is idempotent because it looks at the key that Echo sends with each call.
func (c *clinic) book(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wanted := booking{Doctor: r.GetString("doctor", ""), Slot: r.GetString("slot", "")}
	if r.Params.Meta != nil {
		wanted.key, _ = r.Params.Meta.AdditionalFields["echo/idempotency_key"].(string)
	}
	if at := slices.IndexFunc(c.bookings, func(b booking) bool { return b.key != "" && b.key == wanted.key }); at >= 0 {
		return mcp.NewToolResultJSON(c.bookings[at])
	}
	if !slices.ContainsFunc(c.free(), func(d doctor) bool { return d.ID == wanted.Doctor && slices.Contains(d.Slots, wanted.Slot) }) {
		return mcp.NewToolResultError("That doctor has no such free slot. See list_doctors."), nil
	}
	if !c.patients[r.Header.Get("Authorization")].use(r.GetString("code", "")) {
		return mcp.NewToolResultError("The code is wrong. Use send_code, and ask the patient again."), nil
	}
	wanted.Code = fmt.Sprintf("BK-%03d", len(c.bookings)+1)
	c.bookings = append(c.bookings, wanted)
	return mcp.NewToolResultJSON(wanted)
}

// use spends the code. Three wrong tries spend it too.
func (p *patient) use(code string) bool {
	right := p.code != "" && subtle.ConstantTimeCompare([]byte(code), []byte(p.code)) == 1
	if p.attempts++; right || p.attempts >= 3 {
		*p = patient{}
	}
	return right
}
