// Package transcript translates between Echo's messages and those of OpenAI,
// Anthropic and Gemini, and reads and writes files of conversations.
//
// [Expand] takes a provider's message in, [Render] gives a context out in a
// provider's form, and [Reader] and [Writer] handle files.
package transcript
