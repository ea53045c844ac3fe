package compact_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/echo/echo/internal/core/compact"
)

// mark matches the names that randomText writes. They tell which message they are from.
var mark = regexp.MustCompile(`own_(\d+)_\d+_x`)

func randomText(random *rand.Rand, n int) string {
	var text strings.Builder
	for range random.IntN(8) {
		name := fmt.Sprintf("own_%d_%d_x", n, random.IntN(100))
		parts := []string{
			prose(strings.Repeat("a", random.IntN(4)), random.IntN(40)),
			numbered(function(name, random.IntN(20))),
			each(random.IntN(9), `{"id": "`+name+`", "n": %d}, `),
			"src/" + name + ".go:12:\tthe same hit in every file\n" + each(6, "src/a.go:%d:\tthe same hit in every file\n"),
			"error: " + name + " is missing\n",
			strings.Repeat("長い文です。é ", random.IntN(60)),
			"```\n", "\n\n", `\n`, "I never eat nuts:\n",
		}
		text.WriteString(parts[random.IntN(len(parts))] + " ")
	}
	return text.String()
}

func (c *chat) growAtRandom(random *rand.Rand) {
	n := len(c.messages) + 1
	switch random.IntN(8) {
	case 0:
		c.user(randomText(random, n))
	case 1:
		c.reply(randomText(random, n))
	case 2:
		c.stray("Any news?", prose("news", random.IntN(90)))
		c.user("Back to work.")
	case 3:
		c.step(object("a", randomText(random, n), "b", randomText(random, n)), "ok")
	default:
		c.step(object("path", fmt.Sprint(random.IntN(5), "file.go")), randomText(random, n+1))
	}
	last := &c.messages[len(c.messages)-1]
	last.Fixed, last.Finished = random.IntN(10) == 0, random.IntN(10) == 0
}

func randomOccasion(random *rand.Rand) compact.Occasion {
	o := compact.Occasion{Read: 0.1, Write: 1.25, Requests: random.IntN(60), NewTurn: random.IntN(2) == 0}
	switch random.IntN(5) {
	case 0:
		o.Lapsed = true
	case 1:
		o.Read, o.Write = 1, 1
	case 2:
		o.Need = 1 + random.IntN(8000)
	}
	return o
}

// applied checks what must hold of any edits, and returns the window after them.
func applied(t *testing.T, window []compact.Message, edits []compact.Edit) (after []compact.Message) {
	t.Helper()
	dropped := map[int]bool{}
	for _, m := range window {
		if len(edits) == 0 || edits[0].N != m.N {
			after = append(after, m)
			continue
		}
		m.Stub, edits = edits[0].Stub, edits[1:]
		if m.Fixed || m.Stub == nil && !m.Droppable {
			t.Fatalf("message %d had to stay", m.N)
		}
		if m.Stub == nil {
			dropped[m.N] = true
			continue
		}
		checkStub(t, m)
		m.Tokens = tokensOf(m)
		after = append(after, m)
	}
	if len(edits) > 0 {
		t.Fatalf("the edit of message %d is out of order", edits[0].N)
	}
	for _, m := range after {
		if m.Droppable && (dropped[m.N-1] || dropped[m.N+1]) {
			t.Fatalf("message %d has lost the rest of its turn", m.N)
		}
	}
	return after
}

func checkStub(t *testing.T, m compact.Message) {
	t.Helper()
	text := shown(m)
	if !strings.HasSuffix(m.Stub.Text, "(Archived "+m.ArchiveID+")") || !utf8.ValidString(text) || tokensOf(m) >= m.Tokens {
		t.Fatalf("message %d of %d tokens has the stub:\n%.2000s", m.N, m.Tokens, text)
	}
	if m.Stub.Arguments != nil && len(m.Stub.Arguments) != len(m.Original.ToolCalls) {
		t.Fatalf("message %d has %d arguments", m.N, len(m.Stub.Arguments))
	}
	for _, arguments := range m.Stub.Arguments {
		if !json.Valid(arguments) || arguments[0] != '{' {
			t.Fatalf("message %d has arguments that are no object: %.2000s", m.N, arguments)
		}
	}
	for _, match := range mark.FindAllStringSubmatch(text, -1) {
		if match[1] != fmt.Sprint(m.N) {
			t.Fatalf("the stub of message %d quotes %s", m.N, match[0])
		}
	}
}

func allShown(window []compact.Message) string {
	var text strings.Builder
	for _, m := range window {
		text.WriteString(shown(m))
	}
	return text.String()
}

func TestAnyCompactionKeepsItsPromises(t *testing.T) {
	compactions := 0
	for seed := range uint64(25) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			var c chat
			var window []compact.Message
			for range 5 {
				from := len(c.messages)
				for range 12 {
					c.growAtRandom(random)
				}
				window = append(window, c.messages[from:]...)
				o, before := randomOccasion(random), slices.Clone(window)
				edits := compact.Thin(window, o)
				if !reflect.DeepEqual(window, before) || !reflect.DeepEqual(edits, compact.Thin(window, o)) {
					t.Fatal("Thin is no function of its arguments")
				}
				window = applied(t, window, edits)
				compactions += min(len(edits), 1)
				if o.Need == 0 {
					checkText(t, allShown(window), mark.FindAllString(allShown(before), -1), nil)
				}
			}
		})
	}
	if compactions < 50 {
		t.Errorf("only %d compactions were checked", compactions)
	}
}

// hostile returns texts of about so many bytes that a careless rule would take quadratic time for.
func hostile(size int) map[string]string {
	repeat := func(part string) string { return strings.Repeat(part, size/len(part)) }
	return map[string]string{
		"one word":      repeat("a1"),
		"one number":    repeat("1"),
		"dashes":        repeat("1-"),
		"blank lines":   repeat("\n"),
		"spaces":        repeat(" "),
		"equal lines":   repeat("error: the same\n"),
		"comments":      repeat("## a_b\n"),
		"fences":        repeat("```\n"),
		"names":         each(size/10, "name_%d "),
		"deep lists":    strings.Repeat("[", size/2) + strings.Repeat("]", size/2),
		"deep objects":  strings.Repeat(`{"a":`, 5000) + `"` + repeat("b ") + `"` + strings.Repeat("}", 5000),
		"many keys":     "{" + each(size/12, `"k%d":1,`) + `"k":1}`,
		"many values":   "{" + each(size/300, `"k%d":"`+strings.Repeat(`a b\n`, 58)+`",`) + `"k":1}`,
		"no word break": repeat("語"),
	}
}

func chatOf(text string) *chat {
	var c chat
	c.user(text)
	c.reply(text)
	c.step(text, text)
	c.idle(40)
	return &c
}

func TestHostileTexts(t *testing.T) {
	for name, text := range hostile(20_000) {
		t.Run(name, func(t *testing.T) {
			c := chatOf(text)
			applied(t, c.messages, compact.Thin(c.messages, compact.Occasion{Need: 1 << 30}))
		})
	}
}

// The speed in bytes should be about the same at both sizes.
func BenchmarkHostileTexts(b *testing.B) {
	for _, size := range []int{50_000, 500_000} {
		for name, text := range hostile(size) {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				c := chatOf(text)
				b.SetBytes(4 * int64(len(text)))
				for b.Loop() {
					compact.Thin(c.messages, compact.Occasion{Need: 1 << 30})
				}
			})
		}
	}
}
