package compare

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/internal/secret/mask"
)

// Prompts asks the operator each question of vars_prompt and pause once, and gives every run the same answers.
type Prompts struct {
	Ask func(ctx context.Context, prompt string, echo bool) (string, error)
	// Secrets learns the answers that were not echoed.
	Secrets *mask.Secrets

	mu      sync.Mutex
	answers map[question][]string
	// used counts the answers that the current run has had, and waited is how long it has waited for them.
	used   map[question]int
	waited time.Duration
}

type question struct {
	text string
	echo bool
}

func (p *Prompts) ask(ctx context.Context, prompt string, echo bool) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.answers == nil {
		p.answers, p.used = map[question][]string{}, map[question]int{}
	}
	q := question{strings.TrimSpace(prompt), echo}
	if p.used[q] == len(p.answers[q]) {
		began := time.Now()
		answer, err := p.Ask(ctx, prompt, echo)
		if p.waited += time.Since(began); err != nil {
			return "", err
		}
		if p.answers[q] = append(p.answers[q], answer); !echo {
			p.Secrets.Add(answer)
		}
	}
	p.used[q]++
	return p.answers[q][p.used[q]-1], nil
}

// endRun returns how long the run has waited for the operator. The next starts from the first answers again.
func (p *Prompts) endRun() time.Duration {
	if p == nil {
		return 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	waited := p.waited
	clear(p.used)
	p.waited = 0
	return waited
}
