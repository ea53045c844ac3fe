package excerpt

import "strings"

// Lasting says whether a user's text has something that must outlast its turn: what they
// say of themselves, or what they demand.
func Lasting(text string) bool {
	lower := " " + strings.ToLower(text)
	return strings.Contains(lower, " my ") || strings.Contains(lower, " do not ")
}
