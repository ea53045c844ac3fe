package events

import (
	"time"
	"unicode/utf8"
)

// MaxLabelBytes is the length of a record's user, and of its title.
const MaxLabelBytes = 256

// CheckUser returns an [*Error] unless user can be a record's.
func CheckUser(user string) error {
	if user == "" {
		return Errorf(CodeInvalid, "the user is empty")
	}
	return checkLabel("user", &user)
}

func checkLabel(what string, text *string) error {
	switch {
	case text == nil:
	case len(*text) > MaxLabelBytes:
		return Errorf(CodeLimit, "the %s has %d bytes; the limit is %d", what, len(*text), MaxLabelBytes)
	case !utf8.ValidString(*text):
		return Errorf(CodeInvalid, "the %s is not valid UTF-8", what)
	}
	return nil
}

// Finds are the results of a search of a user's records, best first.
type Finds struct {
	Messages []Find `json:"messages"`
}

// A Find is a message of one of a user's records.
type Find struct {
	Record string `json:"record"`
	// Title is the record's.
	Title  string    `json:"title,omitempty"`
	ID     string    `json:"id"`
	N      int       `json:"n"`
	Role   string    `json:"role"`
	Author string    `json:"author"`
	Time   time.Time `json:"time"`
	Text   string    `json:"text"`
	Score  float64   `json:"score"`
}

// A Source says where a memory is from. A record keeps this in place of another's text.
type Source struct {
	// Record is a name within the tenant, without the tenant's own.
	Record string `json:"record"`
	N      int    `json:"n"`
	// From is the byte of the text at which the quote begins.
	From int `json:"from,omitempty"`
}
