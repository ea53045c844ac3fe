package judge

// A tie says how a line resembles a set of earlier lines. Each field lies
// between about 0 and 1.
type tie struct {
	// Cosines between whole lines: with their sum, the mean, the highest, with
	// the first two lines and with the last.
	centre, mean, peak, first, latest float32
	// How well the line's terms are matched: on average, the best and the second
	// best, the best in the last line, and the best by all lines on average.
	matched, best, second, answered, steady float32
	// The shares of the line's weight that are repeated words, and new ones.
	repeated, novel float32
	// match has the likeness of each asked term to its closest.
	match [askedTerms]float32
}

func (s *scene) tie(i int, context *group) tie {
	var t tie
	var match [askedTerms]uint8
	var total [askedTerms]float32
	var latest *pair
	var telling float32
	terms := s.lines[i].asked()
	for _, j := range context.lines {
		if len(s.lines[j].terms) == 0 {
			continue
		}
		p := s.pair(i, j)
		if telling++; telling <= 2 {
			t.first = max(t.first, p.cosine)
		}
		t.centre += s.lines[j].mass * p.cosine / max(context.norm, 0.01)
		t.mean += p.cosine
		t.peak, latest = max(t.peak, p.cosine), p
		for k := range terms {
			match[k] = max(match[k], p.match[k])
			total[k] += likeness[p.match[k]]
		}
	}
	if latest != nil {
		t.latest = latest.cosine
		for k := range terms {
			t.answered = max(t.answered, terms[k].weight*likeness[latest.match[k]])
		}
	}
	telling = max(1, telling)
	t.mean /= telling
	var weight float32
	for k := range terms {
		w, like := terms[k].weight, likeness[match[k]]
		t.match[k] = like
		weight += w
		t.matched += w * like
		t.best, t.second = max(t.best, w*like), max(t.second, min(t.best, w*like))
		t.steady = max(t.steady, w*total[k]/telling)
		if match[k] == sameTerm {
			t.repeated += w
		}
		if !terms[k].name {
			t.novel += w * (1 - ramp(float32(match[k])/sameTerm, 0.15, 0.4))
		}
	}
	if weight > 0 {
		t.matched /= weight
		t.repeated /= weight
	}
	t.novel = saturate(t.novel, 2)
	return t
}

// likeness turns a match into 0 for chance and 1 for the same thing.
var likeness = func() (of [sameTerm + 1]float32) {
	for match := range of {
		of[match] = ramp(float32(match)/sameTerm, 0.12, 0.6)
	}
	return of
}()

// saturate maps an amount to [0, 1), reaching a half at half.
func saturate[T int | float32](amount T, half float32) float32 {
	return float32(amount) / (float32(amount) + half)
}

func flag(b bool) float32 {
	if b {
		return 1
	}
	return 0
}
