package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/gemini"
	"github.com/echo/echo/internal/proxy/history/outline"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

type geminiRules struct{}

var geminiDialect = &dialect{
	rules: geminiRules{}, api: gemini.API{},
	listKey: "contents", blocksKey: "parts", replyRole: "model",
	setupKeys:        []string{"tools", "systemInstruction", "system_instruction"},
	unseenKeys:       []string{"cachedContent", "cached_content"},
	resultsAreBlocks: true, repliesAreRuns: true,
}

// Gemini reads each field under two names.
var (
	callKeys     = []string{"functionCall", "function_call"}
	responseKeys = []string{"functionResponse", "function_response"}
)

// kindOfPart is [kindOf] for a block of Gemini's, which its fields tell.
func kindOfPart(part outline.Value) kind {
	k := otherKind
	for field := range part.Children {
		if !field.Has() {
			continue
		}
		switch field.Key() {
		case "thought":
			if field.Raw() == "true" {
				return reasoningKind
			}
		case "functionCall", "function_call":
			return callKind
		case "functionResponse", "function_response":
			return resultKind
		case "inlineData", "inline_data", "fileData", "file_data":
			k = mediumKind
		case "executableCode", "executable_code", "codeExecutionResult", "code_execution_result":
			k = attachmentKind
		case "text":
			k = cmp.Or(k, textKind)
		}
	}
	return k
}

func isSigned(part outline.Value) bool {
	return part.First("thoughtSignature", "thought_signature").Has()
}

// joinChunks returns one content for those of a streamed reply. A text that came in
// chunks is one part again, or a record would have each chunk on a line of its own.
func joinChunks(contents []outline.Value) string {
	var parts, chunks []string
	endText := func() {
		if len(chunks) > 0 {
			parts = append(parts, `{"text":"`+strings.Join(chunks, "")+`"}`)
		}
		chunks = chunks[:0]
	}
	for _, content := range contents {
		for _, part := range content.Get("parts").List() {
			if kindOfPart(part) != textKind || !part.Get("text").IsString() {
				endText()
				parts = append(parts, part.Raw())
				continue
			}
			chunks = append(chunks, unquoted(part.Get("text")))
			if isSigned(part) {
				parts = append(parts, part.With(part.Set("text", `"`+strings.Join(chunks, "")+`"`)))
				chunks = chunks[:0]
			}
		}
	}
	endText()
	return `{"role":"model","parts":` + rawjson.List(parts) + "}"
}

// unquoted returns the JSON of a string without its quotes, and with its escapes.
func unquoted(text outline.Value) string { return text.Raw()[1 : len(text.Raw())-1] }

func (geminiRules) roleOf(item outline.Value) string { return gemini.Role(item.Get("role").Str()) }

func (geminiRules) replies(body outline.Value) outline.Value {
	return body.First("generationConfig", "generation_config").First("candidateCount", "candidate_count")
}

func (geminiRules) user(outline.Value) string { return "" }

// functions returns the client's last list of declarations, since some models refuse a
// second tool of functions.
func (geminiRules) functions(r *Request) (list outline.Value, taken bool) {
	for _, tool := range r.body.Get("tools").List() {
		declarations := tool.First("functionDeclarations", "function_declarations")
		for _, function := range declarations.List() {
			list, taken = declarations, taken || isRecall(function)
		}
	}
	return list, taken
}

func (geminiRules) forbidCalls(body outline.Value) outline.Patch {
	const none = `{"mode":"NONE"}`
	config := body.First("toolConfig", "tool_config")
	if !config.IsObject() {
		return body.Set(spelling(body, "toolConfig", "tool_config"), `{"functionCallingConfig":`+none+"}")
	}
	return config.Set(spelling(config, "functionCallingConfig", "function_calling_config"), none)
}

// spelling returns the name under which an object has a field, be it null. Gemini
// refuses a field under both.
func spelling(object outline.Value, camel, snake string) string {
	if object.Get(snake).Raw() != "" {
		return snake
	}
	return camel
}

func (geminiRules) plain(m events.Message) string {
	if m.Role == events.RoleTool {
		result := gemini.ResultPart(m, provider.ShownCall{ID: m.ToolCallID})
		return geminiDialect.message(m.Role, "["+result+"]")
	}
	return geminiDialect.plainBlocks(m, func(shown provider.ShownCall, call events.ToolCall) string {
		object := `{"name":` + rawjson.Quote(shown.Name) + `,"args":` + provider.ArgumentObject(call.Arguments) + "}"
		return `{"functionCall":` + rawjson.SetText(object, "id", shown.ID) + "}"
	})
}

func (geminiRules) stub(p Piece, s Stub) []string {
	return []string{geminiDialect.stubMessage(p, s, stubResponse)}
}

func stubResponse(part outline.Value, text string) string {
	result := part.First(responseKeys...)
	if !result.IsObject() {
		return part.Raw()
	}
	key, response := "output", result.Get("response")
	if response.Get("error").Has() && !response.Get("output").Has() {
		key = "error"
	}
	stubbed := part.With(result.Set("response", `{"`+key+`":`+rawjson.Quote(text)+"}"))
	if result.Get("parts").Has() {
		return rawjson.Unset(stubbed, result.Key()+".parts")
	}
	return stubbed
}

// withoutReasoning gives the first call a placeholder for the signature that it takes away.
func (geminiRules) withoutReasoning(items []string) []string {
	content := items[0]
	if len(items) > 1 {
		content = joinChunks(outline.Of(rawjson.List(items)).List())
	}
	before := outline.Of(content).Get("parts").List()
	if !slices.ContainsFunc(before, isSigned) && !slices.ContainsFunc(before, isReasoning) {
		return items
	}
	item := outline.Of(gemini.API{}.WithoutReasoning(gjson.Parse(content)))
	parts := outline.Raws(slices.DeleteFunc(item.Get("parts").List(), isEmptyPart))
	if len(parts) == 0 {
		return nil
	}
	if slices.ContainsFunc(before, isSigned) {
		gemini.SignFirstCall(parts)
	}
	return []string{item.With(item.Set("parts", rawjson.List(parts)))}
}

func isEmptyPart(part outline.Value) bool {
	for field := range part.Children {
		if field.Has() && field.Raw() != `""` {
			return false
		}
	}
	return true
}

// withClientIDs gives the client's calls in the last round the ids that they have in the
// piece, since its results repeat those. Only Gemini's clients drop ids or make their own.
func (d *dialect) withClientIDs(rounds []Round, p *Piece) []Round {
	if d != geminiDialect || len(rounds) == 0 {
		return rounds
	}
	rounds = slices.Clone(rounds)
	last := &rounds[len(rounds)-1]
	reply := outline.Of(last.Reply)
	own := callsOf(outline.Of(p.Raw))
	var patches []outline.Patch
	for i, call := range slices.DeleteFunc(callsOf(reply), isRecall) {
		if i < len(own) && own[i].Get("id").Str() != call.Get("id").Str() {
			patches = append(patches, call.Replace(rawjson.SetText(rawjson.Tidy(call.Raw(), "id"), "id", own[i].Get("id").Str())))
		}
	}
	last.Reply = reply.With(patches...)
	return rounds
}

func callsOf(content outline.Value) (calls []outline.Value) {
	for _, part := range content.Get("parts").List() {
		call := part.First(callKeys...)
		if call.IsObject() {
			calls = append(calls, call)
		}
	}
	return calls
}

func (geminiRules) mend(*Request, []draft) {}
