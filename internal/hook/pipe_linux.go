package hook

import (
	"os"

	"golang.org/x/sys/unix"
)

// widen lets a pipe hold a whole message, so that its writer need not wait for a busy
// machine to start the reader. If it is refused, the writer waits.
func widen(pipe *os.File, size int) {
	_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, size)
}
