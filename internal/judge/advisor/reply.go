package advisor

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"

	"github.com/echo/echo/internal/llm"
	"github.com/echo/echo/internal/tokenizer"
)

const maxReplyBytes = 256 << 10

var (
	// thinking may lack its opening tag, which some chat templates write.
	thinking = regexp.MustCompile(`(?is)^.*</think(?:ing)?>|^\s*<think(?:ing)?>.*`)
	fence    = regexp.MustCompile("(?s)```(?:[a-z]*\\n)?(.*?)```")
	preamble = regexp.MustCompile(`(?i)^(?:(?:sure|certainly|okay|ok|of course)[,.!]\s*)?(?:here(?:'s|’s| is| are)[^:\n]*:\s*)?` +
		`(?:[#* ]*(?:the )?(?:main )?(?:topic|label|subject|description|summary)(?: of th\w+ \w+)?(?: is\b:?|\**:\**)\s*)?`)
	farewell = regexp.MustCompile(`(?is)\n\s*(?:let me know|i hope|hope th|would you like|feel free).*`)
	// failure is how a client's error or a refusal starts. It must not match a
	// subject, such as "Error handling in Go" or "Rate limits".
	failure = regexp.MustCompile(`(?i)^\W*(?:(?:an? )?(?:\w+ )?(?:error|exception) (?:has )?occurred|` +
		`[\w. ]{0,24}(?:error|exception)(?: code| \d+)?"?\s*:|error\W*$|traceback \(|panic:|failed to |something went wrong|` +
		`(?:http |status )?[45]\d\d\W+(?:too many|internal|bad |service|unauth|forbid|not found|resource|gateway)|` +
		`too many requests|internal server error|service unavailable|resource.exhausted|context deadline exceeded|request timed out|` +
		`(?:rate limit|quota) (?:exceeded|reached)|(?:invalid|incorrect) api key|!doctype|html>|(?:null|undefined)\W*$|` +
		`sorry\b|i(?:'m|’m| am) (?:sorry|unable|not able)|i (?:cannot|can't|can’t|apologi)|as an ai\b)`)
)

func withoutThinking(reply string) string {
	return strings.TrimSpace(thinking.ReplaceAllString(reply, ""))
}

// textIn takes the text that was asked for out of a reply, and puts it on one
// line. What names it in errors, which never quote the reply.
func textIn(reply, what string, limit int) (string, error) {
	text := reply
	if match := fence.FindStringSubmatch(text); match != nil {
		text = strings.TrimSpace(match[1])
	}
	text = farewell.ReplaceAllString(preamble.ReplaceAllString(text, ""), "")
	broken := failure.MatchString(reply) || failure.MatchString(text)
	var fields map[string]string
	if json.Unmarshal([]byte(text), &fields) == nil && len(fields) == 1 {
		for _, value := range fields {
			text = value
		}
	}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	text = unwrap(text)
	switch {
	case broken || failure.MatchString(text):
		return "", llm.Failf(llm.BadReply, "the model gave an error or a refusal for a %s", what)
	case !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }):
		return "", llm.Failf(llm.BadReply, "the model's %s is empty", what)
	case strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[{") || strings.Contains(text, "<data>"):
		return "", llm.Failf(llm.BadReply, "the model's %s is data, not text", what)
	case len(tokenizer.Clip(text, limit)) < len(text):
		return "", llm.Failf(llm.BadReply, "the model's %s has more than %d tokens", what, limit)
	}
	return text, nil
}

// unwrap takes off quotes or emphasis that surround all of text.
func unwrap(text string) string {
	for _, pair := range [][2]string{{"**", "**"}, {`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"「", "」"}} {
		if rest, ok := strings.CutPrefix(text, pair[0]); ok {
			if inner, after, ok := strings.Cut(rest, pair[1]); ok && (after == "" || after == ".") {
				text = strings.TrimSpace(inner)
			}
		}
	}
	return text
}
