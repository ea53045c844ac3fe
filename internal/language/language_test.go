package language

import (
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

func TestKindsIn(t *testing.T) {
	for text, want := range map[string]Kind{
		"Ich verlange mein Geld":                   Rule | Own,
		"J’ai une question":                        Courtesy,
		"Veuillez agréer mes salutations":          Courtesy,
		"Merci de rembourser":                      Request,
		"전화하지 마세요":                                 Rule,
		norm.NFD.String("Đừng gọi, vui lòng"):      Rule | Request,
		"Ich esse nie Fleisch":                     Rule,
		"Gemeinde und Zimmer":                      0,
		"The salutation is in the takkie's manual": 0,
	} {
		if got := KindsIn(text); got != want {
			t.Errorf("%q has the kinds %04b, want %04b", text, got, want)
		}
	}
}

func TestAfterCourtesy(t *testing.T) {
	for text, want := range map[string]string{
		"Sehr geehrter Herr Roth, guten Tag, der Deckel fehlt.": "der Deckel fehlt.",
		"Vielen Dank für Ihre schnelle Antwort!":                "",
		"您好，请退款。":                                               "请退款。",
		"ご連絡ありがとうございます。":                                        "",
	} {
		if got := AfterCourtesy(text); got != want {
			t.Errorf("%q leaves %q, want %q", text, got, want)
		}
	}
	for _, business := range []string{
		"Danke für die 40 Euro", "Hallo der Drucker streikt", "Gracias por no llamar nunca", "Hello, Anna",
		"Vielen Dank für den Toaster der leider schon nach einem Tag brannte", "¿Dónde está?", "...",
	} {
		if got := AfterCourtesy(business); got != business {
			t.Errorf("%q leaves %q, want all", business, got)
		}
	}
}

func TestPhrasesAreWrittenAsTheyAreSought(t *testing.T) {
	for line := range strings.Lines(phrasesText) {
		name, list, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name == "" || name == "#" || name == "=" {
			continue
		}
		if kindNames[name] == 0 {
			t.Errorf("%q is no kind", name)
		}
		for phrase := range strings.SplitSeq(list, ",") {
			text := strings.Trim(phrase, " *…")
			if text == "" || text != norm.NFC.String(strings.Map(fold, text)) || strings.ContainsAny(text, "*…") {
				t.Errorf("%q: want lower case, composed letters, and marks only at the ends", phrase)
			}
		}
	}
}
