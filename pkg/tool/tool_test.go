package tool_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/echo/echo/pkg/tool"
)

type raw = json.RawMessage

func mirror(schema string) tool.Tool {
	return tool.Tool{Name: "mirror", Schema: raw(schema), Run: func(_ context.Context, c tool.Call) (tool.Result, error) {
		return tool.Text(string(c.Arguments)), nil
	}}
}

func TestArguments(t *testing.T) {
	const schema = `{"type":"object","required":["id"],"additionalProperties":false,
		"properties":{"id":{"type":"integer"},"n":{"type":"integer","default":5},
			"mail":{"type":"string","pattern":"^(?!\\.).+@"},"tree":{"$ref":"#/$defs/node"}},
		"$defs":{"node":{"type":"object","properties":{"title":{"default":"x"},"kids":{"type":"array","items":{"$ref":"#/$defs/node"}}}}}}`
	for arguments, want := range map[string]string{
		`{"id":1234567890123456789}`:    `{"id":1234567890123456789,"n":5}`,
		`{"id":1,"n":null,"mail":null}`: `{"id":1,"n":5}`,
		`{"id":1,"n":0,"mail":"<a@b>"}`: `{"id":1,"mail":"<a@b>","n":0}`,
		`{"id":1,"tree":{"kids":[{}]}}`: `{"id":1,"n":5,"tree":{"kids":[{"title":"x"}],"title":"x"}}`,
		``:                              "missing property 'id'",
		`{"id":"1"}`:                    "at '/id': got string, want integer",
		`{"id":1,"other":2}`:            "'other' not allowed",
		`[1]`:                           "want a JSON object",
		`{"id":`:                        "not JSON",
	} {
		result, err := mirror(schema).Invoke(t.Context(), tool.Call{Arguments: raw(arguments)})
		if got := fmt.Sprint(result.Text, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", arguments, got, want)
		}
	}
}

func TestValidate(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	dotted := mirror("")
	dotted.Name = "a.b"
	for want, bad := range map[string]tool.Tool{
		"tool name":      dotted,
		"Run is nil":     {Name: "a"},
		"not JSON":       mirror(`{`),
		`"object"`:       mirror(`{"type":"string"}`),
		"invalid schema": mirror(`{"type":7}`),
		"no URLLoader":   mirror(`{"$ref":"file://` + filepath.ToSlash(file) + `"}`),
	} {
		if err := bad.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSchemaOf(t *testing.T) {
	type Page struct {
		Size int `json:"size" default:"10" enum:"10,50"`
	}
	got := tool.SchemaOf[struct {
		Days []string `json:"days" enum:"mon,tue" jsonschema:"When"`
		Page
	}]()
	const want = `{"type":"object","properties":{"days":{"type":"array","items":{"type":"string","enum":["mon","tue"]},"description":"When"},` +
		`"size":{"type":"integer","default":10,"enum":[10,50]}},"required":["days"],"additionalProperties":false}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
	defer func() {
		if p := fmt.Sprint(recover()); !strings.Contains(p, `field N: default "many"`) {
			t.Errorf("panic: %s", p)
		}
	}()
	tool.SchemaOf[struct {
		N int `default:"many"`
	}]()
}

func TestFailuresAreErrors(t *testing.T) {
	for want, run := range map[string]func() tool.Result{
		"panicked: boom":     func() tool.Result { panic("boom") },
		"without returning":  func() tool.Result { runtime.Goexit(); return tool.Result{} },
		"options: want":      func() tool.Result { return tool.Ask("", tool.Pills("Which?")) },
		"length: want":       func() tool.Result { return tool.Ask("", tool.OTP("Code?", 99)) },
		"http or https":      func() tool.Result { return tool.Ask("", tool.URL("Go", "javascript:alert(1)")) },
		"limit is 64 KiB":    func() tool.Result { return tool.Ask("", tool.OTP(strings.Repeat("x", 1<<16), 0)) },
		"must be a JSON obj": func() tool.Result { return tool.Ask("", tool.Question{Component: "mine"}) },
	} {
		failing := tool.Tool{Run: func(context.Context, tool.Call) (tool.Result, error) { return run(), nil }}
		if _, err := failing.Invoke(t.Context(), tool.Call{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTimeoutOfAWriteIsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan struct{})
		defer close(stuck)
		for _, readOnly := range []bool{true, false} {
			slow := tool.Tool{ReadOnly: readOnly, Timeout: time.Second, Run: func(context.Context, tool.Call) (tool.Result, error) {
				<-stuck
				return tool.Result{}, nil
			}}
			_, err := slow.Invoke(t.Context(), tool.Call{})
			if err == nil || !strings.Contains(err.Error(), "timed out after 1s") || errors.Is(err, tool.ErrUnknownOutcome) == readOnly {
				t.Errorf("read-only %v: %v", readOnly, err)
			}
		}
	})
}

func TestAnswers(t *testing.T) {
	options := tool.Options("a", "b")
	form := tool.SchemaOf[struct {
		Age int `json:"age"`
	}]()
	for _, c := range []struct {
		question tool.Question
		good     string
		bad      []string
	}{
		{tool.Pills("?", options...), `"a"`, []string{`"c"`, `["a"]`, ``}},
		{tool.Multi("?", options...), `["b","a"]`, []string{`"a"`, `["a","a"]`, `["c"]`}},
		{tool.OTP("?", 0), `"012345"`, []string{`"98765"`, `987654`, `"98765x"`, `"987654\n"`}},
		{tool.DoctorList("?", tool.Doctor{ID: "d1", More: map[string]any{"fee": 5}}), `"d1"`, []string{`"d2"`}},
		{tool.Form("?", form), `{"age":3}`, []string{`{}`, `{"age":"3"}`}},
		{tool.URL("?", "https://example.com/pay"), ``, []string{`{`}},
	} {
		if err := errors.Join(c.question.Validate(), c.question.Check(raw(c.good))); err != nil {
			t.Errorf("%s: %v", c.question.Component, err)
		}
		for _, bad := range c.bad {
			if err := c.question.Check(raw(bad)); err == nil || strings.Contains(err.Error(), "98765") {
				t.Errorf("%s with %s: %v", c.question.Component, bad, err)
			}
		}
	}
	secret := tool.Answer{Action: tool.Accept, Value: raw(`"987654"`), Reference: "{{secret_1}}"}
	if got := fmt.Sprint(secret); strings.Contains(got, "987654") || !strings.Contains(got, secret.Reference) {
		t.Errorf("a secret prints as %s", got)
	}
}
