package vars

import (
	"sync"

	"github.com/muster/muster/internal/project/playbook"
)

// Scene is where a run has come to, for a callback that asks for variables. It is safe for concurrent use.
type Scene struct {
	mu    sync.Mutex
	play  *Frame
	batch []string
	tasks map[int]staged
}

type staged struct {
	task  *playbook.Task
	frame *Frame
}

// Open starts a batch of a play.
func (s *Scene) Open(play *Play, batch []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.play, s.batch, s.tasks = play.At(&play.play.Context, play.play.SearchPath), batch, map[int]staged{}
}

// Enter adds a task, by the number that its events have.
func (s *Scene) Enter(id int, task *playbook.Task, frame *Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tasks[id] = staged{task, frame}
}

// Play returns the frame of the play and the hosts of its batch. Both are nil before the first play.
func (s *Scene) Play() (*Frame, []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.play, s.batch
}

// Task returns a task of the batch with its frame, or nils.
func (s *Scene) Task(id int) (*playbook.Task, *Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tasks[id].task, s.tasks[id].frame
}
