package core_test

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/echo/echo/internal/core"
	"github.com/echo/echo/internal/core/digest"
	"github.com/echo/echo/pkg/events"
)

// fill sets every field, each string to its name and each number to its place, so that the
// JSON shows which name stands for which field.
func fill(v reflect.Value, name string, count *int) {
	*count++
	switch v.Interface().(type) {
	case time.Time:
		v.Set(reflect.ValueOf(time.Unix(int64(*count), 0).UTC()))
		return
	case json.RawMessage:
		v.SetBytes([]byte("{}"))
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(name)
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Uint64, reflect.Float64:
		v.Set(reflect.ValueOf(*count).Convert(v.Type()))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), name, count)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), name, count)
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, name, count)
		fill(value, name, count)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		for field, value := range v.Fields() {
			fill(value, field.Name, count)
		}
	}
}

func storedTypes() []any {
	return []any{
		&core.LogHead{}, &core.Entry{}, &events.Message{}, &core.UsedID{}, &core.Control{}, &core.AgentHead{}, &core.TopicHead{},
		&core.Verdict{}, &core.Decision{}, &core.WindowHead{}, &core.Page{}, &core.Stub{}, &core.Untraced{}, &core.Note{},
		&core.Band{}, &events.Compacted{}, &core.Ending{},
	}
}

// What a release has stored must keep its meaning. A new field may join testdata/fields.txt,
// if its absence reads rightly. Any other change needs a new core.Format and an upgrade.
func TestTheStoredFormat(t *testing.T) {
	var got strings.Builder
	for _, value := range storedTypes() {
		fill(reflect.ValueOf(value).Elem(), "", new(0))
		fmt.Fprintf(&got, "%s %s\n", reflect.TypeOf(value).Elem().Name(), core.Encode(value))
	}
	// A stored digest that no longer matches turns a client's retry into id_conflict.
	m := events.Message{ID: "m1", Role: "user", Author: "a", Text: "Hello", Pinned: true}
	fmt.Fprintln(&got, "digest", digest.Command(events.Command{Message: m}))
	m.Metadata = []byte(`{"b":1,"a":2}`)
	fmt.Fprintln(&got, "digest", digest.Command(events.Command{Message: m}))

	want, err := os.ReadFile("testdata/fields.txt")
	if diff := cmp.Diff(string(want), got.String()); err != nil || diff != "" {
		t.Errorf("%v\n%s\nIt is now:\n%s", err, diff, &got)
	}
}
