package launch

import "syscall"

// tie has the kernel end a command if this process is killed. A helper sees its input end, but a plain command, and
// the ssh that carries it, would go on with nobody watching.
func tie(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }
