package judge

import (
	"embed"
	"encoding/json"

	"github.com/echo/echo/internal/embedding"
)

// A Network has one hidden layer of rectified units, and gives log-odds.
type Network struct {
	Units []Unit  `json:"units"`
	Bias  float32 `json:"bias"`
}

// A Unit is one of a Network's hidden units.
type Unit struct {
	In   []float32 `json:"in"`
	Bias float32   `json:"bias"`
	Out  float32   `json:"out"`
}

// score returns the log-odds for a list of features.
func (n *Network) score(features []float32) float32 {
	sum := n.Bias
	for _, u := range n.Units {
		sum += float32(u.Out * max(0, u.Bias+embedding.Dot(u.In, features)))
	}
	return sum
}

// Weights are what the program in ./fit finds.
type Weights struct {
	Credit string `json:"credit"`
	// Verdicts gives the odds that a message is a stray, and Shifts that a streak of
	// messages is a new topic.
	Verdicts Network `json:"verdicts"`
	Shifts   Network `json:"shifts"`
}

//go:embed weights/*.json
var weightFiles embed.FS

// fitted returns the weights for a table, by its name.
func fitted(table string) (w Weights) {
	data, _ := weightFiles.ReadFile("weights/" + table + ".json")
	if err := json.Unmarshal(data, &w); err != nil {
		panic("judge: the embedded weights for the table " + table + " are damaged: " + err.Error())
	}
	return w
}
