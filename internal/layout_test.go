package internal_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/echo/echo/"

// rows is the order of docs/architecture.md. A package may import from earlier
// rows, and from its own folder.
var rows = [][]string{
	{"pkg/events", "pkg/synapse", "internal/tokenizer", "internal/delay", "internal/batch", "internal/language"},
	{"pkg/tool", "internal/endpoint", "internal/rawjson", "internal/jsontree"},
	{"internal/provider", "internal/excerpt"},
	{"internal/lookup"},
	{"internal/core", "internal/llm", "internal/embedding", "internal/telemetry"},
	{"pkg/synapse/gemini", "pkg/synapse/openai", "pkg/synapse/responses", "pkg/synapse/anthropic"},
	{"internal/bus", "internal/mcp", "internal/transcript", "internal/store", "internal/bill"},
	{"internal/stage", "internal/reads", "internal/judge", "internal/search", "internal/tenancy"},
	{"internal/agent", "internal/proxy", "pkg/client"},
	{"pkg/record", "internal/worker", "internal/gateway"},
	{"internal/app"},
	{"internal/models"},
	{"internal/role"},
	{"internal/app/up"},
	{"internal/app/cli", "pkg/agent"},
	{"cmd"},
}

// outside are for tests and measurements, and may import anything.
var outside = []string{"internal/bench", "internal/faults", "internal/testenv"}

func within(name string) func(string) bool {
	return func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }
}

func place(name string) (row int, folder string) {
	for row, folders := range slices.Backward(rows) { // a subfolder comes after its parent
		if at := slices.IndexFunc(folders, within(name)); at >= 0 {
			return row, folders[at]
		}
	}
	return len(rows), ""
}

func list(t *testing.T, args ...string) string {
	// Go caches a test's result until a file that the test looked at changes.
	for _, root := range []string{"../cmd", ".", "../pkg"} {
		_ = fs.WalkDir(os.DirFS(root), ".", func(string, fs.DirEntry, error) error { return nil })
	}
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestImportOrder(t *testing.T) {
	for line := range strings.Lines(list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../cmd/...", "./...", "../pkg/...")) {
		names := strings.Fields(line)
		name := strings.TrimPrefix(names[0], module)
		if name == "internal" || strings.HasSuffix(path.Base(name), "test") || slices.ContainsFunc(outside, within(name)) {
			continue
		}
		row, folder := place(name)
		if folder == "" {
			t.Errorf("%s has no row", name)
		}
		for _, imported := range names[1:] {
			imported, ours := strings.CutPrefix(imported, module)
			if at, other := place(imported); ours && at >= row && other != folder {
				t.Errorf("%s imports %s, which is not in an earlier row", name, imported)
			}
		}
	}
}

// The rules meet only in the stored types, unless they are listed here.
func TestTheRulesAreApart(t *testing.T) {
	uses := map[string][]string{"commands": {"digest", "erase", "runs"}, "erase": {"digest", "runs"}, "runs": {"digest"}, "window": {"compact"}}
	for line := range strings.Lines(list(t, "-f", `{{.Name}} {{join .Imports " "}}`, "./core/...")) {
		names := strings.Fields(line)
		for _, imported := range names[1:] {
			if other, ok := strings.CutPrefix(imported, module+"internal/core/"); ok && !slices.Contains(uses[names[0]], other) {
				t.Errorf("core/%s imports core/%s", names[0], other)
			}
		}
	}
}

func TestCoreDoesNoIO(t *testing.T) {
	packages := []string{"context", "os", "net", "io", "log", "syscall", "math/rand", "crypto/rand", "go.uber.org"}
	functions := regexp.MustCompile(`^(time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)|fmt\.(Print|Scan).*)$`)
	files := list(t, "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}}|{{end}}`, "./core/...", "./excerpt", "./jsontree", "./tokenizer", "./rawjson", "./provider/...", "../pkg/events")
	for name := range strings.FieldsFuncSeq(files, func(r rune) bool { return r == '|' || r == '\n' }) {
		if strings.Contains(name, "providertest") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, imported := range file.Imports {
			path := strings.Trim(imported.Path.Value, `"`)
			if path != "net/url" && slices.ContainsFunc(packages, within(path)) {
				t.Errorf("%s imports %s", name, imported.Path.Value)
			}
		}
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok && functions.MatchString(types.ExprString(selector)) {
				t.Errorf("%s uses %s", name, types.ExprString(selector))
			}
		}
	}
}

func TestTheLibraryLinksNoServiceOrSDK(t *testing.T) {
	linked := list(t, "-deps", "../pkg/record")
	for _, name := range []string{"nats-io", "redis", "bbolt", "openai-go", "google.golang.org", "mcp-go"} {
		if strings.Contains(linked, name) {
			t.Errorf("pkg/record links %s", name)
		}
	}
}

// parts are the heavy parts of Echo, each with text in the paths of its packages.
var parts = map[string][]string{
	"a model's client": {module + "internal/models", module + "internal/llm", module + "pkg/synapse/"},
	"the Gemini SDK":   {"google/generative-ai-go", "google.golang.org/grpc", "cloud.google.com"},
	"the local judge":  {module + "internal/judge\n"},
	"the summariser":   {module + "internal/judge/"},
	"search":           {module + "internal/search"},
	"the agent":        {module + "internal/agent", module + "internal/mcp\n", "mcp-go/client"},
	"mcp-go":           {"mcp-go"},
	"the gateway":      {module + "internal/gateway"},
	"echoctl":          {module + "internal/app/", "nats-server", "bbolt", "cobra", "charm"},
}

func TestEachProgramLinksOnlyWhatItUses(t *testing.T) {
	for program, uses := range map[string][]string{
		"cmd/ingest":         {"search"},
		"cmd/topic-worker":   {"a model's client", "the Gemini SDK", "the summariser", "the local judge"},
		"cmd/archive-worker": {"a model's client", "the Gemini SDK", "the summariser"},
		"cmd/agent-worker":   {"a model's client", "search", "the agent", "mcp-go"},
		"pkg/agent":          {"a model's client", "search", "the agent", "mcp-go"},
		"cmd/gateway":        {"search", "mcp-go", "the gateway"},
	} {
		linked := list(t, "-deps", "../"+program)
		for part, paths := range parts {
			links := slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(linked, path) })
			if want := slices.Contains(uses, part); links != want {
				t.Errorf("%s links %s: got %v, want %v", program, part, links, want)
			}
		}
	}
}

func TestOnlyTheJudgesClientImportsTheGeminiSDK(t *testing.T) {
	for line := range strings.Lines(list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../cmd/...", "./...", "../pkg/...")) {
		name, imports, _ := strings.Cut(line, " ")
		if name != module+"pkg/synapse/gemini" && strings.Contains(imports, "google/generative-ai-go") {
			t.Errorf("%s imports generative-ai-go", name)
		}
	}
}

// A template calls methods by name, so with one the linker keeps every exported method
// of every type, such as all of Redis's commands. gRPC imports one.
func TestIngestLinksNoTemplates(t *testing.T) {
	if strings.Contains(list(t, "-deps", "../cmd/ingest"), "text/template") {
		t.Error("cmd/ingest links text/template, which takes it far over 40 MB")
	}
}
