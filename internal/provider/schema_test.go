package provider

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestParameters(t *testing.T) {
	for schema, want := range map[string]string{
		``:     `{"properties":{},"type":"object"}`,
		`null`: `{"properties":{},"type":"object"}`,
		`{"$schema":"x","type":"object","properties":{"title":{"type":"string"},"$ref":true,"tags":{"type":"array"}}}`: `{"properties":{"$ref":{},"tags":{"items":{},"type":"array"},"title":{"type":"string"}},"type":"object"}`,

		`{"$ref":"#/$defs/a~1b","$defs":{"a/b":{"type":"object","properties":{"next":{"$ref":"#/$defs/a~1b","description":"d"}}}}}`: `{"properties":{"next":{"description":"d","type":"object"}},"type":"object"}`,

		`{"allOf":[{"properties":{"a":{"const":12345678901234567890}},"required":["a"]},{"properties":{"b":{"oneOf":[{"type":"null"}]}},"required":["a","b"]}]}`: `{"properties":{"a":{"enum":[12345678901234567890]},"b":{"anyOf":[{"type":"null"}]}},"required":["a","b"],"type":"object"}`,

		`{"anyOf":[{"properties":{"a":{}}},{"properties":{"b":{}}},{"required":["a"]}]}`: `{"properties":{"a":{},"b":{}},"type":"object"}`,
	} {
		parameters, err := Tool{Name: "t", Schema: json.RawMessage(schema)}.parameters()
		if got, _ := json.Marshal(parameters); err != nil || string(got) != want {
			t.Errorf("%s:\n got %s, %v\nwant %s", schema, got, err, want)
		}
	}
}

func TestCheckTool(t *testing.T) {
	doubling := `{"$ref":"#/d40","d0":{}`
	for i := range 40 {
		doubling += fmt.Sprintf(`,"d%d":{"anyOf":[{"$ref":"#/d%d"},{"$ref":"#/d%[2]d"}]}`, i+1, i)
	}
	for _, c := range []struct{ name, schema, want string }{
		{"a.b", `{}`, "want a name"},
		{"t", `[`, "schema"},
		{"t", `{"type":"string"}`, "want object"},
		{"t", `{"$ref":"other.json"}`, "same schema"},
		{"t", `{"$ref":"#/$defs/none"}`, "points to nothing"},
		{"t", doubling + "}", "more than 5000"},
	} {
		if err := CheckTool(Tool{Name: c.name, Schema: json.RawMessage(c.schema)}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40s: got %v, want %q", c.schema, err, c.want)
		}
	}
}
