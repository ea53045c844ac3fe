package search

import (
	"strings"
	"testing"

	"github.com/echo/echo/internal/embedding/embeddingtest"
)

func TestInflectionsFindEachOther(t *testing.T) {
	t.Parallel()
	for language, c := range map[string]struct{ text, query string }{
		"Arabic":           {"أين الحقائب والطلبات؟", "طلبات"},
		"Croatian":         {"Gdje su moje narudžbe i što je s njima?", "narudžba"},
		"Danish":           {"Jeg har ikke fået mine bestillinger", "bestilling"},
		"Dutch":            {"Ik wacht nog op de bestellingen", "bestelling"},
		"Finnish":          {"Minulla on ongelma tilauksessa", "tilauksesta"},
		"French":           {"Les chevaux sont dans le pré", "cheval"},
		"French, elided":   {"Je n'ai pas eu l'annulation de la commande", "annulation"},
		"German":           {"Wann kommen die Rückerstattungen?", "Rückerstattung"},
		"German, reversed": {"Ich warte auf die Rückerstattung", "Rückerstattungen"},
		"German, alone":    {"Rückerstattungen", "Rückerstattung"},
		"German, unmarked": {"Wo sind die Häuser?", "haus"},
		"German in JSON":   {`{"status":"offen","betreff":"Wo bleiben die Rückerstattungen?"}`, "Rückerstattung"},
		"Hindi":            {"मुझे नए जूते चाहिए", "जूता"},
		"Hungarian":        {"Hol vannak a rendelések?", "rendelés"},
		"Irish":            {"Tá an bhróg agus an mála agam", "bróg"},
		"Italian":          {"Dove sono le mie scarpe?", "scarpa"},
		"Norwegian":        {"Jeg venter på bestillingene", "bestilling"},
		"Polish":           {"Nie mam jeszcze zamówienia", "zamówienie"},
		"Portuguese":       {"Não recebi as reclamações", "reclamação"},
		"Romanian":         {"Unde sunt comenzile și facturile mele?", "factura"},
		"Sorani":           {"من ئەو کتێبەکان دەخوێنمەوە", "کتێب"},
		"Spanish":          {"¿Dónde están mis reservaciones?", "reservación"},
		"Swedish":          {"Jag väntar på mina beställningar", "beställning"},
		"Tamil":            {"புத்தகங்கள் எங்கே", "புத்தகம்"},
		"Turkish":          {"Bu gözlükler için bir iade istiyorum", "gözlük"},
	} {
		for _, s := range []*Searcher{New(embeddingtest.Table(t), 1<<20), New(nil, 1<<20)} {
			if got := find(t, s, corpusOf("r", append([]string{c.text}, clinic...)...), c.query); len(got) == 0 || got[0] != 1 {
				t.Errorf("%s: %q finds %v, want %q first", language, c.query, got, c.text)
			}
		}
	}
}

func TestEnglishGetsNoOtherStems(t *testing.T) {
	t.Parallel()
	l := newLexicon(embeddingtest.Table(t))
	for _, text := range []string{"I left the carton in the garden", "Banker", "No gardens"} {
		if got := l.inflectionsOf(text); got != nil {
			t.Errorf("%q has the stems %v", text, got)
		}
	}
}

func TestAPassageShowsAnInflection(t *testing.T) {
	t.Parallel()
	text := strings.Repeat("Das Wetter war die ganze Woche mild. ", 40) + "Die Rückerstattungen fehlen."
	spots := newSpotter(lexicon{}, "Rückerstattung").scan(text)
	if len(spots) != 1 || text[spots[0].from:spots[0].to] != "Rückerstattungen" {
		t.Errorf("got %+v", spots)
	}
}
