//go:build unix

package procs

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

const module = "github.com/echo/echo"

// Build compiles programs into dir: names under cmd/, such as "ingest", or paths
// that begin with "./". flags go to go build. The working directory must be inside
// the module.
func Build(ctx context.Context, dir string, flags []string, programs ...string) error {
	args := append([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir + string(filepath.Separator)}, flags...)
	for _, program := range programs {
		if !strings.HasPrefix(program, "./") {
			program = module + "/cmd/" + program
		}
		args = append(args, program)
	}
	if output, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
}

// EchoReady is what one of Echo's programs logs, as JSON, once it is at work.
const EchoReady = `"msg":"ready"`

// Echo starts one of Echo's programs, and waits until it logs that it is ready.
func (g *Group) Echo(ctx context.Context, name, path string, args ...string) (*Process, error) {
	return g.Start(ctx, name, EchoReady, append([]string{path, "--log-format", "json"}, args...)...)
}
