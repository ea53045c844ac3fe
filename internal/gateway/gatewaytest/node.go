package gatewaytest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/echo/echo/internal/testenv"
)

// Node runs a script that requires an npm package, and returns what it prints. As
// for the MCP reference servers, the package's node_modules/.bin is on the PATH.
func Node(t testing.TB, npmPackage, script string, args ...string) []byte {
	t.Helper()
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		modules := filepath.Dir(filepath.Clean(dir))
		if _, err := os.Stat(filepath.Join(modules, npmPackage, "package.json")); err != nil {
			continue
		}
		var complaints strings.Builder
		cmd := exec.CommandContext(t.Context(), testenv.Program(t, "node"), append([]string{script}, args...)...)
		cmd.Env, cmd.Stderr = []string{"NODE_PATH=" + modules}, &complaints
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s%s", script, err, out, &complaints)
		}
		return out
	}
	testenv.Missing(t, "needs the npm package %s: install it, and put that node_modules/.bin on the PATH", npmPackage)
	return nil
}
