package endpoint

import (
	"bufio"
	"encoding/json"
	"io"
	"strings"
)

// ReadStream passes the data of each server-sent event to each, until the body ends
// or each fails. It returns the text that belongs to no event: a server that does not
// stream sends nothing else, and Gemini sends an error in mid-stream so.
func ReadStream(body io.Reader, each func(data string) error) (rest string, err error) {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxReplyBytes)
	var other, data strings.Builder
	flush := func() error {
		event := strings.TrimSpace(data.String())
		data.Reset()
		if event == "" {
			return nil
		}
		return each(event)
	}
	for lines.Scan() {
		line := strings.TrimPrefix(strings.ToValidUTF8(lines.Text(), "\uFFFD"), "\uFEFF")
		field, value, _ := strings.Cut(line, ":")
		ends := line == ""
		switch field {
		case "data":
			// Some servers leave out the empty line behind an event.
			ends = data.Len() == 0 && json.Valid([]byte(value))
			data.WriteString(value + "\n")
		case "", "event", "id", "retry": // the data repeats the event's name
		default:
			other.WriteString(line + "\n")
		}
		if !ends {
			continue
		}
		if err := flush(); err != nil {
			return "", err
		}
	}
	if err := lines.Err(); err != nil {
		return "", err
	}
	return strings.TrimSpace(other.String()), flush()
}
