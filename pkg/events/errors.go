package events

import "fmt"

// Codes of a rejected command or a failed read.
const (
	CodeBadJSON       = "bad_json"       // not one JSON object in UTF-8
	CodeUnknownField  = "unknown_field"  // a field that the command's type does not have
	CodeBadSubject    = "bad_subject"    // the subject does not name one valid record
	CodeInvalid       = "invalid"        // a value of the wrong type or form
	CodeLimit         = "limit"          // past a stated limit
	CodeIDConflict    = "id_conflict"    // the id was used before, for other content
	CodeNotFound      = "not_found"      // no such record, message, archive or question
	CodeInvalidAnswer = "invalid_answer" // the answer does not fit its question, which stays open
	CodeNotIdle       = "not_idle"       // the record to delete has been in use since idle_since
	CodeOverBudget    = "over_budget"    // the messages that cannot be dropped exceed the budget
	CodeTimeout       = "timeout"        // what the read waited for did not happen in time
	CodeUnavailable   = "unavailable"    // the store or the bus is down; try again
	CodeUnauthorized  = "unauthorized"   // the token is missing, wrong or expired
	CodeForbidden     = "forbidden"      // the caller may not do this
	CodeInternal      = "internal"       // a fault in Echo
)

// Error is the one shape of a failure, on NATS, over HTTP and in Go.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"error"`
}

// Errorf returns an [*Error] with a formatted message.
func Errorf(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }
