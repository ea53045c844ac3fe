package tokenizer

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func randomText(random *rand.Rand) string {
	parts := []string{" ", " ", " ", "  ", "\n", "\r\n", "\t", "\u00a0", "\u3000", "the", "Ferry", "it's", "'", "/", "?!", "2026", "é", "\u0301", "渡轮", "🙂", "_", "{\"a\":1}",
		"7", "٣", "S", "ll", "(", "`", "@", "\x00", "\v", "\x7f"}
	var text strings.Builder
	for range random.IntN(40) {
		text.WriteString(parts[random.IntN(len(parts))])
	}
	return text.String()
}

func TestTokensAgreeWithTheEncoding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text := randomText(random)
		if want, _ := encoding().Count(text); Count(text) != want {
			t.Fatalf("%q has %d tokens, and is counted as %d", text, want, Count(text))
		}
	}
}

func TestClipTokensFitsAndCutsNoCharacter(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		text, limit := strings.Repeat(randomText(random), 1+random.IntN(20)), random.IntN(300)
		got := Clip(text, limit)
		if !strings.HasPrefix(text, got) || !utf8.ValidString(got) || Count(got) > limit || (got != text && Count(text) <= limit) {
			t.Fatalf("%q in %d tokens: %q", text, limit, got)
		}
	}
}
