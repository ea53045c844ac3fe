package judge

import (
	"testing"
	"unicode/utf8"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/embedding/embeddingtest"
	"github.com/echo/echo/internal/judge/fit/play"
	"github.com/echo/echo/pkg/events"
)

func TestLabelsSkipGreetings(t *testing.T) {
	j := NewLocal(embeddingtest.Multilingual(t))
	for text, want := range map[string]string{
		"Sehr geehrte Damen und Herren,\nich bitte um Rückerstattung für den Wasserkocher.": "Rückerstattung, Wasserkocher",
		"¿Cómo hago una tortilla de patatas?":                                               "tortilla, patatas",
		"नमस्ते, मुझे जयपुर की ट्रेन चाहिए।":                                                "जयपुर, ट्रेन",
		"いつもお世話になっております。京都のホテルです。":                                                          "京都, ホテル",
		"您好，我的笔记本电脑无法连接无线网络":                                                                "笔记本电脑, 连接无线网络",
		"สวัสดีครับ แบตเตอรี่ของฉันหมดเร็วมาก":                                              "แบตเตอรี่",
		"Viele Gru\u0308ße, die Waschmaschine\u00a0streikt.":                                "Waschmaschine streikt",
		"Hello! How do I repot an orchid?":                                                  "repot, orchid",
	} {
		if got := j.Label([]core.Line{{Text: text}}, false); got != want {
			t.Errorf("%q has the label %q, want %q", text, got, want)
		}
	}
}

func TestGreetingsHaveNoTopic(t *testing.T) {
	for _, j := range []*Local{NewLocal(nil), NewLocal(embeddingtest.Table(t)), NewLocal(embeddingtest.Multilingual(t))} {
		for _, text := range []string{
			"Hi, how can I help you today?", "Sehr geehrte Damen und Herren,", "Hallo Frau Weber!", "Hallo, wie kann ich Ihnen helfen?",
			"Bonjour, comment puis-je vous aider ?", "¡Hola! ¿En qué puedo ayudarte hoy?", "Привет! Чем могу помочь?", "您好！有什么可以帮您的吗？",
			"こんにちは！何かお手伝いできますか？", "नमस्ते, मैं आपकी क्या मदद कर सकता हूँ?", "안녕하세요, 무엇을 도와드릴까요?", "สวัสดีครับ", "Halo, apa kabar?", "Jambo!",
		} {
			if j.HasTopic(text) {
				t.Errorf("table %s: %q has a topic", j.reader.table.Kind(), text)
			}
		}
		if text := "Hallo, der Drucker streikt."; !j.HasTopic(text) {
			t.Errorf("table %s: %q has no topic", j.reader.table.Kind(), text)
		}
	}
}

func FuzzAnyTextIsJudged(f *testing.F) {
	for _, seed := range []string{"", "我的 Python 脚本", "的 x", "ー", "\xff的\x00", "𠀀𠀁?", "ﾞ a", "Sehr geehrte", "ครับ ok", "İ ǅ", "ᅟ ㅤ"} {
		f.Add(seed)
	}
	j := NewLocal(embeddingtest.Multilingual(f))
	f.Fuzz(func(t *testing.T, text string) {
		if label := j.Label([]core.Line{{Text: text}}, true); label == "" || !utf8.ValidString(label) {
			t.Errorf("the label is %q", label)
		}
		said := []events.Message{{Text: "Der Himmel ist blau."}, {Text: "a " + text}, {Text: text + " b"}, {Text: "c" + text}, {Text: text + "?"}}
		for i := range said {
			said[i].Role = events.RoleUser
		}
		if _, err := play.Record(said, events.DefaultSettings(), j); err != nil {
			t.Skip(err) // ingest refuses it
		}
	})
}
