package viewer

import (
	"errors"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// restockUnprivileged is refused a file that has no permissions, also when root runs the tests.
func restockUnprivileged(s *Shelf, paths ...string) []error {
	const nobody = 65534
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Setfsuid(nobody) // for any other user it changes nothing
	defer func() { _ = unix.Setfsuid(os.Geteuid()) }()
	return s.Restock(paths)
}

func TestAFileThatCannotBeOpenedIsToldOfOnceAndTriedAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	bundle := []byte(`{"schema_version": 1, "session": {"id": "job"}, "explanation": {}}`)
	if err := errors.Join(os.Chmod(".", 0o711), os.WriteFile("closed", bundle, 0), os.Symlink("nowhere", "link"), unix.Mkfifo("pipe", 0o666)); err != nil {
		t.Fatal(err)
	}
	var s Shelf
	restock := func(told, unreadable int) {
		t.Helper()
		if got := restockUnprivileged(&s, "closed", "link", "pipe"); len(got) != told || s.Unreadable() != unreadable || s.Len() != 3-unreadable {
			t.Errorf("it holds %d, leaves out %d and tells of %q", s.Len(), s.Unreadable(), got)
		}
	}
	restock(3, 3)
	restock(0, 3)
	if err := os.Chmod("closed", 0o644); err != nil {
		t.Fatal(err)
	}
	restock(0, 2)
}
