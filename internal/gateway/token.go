package gateway

import (
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/echo/echo/pkg/events"
)

const (
	tokenPrefix            = "echo_rt1_"
	defaultTTL, longestTTL = time.Hour, 24 * time.Hour
	// mostGrantBytes keeps a token within the 8 KiB that proxies allow a header.
	mostGrantBytes = 4 << 10
)

// A grant is the content of a record token. Whoever holds one is a guest.
type grant struct {
	Record  string    `json:"r"`
	Expires time.Time `json:"e"`
	// Tenant and Key are those of the key that asked for it. It ends with that.
	Tenant string `json:"t,omitempty"`
	Key    string `json:"k,omitempty"`
	// ToolContext goes with the guest's commands. The guest can neither read nor
	// change it, so tools may trust it to say who the user is.
	ToolContext map[string]any `json:"c,omitempty"`
}

// A sealer encrypts grants, so that no gateway has to store them.
type sealer struct{ aead cipher.AEAD }

// newSealer derives its key from the bearer token: replicas accept each other's
// record tokens, and a new bearer token revokes them all.
func newSealer(token, prefix string) (sealer, error) {
	key, err := hkdf.Key(sha256.New, []byte(cmp.Or(token, rand.Text())), nil, tokenPrefix+prefix, 32)
	if err != nil {
		return sealer{}, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return sealer{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return sealer{aead}, err
}

func (s sealer) seal(g grant) (string, error) {
	plain, err := events.Marshal(g)
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(s.aead.Seal(nil, nil, plain, nil)), err
}

func (s sealer) open(token string) (g grant, ok bool) {
	encoded, ours := strings.CutPrefix(token, tokenPrefix)
	sealed, err := base64.RawURLEncoding.Strict().DecodeString(encoded)
	if !ours || err != nil {
		return g, false
	}
	plain, err := s.aead.Open(nil, nil, sealed, nil)
	ok = err == nil && decodeStrictly(plain, &g) == nil
	return g, ok
}

// decodeStrictly keeps numbers as they were written.
func decodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	return decoder.Decode(into)
}

type issued struct {
	Token   string    `json:"token"`
	Record  string    `json:"record"`
	Expires time.Time `json:"expires_at"`
}

// issue makes a record token. The record need not exist yet.
func (g *gateway) issue(c *call) error {
	body, err := c.body(mostGrantBytes)
	if err != nil {
		return err
	}
	var wanted struct {
		TTL         json.RawMessage `json:"ttl"`
		ToolContext map[string]any  `json:"tool_context"`
	}
	if len(bytes.TrimSpace(body)) > 0 && (!json.Valid(body) || decodeStrictly(body, &wanted) != nil) {
		return events.Errorf(events.CodeInvalid, `want no body, or a JSON object that has at most "ttl", such as "1h", and the object "tool_context"`)
	}
	ttl, err := parseDuration("ttl", strings.Trim(string(wanted.TTL), `"`), defaultTTL, longestTTL)
	if err != nil {
		return err
	}
	granted := grant{
		Record: c.r.PathValue("record"), Tenant: c.Tenant, Key: c.Key,
		Expires: time.Now().Add(ttl).UTC().Truncate(time.Millisecond), ToolContext: wanted.ToolContext,
	}
	token, err := g.sealer.seal(granted)
	if err != nil {
		return events.Errorf(events.CodeInternal, "seal the token: %v", err)
	}
	return g.answer(c, http.StatusOK, issued{token, granted.Record, granted.Expires})
}
