package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// A duration is a flag above zero, which may be in days.
type duration time.Duration

func durationFlag(set *pflag.FlagSet, name string, preset time.Duration, usage string) *time.Duration {
	set.Var((*duration)(&preset), name, usage)
	return &preset
}

func (d *duration) Type() string   { return "duration" }
func (d *duration) String() string { return strings.TrimPrefix(time.Duration(*d).String(), "0s") }

func (d *duration) Set(text string) error {
	const day, mostDays = 24, 100_000
	parsed, err := time.ParseDuration(text)
	if number, ok := strings.CutSuffix(text, "d"); ok {
		var days float64
		days, err = strconv.ParseFloat(number, 64)
		if days > 0 && days <= mostDays {
			parsed = time.Duration(days * day * float64(time.Hour))
		}
	}
	if err != nil || parsed <= 0 {
		return errors.New("want a time above zero, such as 90s, 12h or 30d")
	}
	*d = duration(parsed)
	return nil
}

// A price is a flag for that of a million tokens, in any currency. It is 0 if it was not passed.
type price float64

func priceFlag(set *pflag.FlagSet, name, usage string) *price {
	p := new(price)
	set.Var(p, name, usage)
	return p
}

func (p *price) Type() string   { return "price" }
func (p *price) String() string { return strconv.FormatFloat(float64(*p), 'f', -1, 64) }

func (p *price) Set(text string) error {
	const least, most = 1e-3, 1e9 // a price below the least is that of one token
	parsed, err := strconv.ParseFloat(text, 64)
	if inRange := parsed >= least && parsed <= most; err != nil || !inRange {
		return errors.New("want the price of a million tokens as a bare number, such as 3 or 0.15, and at least 0.001")
	}
	*p = price(parsed)
	return nil
}

// toolContextFlag has an error that quotes nothing, since the value is secret.
func toolContextFlag(set *pflag.FlagSet) (given func() (map[string]any, error)) {
	text := set.String("tool-context", "", "hidden values for the tools, a `JSON` object; ECHO_TOOL_CONTEXT keeps it out of the process list")
	return func() (values map[string]any, err error) {
		data := cmp.Or(*text, os.Getenv("ECHO_TOOL_CONTEXT"), "null")
		decoder := json.NewDecoder(strings.NewReader(data))
		decoder.UseNumber()
		if !json.Valid([]byte(data)) || decoder.Decode(&values) != nil {
			return nil, errors.New(`--tool-context: want a JSON object, such as '{"token":"abc"}'`)
		}
		return values, nil
	}
}

// position returns 0 unless text is a number from 1.
func position(text string) int {
	n, err := strconv.Atoi(strings.TrimPrefix(text, "#"))
	if err != nil {
		return 0
	}
	return max(n, 0)
}
