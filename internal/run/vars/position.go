package vars

import (
	"sync"

	"github.com/muster/muster/internal/project/playbook"
)

// Position is where a run has come to, for a callback that asks for variables. It is safe for concurrent use.
type Position struct {
	mu    sync.Mutex
	play  *Frame
	batch []string
	tasks map[int]framedTask
}

type framedTask struct {
	task  *playbook.Task
	frame *Frame
}

// Open starts a batch of a play.
func (p *Position) Open(play *Play, batch []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.play, p.batch, p.tasks = play.At(&play.play.Context, play.play.SearchPath), batch, map[int]framedTask{}
}

// Enter adds a task, by the number that its events have.
func (p *Position) Enter(id int, task *playbook.Task, frame *Frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tasks[id] = framedTask{task, frame}
}

// Play returns the frame of the play and the hosts of its batch. Both are nil before the first play.
func (p *Position) Play() (*Frame, []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.play, p.batch
}

// Task returns a task of the batch with its frame, or nils.
func (p *Position) Task(id int) (*playbook.Task, *Frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tasks[id].task, p.tasks[id].frame
}
