//go:build unix

package console_test

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/spf13/pflag"

	"github.com/echo/echo/internal/app"
	"github.com/echo/echo/internal/testenv"
	"github.com/echo/echo/internal/testenv/procs"
)

func TestClinic(t *testing.T) {
	testenv.Program(t, "chromium")
	group := &procs.Group{Dir: t.TempDir()}
	t.Cleanup(group.Close)
	program := filepath.Join(group.Dir, "clinic")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", program, "../../../examples/clinic").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	clinic, err := group.Start(ctx, "clinic", "the clinic is at", program, "-listen", "127.0.0.1:0")
	check(t, err)
	t.Setenv("CLINIC_URL", string(regexp.MustCompile(`http://[\d.:]+`).Find(clinic.Log())))
	t.Setenv("ECHO_CONFIG", "../../../examples/clinic/echo.yaml")
	config, err := app.Flags(new(pflag.FlagSet))()
	check(t, err)

	b := openTab(t, (&echo{config: config}).start(t).url+"/#/visit")
	b.click("#show-tool-context")
	b.keys(`{"token":"demo-patient"}`)
	b.write("#composer textarea", "I have a sore throat and would like to see a doctor\r")
	b.see(".question", "How long has it lasted?")
	b.see(".call", "search_guidelines")
	b.fits("pills")
	b.click(".pills > :nth-child(2)")
	b.see(".question", "Do you have any of these?")
	b.keys(kb.Tab + " " + kb.Tab + " ")
	b.count(".question :checked", 2)
	b.fits("multi")
	b.click(".question .primary")
	b.see(".cards", "Ear, nose and throat")
	b.fits("doctors")
	b.click(".cards > :nth-child(2)")
	b.see(".question", "Which time suits you?")
	b.secondClick(".pills > :nth-child(2)")
	b.click(".pills button")
	b.expect("document.activeElement.className", "otp")
	code := string(regexp.MustCompile(`your code is (\d+)`).FindSubmatch(clinic.Log())[1])
	b.keys(code[:3] + " " + code[3:])
	b.fits("otp")
	b.keys("\r")
	b.see(".message", "You are booked with Dr Sample on Tuesday 10:00. Your booking code is BK-001.")
	b.count(".question, #run", 0)
	b.expect(`/demo-patient|\b`+code+`\b/.test(document.body.textContent + JSON.stringify([localStorage, sessionStorage]))`, "false")
	b.fits("booked")

	b.keys("My ear aches too\r")
	for _, step := range [][2]string{{"How long", ".pills button"}, {"any of these", ".pills label"}, {"any of these", ".question .primary"}, {"to see", ".cards button"}, {"Which time", ".pills button"}} {
		b.see(".question h2", step[0])
		b.click(step[1])
	}
	for tries := range 3 {
		b.expect(`$$(".message").filter((m) => m.innerText.includes("another try")).length + document.activeElement.className`, fmt.Sprint(tries, "otp"))
		b.keys(wrongCode(clinic.Log()) + "\r")
	}
	b.see(".message", "That was the third wrong code, so I have stopped.")
	b.count(".question, #run", 0)
}

// wrongCode differs from the last that the clinic has sent.
func wrongCode(log []byte) string {
	sent := regexp.MustCompile(`your code is (\d+)`).FindAllSubmatch(log, -1)
	if string(sent[len(sent)-1][1]) == "111111" {
		return "222222"
	}
	return "111111"
}
