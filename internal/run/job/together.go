package job

import (
	"context"
	"sync"

	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire"
)

// Together is part of [action.Engine].
func (a *attempt) Together(n int, do func(i int)) {
	if a.turn != nil { // one of the calls has come here itself
		for i := range n {
			do(i)
		}
		return
	}
	a.turn = &sync.Mutex{}
	var wg sync.WaitGroup
	var crash any
	for i := range n {
		wg.Go(func() {
			a.turn.Lock()
			defer a.turn.Unlock()
			defer func() {
				if p := recover(); p != nil {
					crash = p
				}
			}()
			do(i)
		})
	}
	wg.Wait()
	if a.turn = nil; crash != nil {
		panic(crash) // on the job's own goroutine, where it fails the task and not the process
	}
}

// call makes a call, and lets the others of [attempt.Together] go on meanwhile.
func (a *attempt) call(ctx context.Context, to *fleet.Target, call *wire.Call) (*wire.Result, error) {
	if a.turn != nil {
		a.turn.Unlock()
		defer a.turn.Lock()
	}
	return fleet.CallOne(ctx, a.runner.Fleet, to, call)
}
