package events

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// Algorithm says how a record's topic is found. The zero value is "none".
type Algorithm struct {
	// Kind is "IMT", "NMT" or "ATE".
	Kind string
	// N first messages give the anchor.
	N int
	// Strict gives a narrow label and a somewhat higher bar.
	Strict bool
}

var algorithmName = regexp.MustCompile(`^(N?S)(?:IMT|(NMT|ATE)([1-9][0-9]?|100))$`)

// ParseAlgorithm reads a name such as SIMT, NSNMT5, sate2 or none.
func ParseAlgorithm(name string) (Algorithm, error) {
	if strings.EqualFold(name, "none") {
		return Algorithm{}, nil
	}
	parts := algorithmName.FindStringSubmatch(strings.ToUpper(name))
	if parts == nil {
		return Algorithm{}, Errorf(CodeInvalid,
			"topic %.40q: want SIMT, SNMT<n>, SATE<n>, NSIMT, NSNMT<n> or NSATE<n> with n from 1 to 100, or none", name)
	}
	n, _ := strconv.Atoi(cmp.Or(parts[3], "1")) // the pattern admits digits only
	return Algorithm{Kind: cmp.Or(parts[2], "IMT"), N: n, Strict: parts[1] == "S"}, nil
}

// String returns the name that [ParseAlgorithm] reads.
func (a Algorithm) String() string {
	if a.Kind == "" {
		return "none"
	}
	name := "S" + a.Kind
	if !a.Strict {
		name = "N" + name
	}
	if a.Kind != "IMT" {
		name += strconv.Itoa(a.N)
	}
	return name
}
