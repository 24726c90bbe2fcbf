package launch

import "golang.org/x/sys/unix"

// Affordable returns how many commands this process can keep running within half of its limits on open files and
// processes. A command takes four descriptors, and twice that as it starts; an ssh with a jump host is two processes.
func Affordable() int {
	const own = 24 // this process's own files, or threads
	commands := uint64(1 << 20)
	for resource, cost := range map[int]uint64{unix.RLIMIT_NOFILE: 5, unix.RLIMIT_NPROC: 2} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			commands = min(commands, (max(limit.Cur, own)-own)/2/cost)
		}
	}
	return max(1, int(commands))
}
