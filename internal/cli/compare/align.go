package compare

import "github.com/aymanbagabas/go-udiff/lcs"

// stretch is a task that two runs share, or else what each ran by itself between two such tasks.
type stretch struct {
	left, right []*task
	shared      bool
}

// align pairs the tasks that two runs took one host through. A task that ran out of turn is shared by neither.
func align(left, right []*task) []stretch {
	var all []stretch
	i, j := 0, 0
	shareUpTo := func(end int) {
		for ; i < end; i, j = i+1, j+1 {
			all = append(all, stretch{left[i : i+1], right[j : j+1], true})
		}
	}
	// Where a task recurs, the earliest pairing is the likeliest, as when one side has stopped.
	for i < min(len(left), len(right)) && left[i].key() == right[i].key() {
		shareUpTo(i + 1)
	}
	start := i
	for _, d := range lcs.DiffLines(keys(left[start:]), keys(right[start:])) {
		shareUpTo(start + d.Start)
		all = append(all, stretch{left: left[i : start+d.End], right: right[j : start+d.ReplEnd]})
		i, j = start+d.End, start+d.ReplEnd
	}
	shareUpTo(len(left))
	return all
}

func keys(tasks []*task) []string {
	all := make([]string, len(tasks))
	for i, t := range tasks {
		all[i] = t.key()
	}
	return all
}
