package provider

import "testing"

func TestVisibleLeavesOutThoughtsWhereverThePiecesEnd(t *testing.T) {
	for written, want := range map[string]string{
		"<think>a </thin b</think>\n\nHello":       "Hello",
		"\n<think></think><think>b</think> Hello ": "Hello ",
		"[THINK]a[/THINK]Hello":                    "Hello",
		"<think>never closed":                      "",
		" <b>Hello</b>":                            " <b>Hello</b>",
		"Write <think>a</think>\nfirst.":           "Write <think>a</think>\nfirst.",
	} {
		for size := 1; size <= len(written); size++ {
			var v Visible
			shown := ""
			for at := 0; at < len(written); at += size {
				shown += v.Add(written[at:min(at+size, len(written))])
			}
			if shown != want || v.String() != want {
				t.Fatalf("%q in pieces of %d: showed %q, and came to %q", written, size, shown, v.String())
			}
		}
	}
}

func TestVisibleDecidesTheRestAtTheEnd(t *testing.T) {
	for written, want := range map[string]string{"<": "<", "End with </think>\nand answer.": "End with </think>\nand answer.", "the template opened this</think>\n\nHello": "Hello"} {
		var v Visible
		v.Add(written)
		if v.String() != want {
			t.Errorf("%q came to %q", written, v.String())
		}
	}
}
