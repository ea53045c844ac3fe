package compact_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/echo/echo/internal/core/compact"
)

func checkText(t *testing.T, text string, keeps, loses []string) {
	t.Helper()
	for _, part := range keeps {
		if !strings.Contains(text, part) {
			t.Errorf("%q is lost from:\n%s", part, text)
		}
	}
	for _, part := range loses {
		if strings.Contains(text, part) {
			t.Errorf("%q is still in:\n%s", part, text)
		}
	}
}

func stubOf(t *testing.T, c *chat, n int, o compact.Occasion) *compact.Stub {
	t.Helper()
	stub := c.thin(o)[n]
	if stub == nil {
		t.Fatalf("message %d has no stub", n)
	}
	return stub
}

func TestAnOutlineAsAModelReadsIt(t *testing.T) {
	var c chat
	c.ballast()
	source := "package shop\n\n" + function("addItem", 12) + "func payOrder() {\n\tif err := bank.Charge(order, user); err != nil {\n\t\treturn err\n\t}\n}\n"
	n := c.step(`{"path":"shop.go"}`, numbered(source))
	c.idle(10)
	want := `1	package shop
[…]
4	func addItem() {
[…]
19	func payOrder() {
[… with bank.Charge]
[Outline only] (Archived a4)`
	if got := stubOf(t, &c, n, lapsed).Text; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestOutlinesOfResults(t *testing.T) {
	around := func(middle string) string { return prose("start", 20) + middle + prose("end", 20) }
	flights := "[" + each(30, `{"flight": "HAT1%02[1]d", "from": "here", "to": "there", "state": "on time and open for booking", "price": %[1]d}, `) + "{}]"
	tests := []struct {
		name, result string
		isError      bool
		// later is what a later call has.
		later        string
		keeps, loses []string
	}{
		{
			name: "the ends", result: "building the site\n" + around("") + "all done\n",
			keeps: []string{"building the site\n", "all done\n"}, loses: []string{"part 10 "},
		},
		{
			name: "errors", result: around("--- FAIL: the sums differ\n  cart.go:12:5: undefined: total\npermission denied\n"),
			keeps: []string{"--- FAIL: the sums differ", "cart.go:12:5: undefined: total", "permission denied"},
		},
		{
			name: "the first and the last of many errors", result: around(each(200, "error: check %d went wrong\n")),
			keeps: []string{"check 1 went", "check 200 went"}, loses: []string{"check 100 went"},
		},
		{
			name: "code that handles errors is no error", result: around("\tif failed {\n\t\treturn the error\n\t}\n"),
			loses: []string{"return the error"},
		},
		{
			name: "a failure in any language", result: prose("Störung", 60), isError: true,
			keeps: []string{"part 8 "}, loses: []string{"part 30 "},
		},
		{
			name: "a row with a new name", result: around("order A-7731 was sent to Kiel\n"),
			keeps: []string{"order A-7731 was sent to Kiel\n"},
		},
		{
			name: "a name that the context has elsewhere", result: around("order A-7731 was sent to Kiel\n"), later: "A-7731",
			loses: []string{"A-7731"},
		},
		{
			name: "names with their keys and schemes", result: around(`  "booking": "UHDAHF", "note": "of no weight at all",` + "\n  see the page at https://example.com/a/b for more of it\n"),
			keeps: []string{`[… with "booking": "UHDAHF", https://example.com/a/b]`},
		},
		{
			name: "times and durations are no names", result: around("at 12:30:45.123 it took 0.25s\n"),
			loses: []string{"45.123", "0.25s"},
		},
		{
			name: "methods", result: around("class Cart:\n    def total(self):\n" + each(9, "        sum += %d\n") + "    if any(items):\n        pass\n"),
			keeps: []string{"class Cart:\n    def total(self):\n"}, loses: []string{"if any"},
		},
		{
			name: "the function that a call names", result: function("addItem", 30) + function("payOrder", 8) + function("dropItem", 30), later: "shop.payOrder()",
			keeps: []string{strings.TrimSpace(function("payOrder", 8)), "func dropItem"}, loses: []string{"additem, 9", "dropItem does"},
		},
		{
			name: "the record that a call names", result: flights, later: "HAT120",
			keeps: []string{`"price": 20}`, `"flight": "HAT121"`}, loses: []string{`"price": 21}`},
		},
		{
			name: "a search names each file once", result: each(60, "src/cart.go:%d0:\tadd the item to the cart\n") + "src/pay.go:7:\tadd the fee\n",
			keeps: []string{"src/cart.go\n10:", "src/pay.go\n7:\tadd the fee"},
		},
		{
			name: "lines in a string of JSON", result: object("output", around("fatal: no such branch\n")),
			keeps: []string{`fatal: no such branch\n`}, loses: []string{"part 10 "},
		},
		{
			name: "no fence is left open", result: "```\n" + around("```\n") + "the end\n",
			keeps: []string{"[…]\n```\n"},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var c chat
			c.ballast()
			n := c.step(`{}`, test.result)
			c.at(n).Original.IsError = test.isError
			c.idle(10)
			c.step(object("about", test.later), "ok")
			checkText(t, stubOf(t, &c, n, lapsed).Text, test.keeps, test.loses)
		})
	}
}

func TestARereadFileKeepsOnlyWhatHasChanged(t *testing.T) {
	var c chat
	first := c.step(`{"path":"a.txt"}`, numbered(prose("start", 100)+"the old wording\n"+prose("end", 100)))
	second := c.step(`{"path":"a.txt"}`, numbered("a new title\n"+prose("start", 100)+"the new wording\n"+prose("end", 100)))
	checkText(t, stubOf(t, &c, first, lapsed).Text, []string{"101\tthe old wording", "came again later"}, []string{"part 50 "})
	if c.thin(lapsed)[second] != nil {
		t.Error("the latest read is shortened")
	}
}

func TestShortenedArguments(t *testing.T) {
	long := prose("text", 60)
	edited := func(line string) string { return prose("start", 20) + line + prose("end", 20) }
	tests := []struct {
		name, arguments string
		keeps, loses    []string
	}{
		{"short values stay", object("path", "a/b.txt", "text", long), []string{`"path":"a/b.txt"`, `"text":"[Shortened`}, []string{"part 30 "}},
		{"nested values", `{"edits":[` + object("text", long) + `],"count":1}`, []string{`{"edits":[{"text":"[Shortened`, `"count":1`}, []string{"part 30 "}},
		{"a change keeps its difference", object("old", edited("pay late\n"), "new", edited("pay now\n")), []string{"pay late", "pay now"}, []string{"part 10 "}},
		{"what is no object", "run this\n" + long, []string{`{"input":"[Shortened`, "run this"}, []string{"part 30 "}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var c chat
			c.ballast()
			call := c.step(test.arguments, "ok") - 1
			c.idle(60)
			arguments := stubOf(t, &c, call, lapsed).Arguments[0]
			if !json.Valid(arguments) {
				t.Fatalf("no JSON: %s", arguments)
			}
			checkText(t, string(arguments), test.keeps, test.loses)
		})
	}
}

func TestAUsersLastingWordsOutliveAnyNeed(t *testing.T) {
	padding := each(30, "What about point %d?\n")
	var c chat
	n := c.user(padding + "My daughter has a peanut allergy.\n" + padding + "Never touch these:\n- the cellar\n- the attic\n" + padding)
	c.reply("Noted.")
	keeps := []string{"My daughter has a peanut allergy.", "Never touch these:\n- the cellar\n- the attic\n"}
	checkText(t, stubOf(t, &c, n, compact.Occasion{Need: 1 << 20}).Text, keeps, []string{"point 15"})
}

func TestOldMediaLeaveAndTheirCaptionStays(t *testing.T) {
	var c chat
	n := c.user("What is in this picture?")
	c.at(n).Attached, c.at(n).Tokens = 1500, c.at(n).Tokens+1500
	c.idle(3)
	if c.thin(lapsed)[n] != nil {
		t.Error("a new picture is left out")
	}
	c.idle(30)
	checkText(t, stubOf(t, &c, n, lapsed).Text, []string{"What is in this picture?", "[Attachments are left out]"}, nil)
}
