package upstream

import (
	"strings"
	"testing"
)

func TestADeclaredLengthCostsOneAllocation(t *testing.T) {
	body, from := strings.Repeat("a", trustedBytes), new(strings.Reader)
	allocations := testing.AllocsPerRun(20, func() {
		from.Reset(body)
		if got, err := readAll(from, trustedBytes); err != nil || got != body {
			t.Errorf("%d bytes: %v", len(got), err)
		}
	})
	if allocations != 1 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestADeclaredLengthIsNotTrustedFar(t *testing.T) {
	for arrived := 0; arrived <= MaxBodyBytes; {
		next := nextCapacity(arrived, MaxBodyBytes)
		if next <= arrived || next > max(trustedBytes, trustedGrowth*arrived)+1 {
			t.Fatalf("after %d bytes it takes %d", arrived, next)
		}
		arrived = next
	}
}
