package core_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/pkg/events"
)

func oneOf[T any](random *rand.Rand, all ...T) T { return all[random.IntN(len(all))] }

func awkwardText(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(12) {
		text.WriteString(oneOf(random, "a", "plain words ", `"`, `\`, `\u0041`, "<&>", "\x00", "\b\f\n\r\t", "\x1f\x7f", "\u2028", "é", "जूता", "😀", "\ufffd", "\xff", "\xe2\x82"))
	}
	return text.String()
}

// scatter leaves some fields empty, and gives the others awkward values.
func scatter(v reflect.Value, random *rand.Rand) {
	if random.IntN(4) == 0 {
		return
	}
	switch v.Interface().(type) {
	case time.Time:
		v.Set(reflect.ValueOf(time.Unix(random.Int64N(1<<32), random.Int64N(1e9)).UTC()))
		return
	case json.RawMessage:
		v.SetBytes([]byte(oneOf(random, `{}`, "{ \"b\" : [1, 2.50, 12345678901234567890],\n\"a\":\"x  <y>\\\" \\ud83d\\ude00\\\\\" }", `"\ud800"`, `[]`, `-0.0e+1`, "\"\u2028é\"")))
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(awkwardText(random))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(oneOf(random, -1, math.MaxInt64, math.MinInt64, random.Int64N(1000)))
	case reflect.Uint64:
		v.SetUint(oneOf(random, math.MaxUint64, random.Uint64()))
	case reflect.Float64:
		v.SetFloat(oneOf(random, 1e-7, 1e21, -3, random.Float64()))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		scatter(v.Elem(), random)
	case reflect.Slice:
		n := random.IntN(4)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			scatter(v.Index(i), random)
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range random.IntN(3) {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			key.Set(reflect.ValueOf(oneOf(random, 1, 97, 233, 0x1f600)).Convert(key.Type())) // a number, or a letter
			scatter(value, random)
			v.SetMapIndex(key, value)
		}
	case reflect.Struct:
		for _, value := range v.Fields() {
			scatter(value, random)
		}
	}
}

// Each library must read what either wrote as the same value.
func TestEncodeAndDecodeAgreeWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		for _, value := range append(storedTypes(), &events.Event{}) {
			kind := reflect.TypeOf(value).Elem()
			scatter(reflect.ValueOf(value).Elem(), random)
			standard, err := events.Marshal(value)
			want := reflect.New(kind).Interface()
			if err != nil || json.Unmarshal(standard, want) != nil {
				t.Fatalf("%s: %v", kind, err)
			}
			for _, data := range [][]byte{standard, core.Encode(value)} {
				for name, decode := range map[string]func([]byte, any) error{"json.Unmarshal": json.Unmarshal, "Decode": core.Decode} {
					got := reflect.New(kind).Interface()
					if err := decode(data, got); err != nil || !reflect.DeepEqual(want, got) {
						t.Fatalf("%s of %s: %v\n%s", name, data, err, cmp.Diff(want, got))
					}
				}
			}
		}
	}
}
