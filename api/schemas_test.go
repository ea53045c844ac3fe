package api_test

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/echo/echo/internal/bus"
	"github.com/echo/echo/internal/gateway/gatewaytest"
	"github.com/echo/echo/pkg/events"
)

type place = gatewaytest.Place

const schemas, openAPI, asyncAPI place = "schemas.yaml#", "openapi.yaml#", "asyncapi.yaml#"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func same(t *testing.T, what any, inGo, described []string) {
	t.Helper()
	slices.Sort(inGo)
	slices.Sort(described)
	if diff := cmp.Diff(slices.Compact(inGo), slices.Compact(described)); diff != "" {
		t.Errorf("%v, -Go +described:\n%s", what, diff)
	}
}

func keys[V any](m map[string]V) []string { return slices.Collect(maps.Keys(m)) }

// A constant is a string constant of pkg/events, and the comment beside it.
type constant struct{ name, value, comment string }

// constants returns those of the block whose comment starts with doc.
func constants(t *testing.T, doc string) (found []constant) {
	t.Helper()
	for _, path := range must(filepath.Glob("../pkg/events/*.go")) {
		for _, declaration := range must(parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)).Decls {
			if block, ok := declaration.(*ast.GenDecl); ok && block.Tok == token.CONST && strings.HasPrefix(block.Doc.Text(), doc) {
				for _, spec := range block.Specs {
					c := spec.(*ast.ValueSpec)
					found = append(found, constant{c.Names[0].Name, must(strconv.Unquote(c.Values[0].(*ast.BasicLit).Value)), c.Comment.Text()})
				}
			}
		}
	}
	if len(found) == 0 {
		t.Fatalf("pkg/events has no constants under the comment %q", doc)
	}
	return found
}

func values(all []constant) (texts []string) {
	for _, c := range all {
		texts = append(texts, c.value)
	}
	return texts
}

// properties returns those of a schema, and of the schemas that it is made of.
func properties(p place) (all map[string]place, required []string) {
	all, required = map[string]place{}, p.At("required").Strings()
	for _, part := range append(p.At("allOf").Items(), p.At("oneOf").Items()...) {
		more, needed := properties(part)
		maps.Copy(all, more)
		required = append(required, needed...)
	}
	for name := range p.At("properties").Object() {
		all[name] = p.At("properties", name)
	}
	return all, required
}

// fields returns the JSON fields of a struct, and those that it always writes.
func fields(of reflect.Type) (all map[string]reflect.Type, always []string) {
	all = map[string]reflect.Type{}
	for _, f := range reflect.VisibleFields(of) {
		if name, options, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			if all[name] = f.Type; options == "" {
				always = append(always, name)
			}
		}
	}
	return all, always
}

// hold checks that a schema describes a type, all the way down.
func hold(t *testing.T, p place, of reflect.Type) {
	t.Helper()
	if of.Kind() == reflect.Pointer {
		if of = of.Elem(); p.At("oneOf").Value() != nil {
			p = p.At("oneOf", "0") // the other is null
		}
	}
	want := map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Uint64: "integer",
		reflect.Float64: "number", reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
	}[of.Kind()]
	switch {
	case of == reflect.TypeFor[json.RawMessage](), of == reflect.TypeFor[any]():
		return
	case of == reflect.TypeFor[time.Time](), of == reflect.TypeFor[events.Time]():
		want = "string"
	case of.Kind() == reflect.Slice:
		hold(t, p.At("items"), of.Elem())
	case of.Kind() == reflect.Struct:
		inGo, always := fields(of)
		described, required := properties(p)
		if p != schemas.At("MessageCommand") {
			maps.DeleteFunc(inGo, func(name string, field reflect.Type) bool {
				return name == "tool_context" || (name == "reply" && field.Kind() == reflect.Bool) // they never come back
			})
			same(t, p+" requires", always, required)
		} else {
			inGo["type"] = reflect.TypeFor[string]()
		}
		same(t, p, keys(inGo), keys(described))
		for name, field := range inGo {
			hold(t, described[name], field)
		}
	}
	if !slices.Contains(p.At("type").Strings(), want) {
		t.Errorf("%s: want the type %s, for %s", p, want, of)
	}
}

// payloads are the types that travel as a whole body, or as an event's data.
var payloads = []any{
	events.Event{}, events.Delta{}, events.Error{}, events.Query{}, events.Options{}, events.Status{},
	events.Records{}, events.Record{}, events.Messages{}, events.Context{}, events.Stored{},
	events.Ref{}, events.Accepted{}, events.Verdict{}, events.Topic{}, events.Archived{}, events.Summary{}, events.Settled{},
	events.Compacted{}, events.Rewound{}, events.Configured{}, events.Reset{}, events.Rejected{}, events.Run{}, events.RunResult{}, events.RunFailure{}, events.Tool{},
	events.ToolResult{}, events.Elicitation{}, events.Closed{}, events.Exchanged{},
	events.Outline{}, events.Finds{}, events.Admin{}, events.Tenants{}, events.Erasure{},
}

func TestSchemasDescribeTheTypes(t *testing.T) {
	for _, payload := range payloads {
		of := reflect.TypeOf(payload)
		hold(t, schemas.At(of.Name()), of)
	}
	hold(t, schemas.At("MessageCommand"), reflect.TypeFor[events.Message]())
	hold(t, schemas.At("Exchange"), reflect.TypeFor[events.Exchange]())
}

func TestSchemasListTheConstants(t *testing.T) {
	for doc, p := range map[string]place{
		"Roles of":                 schemas.At("Role"),
		"Codes of":                 schemas.At("Code"),
		"Reasons for a compaction": schemas.At("Compacted", "properties", "reason"),
		"Ways to keep":             schemas.At("Options", "properties", "compaction"),
		"Presets of":               schemas.At("Options", "properties", "preset"),
		"Reasons for a verdict":    schemas.At("Reason"),
		"Why a run finished":       schemas.At("Stop"),
		"Kinds of":                 schemas.At("Kind"),
		"Actions of":               schemas.At("AnswerCommand", "properties", "action"),
		"Outcomes of a tool call":  schemas.At("ToolResult", "properties", "outcome"),
		"Outcomes of a question":   schemas.At("Closed", "properties", "outcome"),
		"States of":                schemas.At("Stored", "properties", "status"),
		"Orders of":                openAPI.At("paths", "/v1/records", "get", "parameters", "3", "schema"),
		"Verbs of an operator":     asyncAPI.At("channels", "admin", "parameters", "verb"),
		"Verbs of a read":          asyncAPI.At("channels", "reads", "parameters", "verb"),
	} {
		same(t, p, values(constants(t, doc)), p.At("enum").Strings())
	}
}

func TestEachCommandHasTheFieldsThatTheParserTakes(t *testing.T) {
	var kinds []string
	for _, p := range schemas.At("Command", "oneOf").Items() {
		for _, kind := range p.At("properties", "type", "enum").Strings() {
			kinds = append(kinds, kind)
			_, err := events.ParseCommand(fmt.Appendf(nil, `{"type":%q,"?":0}`, kind))
			_, taken, _ := strings.Cut(err.Error(), "command has ")
			same(t, kind, strings.Split(taken, ", "), keys(p.At("properties").Object()))
		}
	}
	same(t, "the types of command", values(constants(t, "Types of command")), kinds)
}

func TestAsyncAPIHasEachEventWithItsData(t *testing.T) {
	all := constants(t, "Types of event")
	same(t, "the types of event", values(all), keys(asyncAPI.At("channels", "events", "messages").Object()))
	for _, c := range all {
		own := gatewaytest.Event(c.value).At("allOf", "1", "properties")
		data := regexp.MustCompile(`^[A-Z]\w+`).FindString(c.comment)
		if own.At("type", "const").Value() != c.value || (data == "") != (own.At("data").Value() == nil) || (data != "" && own.At("data") != schemas.At(data)) {
			t.Errorf("%s is described as %v; its data is %s", c.name, own.Value(), c.comment)
		}
		if data != "" && !slices.ContainsFunc(payloads, func(p any) bool { return reflect.TypeOf(p).Name() == data }) {
			t.Errorf("add events.%s to payloads", data)
		}
	}
}

func TestAsyncAPIHasTheSubjects(t *testing.T) {
	s := bus.Subjects(bus.DefaultPrefix)
	for channel, want := range map[string]string{
		"commands": s.In("{record}"), "events": strings.Replace(s.Events("{record}"), ">", "{type}", 1),
		"stream": s.Stream("{record}"), "reads": s.Read("{record}", "{verb}"), "admin": s.Admin("{verb}"),
	} {
		if got := asyncAPI.At("channels", channel, "address").Value(); got != want {
			t.Errorf("%s: got %v, want %s", channel, got, want)
		}
	}
	same(t, "the answers", append(values(constants(t, "Verbs of a read")), "failure"), keys(asyncAPI.At("channels", "answers", "messages").Object()))
	same(t, "the operator's answers", append(values(constants(t, "Verbs of an operator")), "failure"), keys(asyncAPI.At("channels", "adminAnswers", "messages").Object()))
}

func TestOfficialParserAcceptsAsyncAPI(t *testing.T) {
	t.Parallel()
	got := gatewaytest.Node(t, "@asyncapi/parser", "testdata/parse_asyncapi.cjs", must(filepath.Abs("asyncapi.yaml")))
	if string(got) != "commands events stream reads answers admin adminAnswers status workers\n" {
		t.Errorf("the parser says:\n%s", got)
	}
}
