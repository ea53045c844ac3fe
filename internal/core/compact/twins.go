package compact

// twins counts, for each gist, how many values of one call have it. Two values that are much
// alike are a text before and after a change, and what matters of them is where they differ.
type twins map[string]int

func twinsOf(values []string) twins {
	t := twins{}
	for _, value := range values {
		seen := map[string]bool{}
		for _, p := range split(value) {
			if !seen[p.gist] {
				seen[p.gist] = true
				t[p.gist]++
			}
		}
	}
	return t
}

// changed marks the pieces that no other value has, if most of the value is in another.
func (t twins) changed(pieces []piece) []bool {
	marks, balance := make([]bool, len(pieces)), 0
	for i, p := range pieces {
		marks[i] = t[p.gist] < 2
		if marks[i] {
			balance -= len(p.gist)
		} else {
			balance += len(p.gist)
		}
	}
	if balance < 0 {
		clear(marks)
	}
	return marks
}
