package wire

import "sync"

// queueSize holds a full queue and the frame that filled it, with room for the small frames that never wait.
const queueSize = maxQueue + 2*maxFrame

// A large file passes through these buffers thousands of times. Made anew each time, they would keep the collector of
// a helper, whose heap is tiny, running all the while.
var (
	bodies = sync.Pool{New: func() any { return new([maxFrame]byte) }}
	queues = sync.Pool{New: func() any { return new([queueSize]byte) }}
)

func newBody(size int) []byte {
	if size > maxFrame/2 {
		return bodies.Get().(*[maxFrame]byte)[:size]
	}
	return make([]byte, size)
}

func recycleBody(body []byte) {
	if cap(body) == maxFrame {
		bodies.Put((*[maxFrame]byte)(body[:maxFrame]))
	}
}

func recycleQueue(queue []byte) {
	if cap(queue) == queueSize {
		queues.Put((*[queueSize]byte)(queue[:queueSize]))
	}
}
