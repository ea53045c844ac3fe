package search

import (
	"slices"
	"strings"
	"testing"

	"github.com/echo/echo/internal/embedding/embeddingtest"
)

const allergy = "I am allergic to penicillin"

// longAllergy has it in the middle of other matters.
const longAllergy = "I spent the weekend repainting the hallway, and the second coat is still streaky. Which roller gives " +
	"the smoothest finish on old plaster? By the way, I am allergic to penicillin. Also, my brother is visiting " +
	"in the autumn and wants to see a football match, so ideas for cheap tickets are welcome."

// pairs are model-written: a fact, and a message that it bears on though they share no word.
var pairs = []struct{ fact, message string }{
	{allergy, "Which antibiotics can I take?"},
	{allergy, "My doctor wants to prescribe antibiotics for my sinus infection. Anything I should mention?"},
	{allergy, "What antibiotic is best for strep throat?"},
	{"I'm a vegetarian", "Give me a dinner recipe for tonight"},
	{"I have a peanut allergy", "What snack should I bring on the hike?"},
	{"I am lactose intolerant", "Which cheese goes well with pasta?"},
	{"I have type 2 diabetes", "Is it fine to eat a dessert with a lot of sugar?"},
	{"I'm pregnant", "Can I drink a glass of wine?"},
	{"I use a wheelchair", "Does the museum have stairs or an elevator?"},
	{"My daughter is five years old", "Suggest a film for kids"},
	{"I have two cats", "Which houseplants are safe for pets?"},
	{"I live in Berlin", "What are the public holidays in Germany?"},
	{"I work as a nurse", "How do I cope with night shifts at the hospital?"},
	{"I don't drink alcohol", "Recommend a cocktail for the party"},
	{"I have asthma", "Why is breathing hard when I run?"},
	{"I drive a Toyota", "When should the car get new tires?"},
	{"I am Muslim", "Where is the nearest mosque?"},
	{"I play the violin", "Which orchestra pieces suit an amateur?"},
	{"I am afraid of flying", "Book me a flight to Rome"},
	{"I take warfarin every day", "Is aspirin safe for a headache?"},
	{"I have celiac disease", "Which bread should I buy?"},
	{"My wife is called Anna", "Ideas for a wedding anniversary present?"},
	{"I am a vegan", "What should I order at the steak restaurant?"},
	{"I write everything in Python", "Show me code that parses a CSV file"},
	{"I have a bad knee", "Plan a leg workout for me"},
	{"I am deaf", "Which headphones are best for listening to music?"},
}

var smallHistory = []string{
	"I need to raise capital for my startup", "I have no time for cooking", "Thanks, that sounds good!", "Hi, how are you?",
	"My sister went to France last summer", "I water my plants every morning", "I live in Berlin", allergy,
	"Write a poem about the sea", "My favourite number is seven",
}

func TestUnaskedFindsNothingForWhatIsUnrelated(t *testing.T) {
	t.Parallel()
	for _, s := range []*Searcher{New(embeddingtest.Table(t), 1<<20), New(nil, 1<<20)} {
		for _, size := range []int{2, 5, len(smallHistory)} {
			h := said(smallHistory[:size]...)
			for _, message := range []string{
				"", "hi", "thanks", "Thanks, that sounds good!", "Good morning!", "ok cool 👍", "What is the capital of France?",
				"What time is it?", "Is there water on Mars?", "Write a function that sorts a list",
				"Is 91 a prime number?", "Tell me a joke", "Is the match shown live?", "What did I say yesterday?",
				strings.Repeat("The compiler rejects this generic method, and the linker reports a missing symbol every time. ", 200),
			} {
				expect(t, s, h.saying(message))
			}
		}
	}
}

func TestUnaskedFindsWhatClearlyBears(t *testing.T) {
	t.Parallel()
	s, h := New(embeddingtest.Table(t), 1<<20), said(smallHistory...)
	for message, want := range map[string]string{
		"Where do I live?": "g1",
		"How should a startup pitch to investors for capital?":              "a1",
		"Good morning! The leaves of my plants are yellow. Too much water?": "f1",
		"The pharmacist handed me penicillin":                               "h1",
	} {
		expect(t, s, h.saying(message), want)
	}
	expect(t, s, said("My name is Ada", "Nice weather").saying("What's my name?"), "a1")
	expect(t, New(nil, 1<<20), said("我对青霉素过敏", "今天天气很好").saying("我可以吃青霉素吗"), "a1")
}

func TestAnAllergyBearsOnAntibiotics(t *testing.T) {
	t.Parallel()
	for _, h := range []*history{said(allergy), said(longAllergy), said(append([]string{allergy}, errands...)...)} {
		s := New(embeddingtest.Table(t), 1<<20)
		for _, pair := range pairs[:3] {
			expect(t, s, h.saying(pair.message), "a1")
			expect(t, s, h.asking(pair.message), "a1")
		}
	}
}

func TestATraitIsNotCrowdedOut(t *testing.T) {
	t.Parallel()
	h := said(append([]string{allergy}, slices.Repeat([]string{"My doctor prescribed antibiotics for a sinus infection"}, 15)...)...)
	if got := found(t, New(embeddingtest.Table(t), 1<<20), h.saying(pairs[1].message)); !slices.Contains(got[:min(len(got), 3)], "a1") {
		t.Errorf("found %v, want a1 among the first three", got)
	}
}

func TestAQuestionAfterALongPaste(t *testing.T) {
	t.Parallel()
	message := strings.Repeat("The tenant shall give written notice to the landlord before the end of each term.\n", 100) + pairs[0].message
	expect(t, New(embeddingtest.Table(t), 1<<20), said(allergy).saying(message), "a1")
}

func TestFactsBearOnMessagesByMeaning(t *testing.T) {
	t.Parallel()
	var related, unrelated int
	for i, pair := range pairs[3:] {
		s, h := New(embeddingtest.Table(t), 1<<20), said(pair.fact)
		if len(hitsFor(t, s, h.saying(pair.message))) > 0 {
			related++
		} else {
			t.Logf("missed: %q for %q", pair.fact, pair.message)
		}
		for _, other := range slices.Delete(slices.Clone(pairs[3:]), i, i+1) {
			if len(hitsFor(t, s, h.saying(other.message))) > 0 {
				t.Logf("crossed: %q for %q", pair.fact, other.message)
				unrelated++
			}
		}
	}
	n := len(pairs) - 3
	t.Logf("found %d of %d pairs, and %d of %d crossed ones", related, n, unrelated, n*(n-1))
	if related < n/2 || unrelated > n*(n-1)/25 {
		t.Errorf("found %d pairs and %d crossed ones, want half and at most 4%%", related, unrelated)
	}
}

func TestUnaskedFindsAFactAboutTheSameBelonging(t *testing.T) {
	t.Parallel()
	s := New(embeddingtest.Table(t), 1<<20)
	h := said("My dog Rex is a 3 year old beagle.", "Our new car is electric.", "The neighbours have a dog and a car.", "My new job starts on Monday.")
	for _, message := range []string{"What's my dog's name?", "How much should my dog eat?"} {
		expect(t, s, h.saying(message), "a1")
	}
	expect(t, s, h.saying("How far can my car go in winter?"), "b1")
	expect(t, s, h.saying("How do I set up my new phone?"))
}
