package excerpt_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/echo/echo/internal/excerpt"
	"github.com/echo/echo/internal/tokenizer"
)

func randomText(random *rand.Rand) string {
	parts := []string{" ", "\n", "\r\n", "the", "Error", " FAIL ", "\"", "\\", "é", "渡轮", "🙂", "2026", "{}"}
	var text strings.Builder
	for range random.IntN(1500) {
		text.WriteString(parts[random.IntN(len(parts))])
	}
	return text.String()
}

func TestAnExcerptFitsAndIsValid(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		text, limit := randomText(random), random.IntN(1+random.IntN(900))
		got := excerpt.Text(text, limit, "m1")
		if tokenizer.Count(got) > limit || !utf8.ValidString(got) || (got == text) != (tokenizer.Count(text) <= limit) {
			t.Fatalf("%q in %d tokens: %q", text, limit, got)
		}
		arguments, _ := json.Marshal(map[string]any{"path": "a.go", "text": text, "lines": strings.Fields(text)})
		var cut struct{ Path string }
		shown := excerpt.Arguments(arguments, limit)
		if err := json.Unmarshal(shown, &cut); err != nil || tokenizer.Count(string(shown)) > max(limit, 1) || (limit > 50 && cut.Path != "a.go") {
			t.Fatalf("%s in %d tokens: %s", arguments, limit, shown)
		}
	}
}

func TestErrorsInTheMiddleAreKept(t *testing.T) {
	for _, padding := range []string{"step %d passed, 0 errors\n", `{"id":%d,"error":null},`} {
		for _, line := range []string{"--- FAIL: TestRefund", "KeyError: 'price'", "main.go:7: error: no x", "not ok 12 refund", `{"error":"card declined"}`} {
			var half strings.Builder
			for n := range 1000 {
				fmt.Fprintf(&half, padding, n)
			}
			if got := excerpt.Text(half.String()+line+" "+half.String(), 300, ""); !strings.Contains(got, line) {
				t.Errorf("%q is lost from %q", line, got)
			}
		}
	}
}

func TestErrorsInJSONAreKept(t *testing.T) {
	half := strings.Repeat("ok shop/package 0.01s\n", 600)
	quoted, _ := json.Marshal(map[string]string{"stdout": half + "FAIL TestRefund\n" + half})
	if got := excerpt.Text(string(quoted), 300, ""); !strings.Contains(got, "FAIL TestRefund") {
		t.Errorf("got %q", got)
	}
	var list strings.Builder
	for n := range 1000 {
		fmt.Fprintf(&list, `{"id":%d,"status":%q},`, n, map[bool]string{true: "failed", false: "paid"}[n%250 == 3])
	}
	if got := excerpt.Text(list.String(), 1000, ""); !strings.Contains(got, `253,"status":"failed"`) || !strings.Contains(got, `753,"status":"failed"`) {
		t.Errorf("got %q", got)
	}
}

func TestOfManyErrorsTheFirstAndTheLastAreKept(t *testing.T) {
	text := strings.Repeat("ok\n", 2000)
	for n := range 500 {
		text += fmt.Sprintf("FAIL Test%d.\n", n)
	}
	got := excerpt.Text(text+strings.Repeat("ok\n", 2000), 300, "")
	if !strings.Contains(got, "Test0.") || !strings.Contains(got, "Test499.") || strings.Contains(got, "Test250.") {
		t.Errorf("got %q", got)
	}
}

func BenchmarkText(b *testing.B) {
	for name, text := range map[string]string{
		"log":  strings.Repeat("ok  \tshop/package12\t0.01s\n", 20000),
		"json": strings.Repeat(`{"id":1234,"name":"Ferry","open":true},`, 13000),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				excerpt.Text(text, 8000, "m1")
			}
		})
	}
}
