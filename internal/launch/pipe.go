//go:build unix

package launch

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hoptrace/hoptrace/internal/cdprelay"
)

// adoptPipe takes over the two descriptors of a debugging pipe.
func adoptPipe(in, out int) *cdprelay.Pipe {
	return cdprelay.NewPipe(&restingFile{fd: in, file: adopt(in)}, adopt(out))
}

// adopt makes a file of a descriptor. Closing a file ends a read only if it does not block.
func adopt(fd int) *os.File {
	_ = unix.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), "a browser's pipe")
}

// A restingFile is a [cdprelay.Rester]. Go's poller wakes for each write to a file that it knows, even if nobody is reading.
// So the file is closed for a rest, and a copy of its descriptor becomes the next.
type restingFile struct {
	mu     sync.Mutex
	fd     int
	file   *os.File
	closed bool
}

var _ cdprelay.Rester = (*restingFile)(nil)

func (f *restingFile) Read(p []byte) (int, error) { return f.file.Read(p) }

func (f *restingFile) Rest(pause time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return
	}
	if fd, err := unix.FcntlInt(uintptr(f.fd), unix.F_DUPFD_CLOEXEC, 0); err == nil {
		_ = f.file.Close()
		time.Sleep(pause)
		f.fd, f.file = fd, os.NewFile(uintptr(fd), f.file.Name())
	}
}

func (f *restingFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	return f.file.Close()
}
