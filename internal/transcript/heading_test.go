package transcript_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/echo/echo/internal/transcript"
)

func TestAFileGivesARecordItsUserAndTitle(t *testing.T) {
	chatGPT := func(title string) string {
		return `[{"id":"c","title":` + title + `,"current_node":"a","mapping":{"a":{"message":{"author":{"role":"user"},"content":{"parts":["Hi"]}}}}}]`
	}
	for file, want := range map[string]string{
		`{"record":"a","user":"ann","text":"1"}` + "\n" + `{"record":"b","text":"2"}` + "\n" + `{"record":"a","title":"T","text":"3"}`: "a{ann } b{ } a{ann T} ",
		`{"record":"acme:a","user":12345678901234567890,"title":null,"text":"1"}`:                                                      "acme:a{12345678901234567890 } ",
		`{"record":"a","user":"ann","role":"user","content":"1"}`:                                                                      "a{ann } ",
		`{"record":"a","user":"end-user-7","messages":[{"role":"user","content":"1"}]}`:                                                "a{ } ",
		chatGPT(`" Ferry times "`):                                "c{ Ferry times} ",
		chatGPT(`null`):                                           "c{ } ",
		chatGPT(`"` + strings.Repeat("€", 100) + `"`):             "c{ " + strings.Repeat("€", 85) + "} ",
		`{"user":{"id":1},"text":"1"}`:                            "invalid: line 1: user: want a string",
		`{"title":"` + strings.Repeat("t", 257) + `","text":"1"}`: "limit: line 1: the title has 257 bytes; the limit is 256",
	} {
		var got strings.Builder
		for r := transcript.NewReader(strings.NewReader(file), transcript.Options{}); ; {
			item, err := r.Next()
			if err != nil && !errors.Is(err, io.EOF) {
				got.WriteString(err.Error())
			}
			if err != nil {
				break
			}
			fmt.Fprintf(&got, "%s%v ", item.Record, item.Heading)
		}
		if got.String() != want {
			t.Errorf("%.100s: got %q, want %q", file, &got, want)
		}
	}
}
