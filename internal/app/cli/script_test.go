package cli_test

import (
	"archive/zip"
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/echo/echo/internal/app/cli"
	"github.com/echo/echo/internal/embedding/embeddingtest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"echoctl": cli.Main}) }

// TestScripts runs echoctl as a user would. In a script, "up" starts echoctl up in
// place of any earlier one, and points the later commands at it.
func TestScripts(t *testing.T) {
	table, model := embeddingtest.Dir(t), httptest.NewServer(http.HandlerFunc(askThenAnswer))
	t.Cleanup(model.Close)
	multilingual := embeddingtest.MultilingualDir(t)
	examples, err := filepath.Abs("../../../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: map[string]func(*testscript.TestScript, bool, []string){"up": up, "zip": pack}, Setup: func(env *testscript.Env) error {
		// No script reaches the default address of NATS.
		env.Vars = append(env.Vars, "ECHO_TABLE="+table, "MULTILINGUAL="+multilingual, "EXAMPLES="+examples, "MODEL="+model.URL, "ECHO_NATS="+model.Listener.Addr().String())
		stop := new(func() {})
		env.Values["stop"] = stop
		env.Defer(func() { (*stop)() })
		return nil
	}})
}

func up(ts *testscript.TestScript, _ bool, args []string) {
	stop := ts.Value("stop").(*func())
	(*stop)()
	cmd := exec.Command("echoctl", append([]string{"up", "--json", "--dir", "data", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, args...)...)
	cmd.Dir, cmd.Env = ts.MkAbs("."), []string{"ECHO_TABLE=" + ts.Getenv("ECHO_TABLE"), "MODEL=" + ts.Getenv("MODEL")}
	out, err := cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	*stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	var ready struct{ NATS string }
	ts.Check(json.NewDecoder(bufio.NewReader(out)).Decode(&ready))
	ts.Setenv("ECHO_NATS", ready.NATS)
}

// pack makes a zip of a folder.
func pack(ts *testscript.TestScript, _ bool, args []string) {
	file, err := os.Create(ts.MkAbs(args[0]))
	ts.Check(err)
	archive := zip.NewWriter(file)
	ts.Check(errors.Join(archive.AddFS(os.DirFS(ts.MkAbs(args[1]))), archive.Close(), file.Close()))
}

// askThenAnswer is a model that asks for a colour, and then names it.
func askThenAnswer(w http.ResponseWriter, r *http.Request) {
	request, _ := io.ReadAll(r.Body)
	delta := fmt.Sprintf(`{"tool_calls":[{"id":"c","function":{"name":"elicit_selection","arguments":%q}}]}`,
		`{"component":"pills","text":"Which colour?","options":["Red","Green"]}`)
	if strings.Contains(string(request), `answered: \"Green`) {
		delta = `{"content":"Green it is."}`
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s,\"finish_reason\":\"stop\"}]}\n\n", delta)
}
