package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/echo/echo/internal/testenv"
)

const patience = 30 * time.Second

// A tab fails its test on any exception, and on any breach of the page's policy.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, url string) *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.WindowSize(1280, 800),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	logged, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range logged {
			if err == nil && m.Source != "network" && (m.IsException() || m.Type == "error") {
				t.Errorf("the page logs %s (%s:%d)", m.Text, m.URL, m.Line+1)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-done
	})
	b := &tab{t, ctx}
	b.do(chromedp.Navigate(url))
	return b
}

func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	check(b.t, chromedp.Do(ctx, actions...))
}

// helpers are in scope in every expression. $ finds only what is displayed.
const helpers = `const $$ = (s) => [...document.querySelectorAll(s)].filter((e) => e.checkVisibility()), $ = (s) => $$(s)[0];`

func (b *tab) try(expression string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf("{%s String(%s)}", helpers, expression)))
}

func (b *tab) eval(expression string) string {
	b.t.Helper()
	value, err := b.try(expression)
	check(b.t, err)
	return value
}

// until goes on through a reload, during which nothing can be evaluated.
func (b *tab) until(expression, want string, matches func(got, want string) bool) {
	b.t.Helper()
	holds := func() bool {
		got, err := b.try(expression)
		return err == nil && matches(got, want)
	}
	deadline := time.Now().Add(patience)
	for tick := time.Tick(20 * time.Millisecond); !holds(); <-tick {
		if time.Now().After(deadline) || b.t.Failed() {
			b.picture("failure")
			b.t.Fatalf("%s is %.2000q, want %q; the page says:\n%.3000s", expression, b.eval(expression), want, b.eval("document.body.innerText"))
		}
	}
}

// expect waits until an expression has a value.
func (b *tab) expect(expression, want string) {
	b.t.Helper()
	b.until(expression, want, func(got, want string) bool { return got == want })
}

func quoted(text string) []byte {
	data, _ := json.Marshal(text)
	return data
}

// see waits until the elements of a selector show a text.
func (b *tab) see(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("$$(%s).map((e) => e.innerText).join('|')", quoted(selector)), text, strings.Contains)
}

func (b *tab) count(selector string, want int) {
	b.t.Helper()
	b.expect(fmt.Sprintf("$$(%s).length", quoted(selector)), fmt.Sprint(want))
}

// click uses the mouse. The page may move between aiming and clicking, so a
// click that lands elsewhere is kept from the page, and made again.
func (b *tab) click(selector string) {
	b.t.Helper()
	for range 5 {
		x, y := b.aim(selector)
		b.eval(fmt.Sprintf(`(window.missed = false, addEventListener("click", window.guard = (e) => {
			window.missed = !e.target.closest(%s);
			if (missed) e.preventDefault(), e.stopPropagation();
		}, {capture: true, once: true}))`, quoted(selector)))
		b.do(chromedp.MouseClickXY(x, y))
		if missed, _ := b.try(`(removeEventListener("click", window.guard, true), window.missed)`); missed != "true" { // it may have reloaded
			return
		}
	}
	b.t.Fatalf("%s moved away from every click", selector)
}

// secondClick is that of a double click, on whatever the first has put there.
func (b *tab) secondClick(selector string) {
	b.t.Helper()
	x, y := b.aim(selector)
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
}

// aim finds an element's middle, once it is in view and nothing covers it.
func (b *tab) aim(selector string) (x, y float64) {
	b.t.Helper()
	find := fmt.Sprintf(`((e) => {
		e?.scrollIntoView({block: "nearest"});
		const box = e?.getBoundingClientRect(), x = box?.x + box?.width / 2, y = box?.y + box?.height / 2;
		return e?.contains(document.elementFromPoint(x, y)) && x + " " + y;
	})($(%s))`, quoted(selector))
	var last string
	b.until(find, "a place that holds still", func(got, _ string) bool {
		_, err := fmt.Sscan(got, &x, &y)
		still := got == last
		last = got
		return err == nil && still
	})
	return x, y
}

// keys types into whatever has the focus. "\r" is Enter.
func (b *tab) keys(text string) {
	b.t.Helper()
	// A keyboard's Enter is one event, so a page that prevents it gets no line break. chromedp sends
	// the character apart, unless it has a modifier.
	b.do(chromedp.KeyEvent(text, func(k *input.DispatchKeyEventParams) {
		switch {
		case k.Key != "Enter":
		case k.Type == kb.KeyDown:
			k.Text = "\r"
		case k.Type == kb.KeyChar:
			k.Modifiers = int64(chromedp.ModifierCtrl)
		}
	}))
}

func (b *tab) write(selector, text string) {
	b.t.Helper()
	b.click(selector)
	b.keys(text)
}

func (b *tab) screen(width, height int64, scheme string, options ...chromedp.EmulateViewportOption) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height, options...))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	check(b.t, err)
}

// picture saves a screenshot, which go test -artifacts keeps.
func (b *tab) picture(name string) {
	b.t.Helper()
	png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	check(b.t, err)
	check(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), png, 0o644))
}

// fits checks that nothing scrolls sideways, and saves a screenshot.
func (b *tab) fits(name string) {
	b.t.Helper()
	b.expect(`$$("html, .scroller, #composer, #hits").filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.id || e.tagName)`, "")
	b.picture(name)
}

func row(n int) string { return fmt.Sprintf(`.message[data-n="%d"]`, n) }
