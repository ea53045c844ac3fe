package judge

import (
	_ "embed"
	"encoding/json"
	"sync"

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

// Score returns the log-odds for a list of features.
func (n *Network) Score(features []float32) float32 {
	sum := n.Bias
	for _, u := range n.Units {
		sum += float32(u.Out * max(0, u.Bias+embedding.Dot(u.In, features)))
	}
	return sum
}

// Weights are what the program in ./fit finds.
type Weights struct {
	// Verdicts gives the odds that a message is a stray, and Shifts that a streak of
	// messages is a new topic.
	Verdicts Network `json:"verdicts"`
	Shifts   Network `json:"shifts"`
}

// A WeightsFile is the content of weights.json.
type WeightsFile struct {
	Credit string `json:"credit"`
	// Table is for judging with the embedding table, and Words without.
	Table Weights `json:"table"`
	Words Weights `json:"words"`
}

//go:embed weights.json
var weightsJSON []byte

var fitted = sync.OnceValue(func() (f WeightsFile) {
	if err := json.Unmarshal(weightsJSON, &f); err != nil {
		panic("judge: the embedded weights.json is damaged: " + err.Error())
	}
	return f
})
