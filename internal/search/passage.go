package search

// Passage returns the offset of the stretch of so many bytes that best matches the
// query. It is the start of a line or a sentence, or within a long one that of a
// word. It is 0 if the text is no longer than that, or if nothing matches.
func (s *Searcher) Passage(text, query string, bytes int) (from int) {
	if bytes <= 0 || len(text) <= bytes {
		return 0
	}
	spots := newSpotter(newLexicon(s.lastTable.Load()), query).scan(text)
	weights := weighParts(spots)
	spots = thin(spots, bytes/maxSpots)
	// reach is where the first stretch with the best score ends. The text's own start wins a tie.
	best, reach, tried := weights.score(spots, bytes), 0, 0
	for i, first := range spots {
		start := first.sentence
		if first.to-start > bytes/2 {
			start = first.from
		}
		if start == tried {
			continue
		}
		tried = start
		score := weights.score(spots[i:], max(start+bytes, first.to))
		if score > best {
			best, from, reach = score, start, start+bytes
		}
		if score == best && start < reach {
			from = start // what is left out before it added nothing
		}
	}
	return from
}

// maxSpots is how many spots of one part a stretch needs at most.
const maxSpots = 16

// thin drops the spots that follow one of the same part, and of no less worth, within a gap.
func thin(spots []spot, gap int) (kept []spot) {
	var last [subjectPart + 1]spot
	for _, s := range spots {
		if before := last[s.part]; s.worth > before.worth || s.from-before.from >= gap {
			last[s.part], kept = s, append(kept, s)
		}
	}
	return kept
}

// partWeights has a weight for each part of a query.
type partWeights [subjectPart + 1]float32

// weighParts gives little weight to a part that is all over the text: it does not say where to look.
func weighParts(spots []spot) (weights partWeights) {
	for _, s := range spots {
		weights[s.part]++
	}
	for part, count := range weights {
		weights[part] = 1 / sqrt(max(count, 1))
	}
	return weights
}

// score adds up the spots that end by an offset. Each part counts once, by its best.
func (w *partWeights) score(spots []spot, end int) (score float32) {
	var worth partWeights
	for _, s := range spots {
		if s.from >= end {
			break
		}
		if s.to <= end {
			worth[s.part] = max(worth[s.part], s.worth)
		}
	}
	for part, weight := range w {
		score += float32(weight * worth[part])
	}
	return score
}
