//go:build unix

package procs

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

const module = "github.com/echo/echo"

// Build compiles programs under cmd/, such as "ingest", into dir. flags go to
// go build. The working directory must be inside the module.
func Build(ctx context.Context, dir string, flags []string, programs ...string) error {
	args := append([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir + string(filepath.Separator)}, flags...)
	for _, program := range programs {
		args = append(args, module+"/cmd/"+program)
	}
	if output, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
}

// Echo starts one of Echo's programs, and waits until it logs that it is ready.
func (g *Group) Echo(ctx context.Context, name, path string, args ...string) (*Process, error) {
	return g.Start(ctx, name, `"msg":"ready"`, append([]string{path, "--log-format", "json"}, args...)...)
}
