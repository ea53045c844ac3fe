// Package transcript reads and writes files of conversations: Echo's own, each provider's request
// bodies, chat products' exports, coding agents' logs, libraries' saved messages, and tables.
package transcript
