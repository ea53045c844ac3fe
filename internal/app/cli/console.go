package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/echo/echo/pkg/events"
)

const plainWidth, narrowest, widest = 100, 60, 160

var (
	faint  = ansi.NewStyle().Faint()
	bold   = ansi.NewStyle().Bold()
	good   = ansi.NewStyle().ForegroundColor(ansi.Green)
	bad    = ansi.NewStyle().ForegroundColor(ansi.Red)
	accent = ansi.NewStyle().Bold().ForegroundColor(ansi.Magenta)
	aside  = ansi.NewStyle().ForegroundColor(ansi.Cyan)
)

// A console is a command's input and output. Whatever a user, a model or a tool
// wrote passes through safe or oneLine before it is printed.
type console struct {
	in          *input
	out, errOut *output
	progress    *progress
	interrupts  *interrupts
	// json is the flag of that name.
	json   bool
	colour bool
	width  int
}

func newConsole(in io.Reader, out, errOut io.Writer) *console {
	p := &progress{}
	if _, ok := terminal(errOut); ok {
		p.out = errOut
	}
	c := &console{
		in: &input{from: in}, out: newOutput(out, p), errOut: newOutput(errOut, p), progress: p, interrupts: &interrupts{},
		colour: os.Getenv("NO_COLOR") == "" && colorprofile.Detect(out, os.Environ()) >= colorprofile.ANSI, width: plainWidth,
	}
	if fd, ok := terminal(out); ok {
		if width, _, err := term.GetSize(fd); err == nil && width > 0 {
			c.width = min(max(width, narrowest), widest)
		}
	}
	return c
}

// terminal returns the descriptor of a stream that is one.
func terminal(stream any) (fd int, ok bool) {
	if file, isFile := stream.(*os.File); isFile {
		fd = int(file.Fd())
		return fd, term.IsTerminal(fd)
	}
	return 0, false
}

// An output keeps its first error, so that a full disk fails the command.
type output struct {
	to       io.Writer
	terminal bool
	progress *progress
	mu       sync.Mutex
	err      error
}

func newOutput(to io.Writer, p *progress) *output {
	_, ok := terminal(to)
	return &output{to: to, terminal: ok, progress: p}
}

func (o *output) Write(data []byte) (n int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.terminal {
		o.progress.clear()
	}
	if o.err == nil {
		n, o.err = o.to.Write(data)
	}
	return n, o.err
}

// onStderr returns a console for prompts and questions, which are no part of a
// command's result.
func (c *console) onStderr() *console {
	other := *c
	other.out, other.colour = c.errOut, c.colour && c.errOut.terminal
	return &other
}

func (c *console) printf(format string, args ...any) { fmt.Fprintf(c.out, format, args...) }

// note writes a line to standard error.
func (c *console) note(format string, args ...any) {
	fmt.Fprintln(c.errOut, "echoctl:", safe(fmt.Sprintf(format, args...)))
}

// printJSON writes v on one line.
func (c *console) printJSON(v any) error {
	data, err := events.Marshal(v)
	if err == nil {
		_, err = io.WriteString(c.out, safeJSON(string(data))+"\n")
	}
	return err
}

// printIndented writes JSON, spread over lines for a person at a terminal.
func (c *console) printIndented(data json.RawMessage) error {
	if c.json || !c.out.terminal {
		return c.printJSON(data)
	}
	var spread bytes.Buffer
	err := json.Indent(&spread, data, "", "  ")
	c.printf("%s\n", safe(spread.String()))
	return err
}

func (c *console) paint(style ansi.Style, text string) string {
	if !c.colour || text == "" {
		return text
	}
	lines := strings.Split(text, "\n") // each ends its own style, for a pager
	for i, line := range lines {
		lines[i] = style.Styled(line)
	}
	return strings.Join(lines, "\n")
}

// steers says whether a terminal would obey r instead of showing it.
func steers(r rune) bool {
	return r != '\n' && r != '\t' && unicode.IsControl(r) || '\u202a' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069'
}

// safeJSON escapes what JSON allows raw but a terminal obeys. The value stays
// the same.
func safeJSON(text string) string {
	if !strings.ContainsFunc(text, steers) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if steers(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// safe shows control characters, but for newline and tab, as escapes.
func safe(text string) string {
	return safeJSON(strings.ToValidUTF8(strings.ReplaceAll(text, "\r\n", "\n"), "\ufffd"))
}

// oneLine returns the start of text, safe, in at most width columns.
func oneLine(text string, width int) string {
	const bytesPerColumn = 16
	if most := width * bytesPerColumn; len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	return ansi.Truncate(safe(strings.Join(strings.Fields(text), " ")), width, "…")
}

// wrapped returns all of text, safe, for a place that starts at column indent.
func (c *console) wrapped(text string, indent int) string {
	return strings.ReplaceAll(ansi.Wrap(safe(text), c.width-indent, ""), "\n", "\n"+strings.Repeat(" ", indent))
}

// count returns "1 message" or "2 messages".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
