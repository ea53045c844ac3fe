// Package testenv gives tests what lies outside the project: public data, and
// programs such as redis-server.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test and says why. In CI it fails the test instead.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("ECHO_TEST_REQUIRE") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Data returns a path inside the folder of public data, ECHO_TESTDATA.
func Data(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("ECHO_TESTDATA")
	if dir == "" {
		t.Skipf("needs the public data file %s: set ECHO_TESTDATA", name)
	}
	return filepath.Join(dir, name)
}

// Program returns the path of a program on the PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "needs %s on the PATH", name)
	}
	return path
}
