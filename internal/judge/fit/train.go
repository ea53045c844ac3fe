package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/echo/echo/internal/embedding"
	"github.com/echo/echo/internal/judge"
)

// An example is a list of features, and whether the answer should be yes.
type example struct {
	features []float32
	yes      bool
	weight   float32
}

const (
	memberUnits = 8
	steps       = 2500
	batch       = 64
	rate        = 0.01
)

// A restraint keeps a network from learning its examples by heart.
type restraint struct {
	// The score cannot rise with any of the first falling features.
	falling int
	// decay pulls each weight toward 0.
	decay float32
	// The network is the mean of so many members, each trained from its own seed.
	members int
}

// train fits a network by logistic loss.
func train(examples []example, r restraint) judge.Network {
	mean, deviation := moments(examples)
	scaled := make([]example, len(examples))
	for i, e := range examples {
		scaled[i] = example{make([]float32, len(mean)+1), e.yes, e.weight}
		for k, x := range e.features {
			scaled[i].features[k] = (x - mean[k]) / deviation[k]
		}
		scaled[i].features[len(mean)] = 1
	}
	var n judge.Network
	for seed := range uint64(r.members) {
		m := trainMember(scaled, r, rand.New(rand.NewPCG(seed, 7)))
		n.Bias = round(n.Bias + m.bias()/float32(r.members))
		for u := range memberUnits {
			in := m.unit(u)
			unit := judge.Unit{Bias: in[len(mean)], Out: round(sign(u) / float32(r.members))}
			for k := range mean {
				unit.In = append(unit.In, round(in[k]/deviation[k]))
				unit.Bias -= unit.In[k] * mean[k]
			}
			unit.Bias = round(unit.Bias)
			n.Units = append(n.Units, unit)
		}
	}
	return n
}

func moments(examples []example) (mean, deviation []float32) {
	n := float64(len(examples))
	for k := range examples[0].features {
		var sum, squares float64
		for _, e := range examples {
			sum += float64(e.features[k])
			squares += float64(e.features[k] * e.features[k])
		}
		mean = append(mean, float32(sum/n))
		deviation = append(deviation, float32(math.Sqrt(squares/n-sum*sum/n/n+0.001)))
	}
	return mean, deviation
}

func round(x float32) float32 { return float32(math.Round(float64(x)*1e4) / 1e4) }

// A member holds each unit's weights in turn, and then the output's bias. Units
// add to the output and subtract from it alternately.
type member []float32

func sign(unit int) float32 { return float32(1 - 2*(unit%2)) }

func (m member) bias() float32 { return m[len(m)-1] }

func (m member) unit(u int) []float32 {
	width := len(m) / memberUnits
	return m[u*width:][:width]
}

// trainMember runs Adam with a falling rate, on examples that are drawn by their weights.
func trainMember(examples []example, r restraint, rng *rand.Rand) member {
	size := memberUnits*len(examples[0].features) + 1
	m, gradient := make(member, size), make(member, size)
	for i := range m {
		m[i] = float32(rng.NormFloat64()) * 0.05
	}
	momentum, energy := make([]float32, size), make([]float32, size)
	var total float64
	cumulative := make([]float64, len(examples))
	for i, e := range examples {
		total += float64(e.weight)
		cumulative[i] = total
	}
	for step := range steps {
		clear(gradient)
		for range batch {
			at, _ := slices.BinarySearch(cumulative, rng.Float64()*total)
			m.addGradient(gradient, examples[at])
		}
		pace := rate * float32(steps-step) / steps * min(1, float32(step+1)/100)
		for i := range m {
			g := gradient[i]/batch + r.decay*m[i]
			momentum[i] += 0.1 * (g - momentum[i])
			energy[i] += 0.01 * (g*g - energy[i])
			m[i] -= pace * momentum[i] / (float32(math.Sqrt(float64(energy[i]))) + 1e-6)
			if max(m[i], -m[i]) < 1e-8 {
				m[i] = 0 // subnormal numbers are slow
			}
		}
		for u := range memberUnits {
			for k, w := range m.unit(u)[:r.falling] {
				if w*sign(u) > 0 {
					m.unit(u)[k] = 0
				}
			}
		}
	}
	return m
}

func (m member) addGradient(gradient member, e example) {
	var active [memberUnits]float32
	score := m.bias()
	for u := range active {
		active[u] = max(0, embedding.Dot(m.unit(u), e.features))
		score += sign(u) * active[u]
	}
	miss := float32(1 / (1 + math.Exp(float64(-score))))
	if e.yes {
		miss--
	}
	gradient[len(gradient)-1] += miss
	for u, a := range active {
		if a > 0 {
			g, by := gradient.unit(u), miss*sign(u)
			for k, x := range e.features {
				g[k] += by * x
			}
		}
	}
}
