package files

import (
	"slices"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// judge compares muster with Ansible, or with Ansible's known answers.
type judge struct {
	t       *testing.T
	muster  engine
	ansible *engine
	known   answers
}

func newJudge(t *testing.T, answers string) *judge {
	bin := *programs
	if bin == "" {
		bin = testbed.Programs(t)
	}
	return &judge{t: t, known: readAnswers(t, answers), muster: engine{command: []string{bin + "/muster", "playbook"}, connection: "local"}}
}

// ask gets the answers that are not known yet.
func (j *judge) ask(calls []call) {
	calls = slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return j.known[c.String()].Call.Module != "" })
	if len(calls) > 0 && j.ansible == nil {
		j.t.Fatalf("no answer is recorded for %s", calls[0])
	}
	for batch := range slices.Chunk(calls, 1000) {
		added := make([]answer, len(batch))
		for i, o := range j.ansible.run(j.t, batch) {
			added[i] = answer{batch[i], o}
			j.known[batch[i].String()] = added[i]
		}
		if *cache != "" {
			appendAnswers(j.t, *cache, added)
		}
	}
}

// judge reports of each call the least that muster differs by, however the call is put to Ansible.
func (j *judge) judge(calls []call) []verdict {
	if len(calls) == 0 {
		return nil
	}
	j.ask(calls)
	ours, verdicts := j.muster.run(j.t, calls), make([]verdict, len(calls))
	var again []call
	for i, c := range calls {
		verdicts[i] = weigh(c, nil, j.known, ours[i])
		for _, way := range restatements(c, verdicts[i]) {
			again = append(again, restate(c, way))
		}
	}
	j.ask(again)
	for i, c := range calls {
		for _, way := range restatements(c, verdicts[i]) {
			if v := weigh(c, way, j.known, ours[i]); len(v.disagreements) < len(verdicts[i].disagreements) {
				verdicts[i] = v
			}
		}
	}
	return verdicts
}

// record keeps Ansible's answers to some calls, and to each way of restating them.
func (j *judge) record(calls []call) {
	for _, c := range calls {
		for _, way := range restatements(c, verdict{disagreements: []string{"verdict"}}) {
			calls = append(calls, restate(c, way))
		}
	}
	j.ask(calls)
	kept := readAnswers(j.t, recorded)
	for _, c := range calls {
		if _, found := kept[c.String()]; !found {
			kept[c.String()] = j.known[c.String()]
			appendAnswers(j.t, recorded, []answer{kept[c.String()]})
		}
	}
}
