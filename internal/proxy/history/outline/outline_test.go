package outline_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/echo/echo/internal/proxy/history/outline"
)

func FuzzParseAgreesWithTheStandardLibrary(f *testing.F) {
	for _, text := range []string{
		``, ` `, `{}`, ` [ ] `, `{"a":[1,-0.5e+3,true,false,null,{"b":"c"}]}`, `{"a":1,}`, `[1,]`, `[,1]`, `{"a" 1}`, `{1:1}`, `[1}`, `{} {}`,
		`01`, `-`, `1.`, `1e`, `.5`, `+1`, `tru`, `nulll`, `"`, `"\`, `"\"`, `"\\"`, `"\x"`, `"\u12"`, `"\u12G4"`, `"\ud800"`, "\"\xff\"", "{}\x00",
	} {
		f.Add(text)
	}
	// Strings are read by words, so each special byte is tried at each place in one.
	for at := range 18 {
		for _, special := range []string{`"`, `\"`, `\`, "\n", "\x1f", " ", "\x7f", "é", "\xa2", "\xdc", "\x80"} {
			f.Add(`"` + strings.Repeat("a", at) + special + strings.Repeat("z", 17-at) + `"`)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Count(text, "[")+strings.Count(text, "{") > outline.MaxDepth {
			return
		}
		v, err := outline.Parse(text)
		if valid := json.Valid([]byte(text)); valid != (err == nil) {
			t.Fatalf("%q: got %v, and valid is %v", text, err, valid)
		}
		if err == nil && v.Raw() != strings.TrimSpace(text) {
			t.Fatalf("%q: got %q", text, v.Raw())
		}
	})
}

func TestLimits(t *testing.T) {
	nested := func(depth int, inner string) string {
		return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
	}
	long := `"` + strings.Repeat("a", 1<<20) + `"`
	for name, c := range map[string]struct {
		text  string
		taken bool
	}{
		"deep":             {nested(outline.MaxDepth, "1"), true},
		"too deep":         {nested(outline.MaxDepth+1, "1"), false},
		"endless":          {strings.Repeat("[", 1<<20), false},
		"too many values":  {"[" + strings.Repeat("0,", outline.MaxValues) + "0]", false},
		"long":             {nested(20, long), true},
		"too long so deep": {"[" + nested(100, long) + ",1]", false},
	} {
		if _, err := outline.Parse(c.text); c.taken != (err == nil) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestLookingUp(t *testing.T) {
	v := outline.Of(`{"a":null, "\u0062":"x\ny", "list":[1, {"type":"t"}, []], "b":2}`)
	list := v.Get("list")
	got := []string{v.First("a", "b").Str(), v.Get("a").Raw(), v.Get("none").Get("deeper").Raw(), list.List()[1].Type(), list.Key()}
	if want := []string{"x\ny", "null", "", "t", "list"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if v.Depth() != 3 || list.Len() != 3 || list.IsEmpty() || !list.List()[2].IsEmpty() || len(v.List()) != 1 {
		t.Error("a wrong size")
	}
}

func TestPatching(t *testing.T) {
	v := outline.Of(` { "a" : null, "empty":[ ], "list":[1] } `)
	got := v.TextWith(v.Set("new", "3"), v.Get("list").Append("2"), v.Get("empty").Append("0"), v.Set("a", `"x"`))
	if want := ` { "a" : "x", "empty":[ 0], "list":[1,2] ,"new":3} `; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	list := v.Get("list")
	if got := list.With(list.List()[0].Replace("4", "2")); got != "[42]" {
		t.Errorf("got %s", got)
	}
}
