package excerpt

import (
	"strings"
	"testing"
)

// Each line is a text, under the least durability that it must have.
var lastingTexts = map[Durability]string{
	Rule: `My daughter has a peanut allergy.
Do not change the public API
Don’t ever email my boss.
Always answer in French.
No nuts, please
please no emojis
It must arrive before Friday.
Fix the parser, but never touch the generated files.
- **Do NOT** add dependencies
From now on use metric units.
Call me Sam
You should never suggest Ryanair.
Refactor it without changing the schema.
Could you please always cite a source?
Avoid motorways.
Could you avoid calling before 10am?
Budget is 400 euros max.
Keep the Python 3.8 compatibility.
Keep every reply short.
My mother cannot walk far.
Make sure the room is on the ground floor.
Allergic to latex, by the way.
Antworte immer auf Deutsch.
不要修改公共接口。`,
	Fact: `I'm vegetarian
im lactose free
Vegan here.
We are moving on 3 May.
my booking code is X7KQ2P
My son uses a wheelchair.
What can I cook tonight, given that my wife is pregnant?
Can you find a hike? I have a bad knee.
Did I mention that I'm colour-blind?
Oh and I don't drink alcohol
I can't climb stairs.
I live in Porto and work nights.
I take warfarin every morning.
Our dog's afraid of fireworks.
Book a table because we have a toddler with us.
I've got type 1 diabetes.
I prefer aisle seats.
I get seasick.
I was born in 1961.
Remember that my passport expires in June, and my visa is single-entry.
Meine Tochter hat eine Erdnussallergie.
Soy vegetariana.
我对青霉素过敏。`,
	Told: `I broke my ankle last week.
She doesn't eat fish.
Keep your answers short.
Use British spelling.
The cake has to be gluten-free.
As a nurse, what should I watch for?
I love old trams.
The gate code is 7731#.
Shellfish makes me ill.`,
	Possible: `I need a table for two.
The wedding is on 14 June.
This is for my mother.
There are four of us.
Tyttärelläni on pähkinäallergia.
Córka nie je orzechów, co ugotować?
ابنتي لديها حساسية من الفول السوداني
娘はピーナッツアレルギーです。`,
}

const passingTexts = `What's the capital of Peru?
Tell me a joke
Can I see the menu?
Thanks, that's all!
Thank you so much.
ok
Hello there, how are you?
I'm fine, thanks.
I see.
No problem.
No, thanks.
no that is all
Never mind.
Don't worry about it.
That must be hard.
I think so.
Same here.
Keep up the good work
What is the maximum speed of an A380?
I love it!
I don't know.
I have a question.
I'd like to know the time in Tokyo.
I was wondering who won the match.
what is my balance
Tell me what my balance is.
Set my alarm for 7.
How do I boil an egg?
Do I have to tip in Rome?
Where should we eat?
What causes a pollen allergy?
Nice weather today.
The sky is blue.
My pleasure.
Write a poem about the sea.
Wie spät ist es?
谢谢
`

func TestLastingTexts(t *testing.T) {
	for least, texts := range lastingTexts {
		for text := range strings.Lines(texts) {
			if got := DurabilityOf(text); got < least || !Lasting(text) {
				t.Errorf("%q has durability %d, want at least %d", text, got, least)
			}
		}
	}
}

func TestPassingTexts(t *testing.T) {
	for text := range strings.Lines(passingTexts) {
		if Lasting(text) {
			t.Errorf("%q has durability %d", text, DurabilityOf(text))
		}
	}
}

func TestWantsAndMoodsRankBelowFacts(t *testing.T) {
	for _, text := range []string{"I'd like a cab.", "I am looking for a hotel.", "My weekend is going great!", "I need to pay my bill."} {
		if got := DurabilityOf(text); got != Possible {
			t.Errorf("%q has durability %d", text, got)
		}
	}
}

func TestMostDurable(t *testing.T) {
	if got, want := MostDurable("I need a cab at six, and by the way, my son is deaf."), "my son is deaf."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzLasting(f *testing.F) {
	for _, text := range []string{"", "i", "I am not", "my", "'s n't", "\xff-", "I would", "no", "I have got"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if Lasting(text) != (DurabilityOf(text) > Passing) || !strings.HasSuffix(text, MostDurable(text)) {
			t.Errorf("%q is judged in two ways", text)
		}
	})
}

func BenchmarkLasting(b *testing.B) {
	text := strings.Repeat("The weather stayed mild all week, as it does. ", 512<<10/46)
	for b.Loop() {
		Lasting(text)
	}
}
