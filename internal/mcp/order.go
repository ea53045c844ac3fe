package mcp

import (
	"bytes"
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
)

// The library decodes a form's schema into maps, which forget the order of its fields. So the
// schema is made a string before the library sees it, and schemaOf reads that.

const schemaPath = "params.requestedSchema"

func quoteSchema(request string) string {
	if schema := gjson.Get(request, schemaPath); schema.IsObject() {
		return rawjson.SetText(request, schemaPath, schema.Raw)
	}
	return request
}

// quoteSchemaIn takes a line or an event, which may be a server's request.
func quoteSchemaIn(message []byte) []byte {
	start, end := bytes.IndexByte(message, '{'), bytes.LastIndexByte(message, '}')+1
	if start < 0 || end < start || !bytes.Contains(message, []byte("requestedSchema")) || !json.Valid(message[start:end]) {
		return message
	}
	return []byte(string(message[:start]) + quoteSchema(string(message[start:end])) + string(message[end:]))
}

// quoteSchemasIn takes a call's result, which may ask for input.
func quoteSchemasIn(result json.RawMessage) json.RawMessage {
	var requests map[string]json.RawMessage
	if json.Unmarshal([]byte(gjson.GetBytes(result, "inputRequests").Raw), &requests) != nil {
		return result
	}
	for id, request := range requests {
		requests[id] = json.RawMessage(quoteSchema(string(request)))
	}
	quoted, _ := json.Marshal(requests) // it came from JSON
	return json.RawMessage(rawjson.Set(string(result), "inputRequests", string(quoted)))
}

func schemaOf(requested any) json.RawMessage {
	if requested == nil {
		return json.RawMessage(`{"type":"object"}`)
	}
	if quoted, ok := requested.(string); ok && json.Valid([]byte(quoted)) {
		return json.RawMessage(rawjson.Compact(quoted))
	}
	schema, _ := json.Marshal(requested) // it came from JSON
	return schema
}
