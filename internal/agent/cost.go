package agent

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/echo/echo/internal/llm"
)

// costs spares each step the counting of the same tools. New fails only for a
// size below 1.
var costs, _ = lru.New[[3]string, int](1024)

// costOf returns the tokens of a tool as a model is sent it.
func costOf(t llm.Tool) int {
	key := [3]string{t.Name, t.Description, string(t.Schema)}
	cost, ok := costs.Get(key)
	if !ok {
		cost = t.Tokens()
		costs.Add(key, cost)
	}
	return cost
}
