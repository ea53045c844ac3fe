package otlp

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

const (
	typeProtobuf = "application/x-protobuf"
	typeJSON     = "application/json"
)

// encode returns the body of a request. TracesData has the same fields as the
// collector's request, whose package imports gRPC.
func (s settings) encode(spans []*tracepb.ResourceSpans) ([]byte, error) {
	marshal := proto.Marshal
	if s.json {
		marshal = marshalJSON
	}
	body, err := marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil || !s.gzip {
		return body, err
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(body)
	err = errors.Join(err, packer.Close())
	return packed.Bytes(), err
}

// marshalJSON writes OTLP's JSON, which is protobuf's with enums as numbers and ids
// in hexadecimal.
func marshalJSON(m proto.Message) ([]byte, error) {
	data, err := protojson.MarshalOptions{UseEnumNumbers: true}.Marshal(m)
	if err != nil {
		return nil, err
	}
	var tree any
	if err := json.Unmarshal(data, &tree); err != nil {
		return nil, err
	}
	idsToHex(tree)
	return json.Marshal(tree)
}

// idsToHex cannot meet an attribute of an id's name, since attributes' names are values.
func idsToHex(tree any) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			idsToHex(item)
		}
	case map[string]any:
		for key, value := range tree {
			if key == "traceId" || key == "spanId" || key == "parentSpanId" {
				id, _ := base64.StdEncoding.DecodeString(value.(string)) // protojson wrote it
				tree[key] = fmt.Sprintf("%X", id)
			}
			idsToHex(value)
		}
	}
}

// rejection returns an error if a collector's answer of success says that it has
// dropped spans, or has a warning.
func rejection(contentType string, reply []byte) error {
	var rejected, message string
	switch contentType {
	case typeProtobuf:
		const partialSuccess, rejectedSpans, errorMessage = 1, 1, 2
		partial, _ := protowire.ConsumeBytes(field(reply, partialSuccess))
		count, _ := protowire.ConsumeVarint(field(partial, rejectedSpans))
		rejected = strconv.FormatUint(count, 10)
		message, _ = protowire.ConsumeString(field(partial, errorMessage))
	case typeJSON:
		var answer struct {
			PartialSuccess struct {
				RejectedSpans json.Number
				ErrorMessage  string
			}
		}
		_ = json.Unmarshal(reply, &answer) // another answer is plain success
		rejected, message = answer.PartialSuccess.RejectedSpans.String(), answer.PartialSuccess.ErrorMessage
	}
	rejected = cmp.Or(rejected, "0")
	if rejected == "0" && message == "" {
		return nil
	}
	return fmt.Errorf("the collector rejected %s spans: %s", rejected, message)
}

// field returns the encoded value of a field in a protobuf message, or nil.
func field(message []byte, want protowire.Number) []byte {
	for {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if number == want {
			_, _, tagSize := protowire.ConsumeTag(message)
			return message[tagSize:size]
		}
		message = message[size:]
	}
}
