//go:build unix

package launch

import (
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestAFileThatRestsLosesNothingAndStillCloses(t *testing.T) {
	ends := make([]int, 2)
	if err := unix.Pipe(ends); err != nil {
		t.Fatal(err)
	}
	in, out := &restingFile{fd: ends[0], file: adopt(ends[0])}, adopt(ends[1])
	defer out.Close()
	for _, word := range []string{"one", "two"} {
		if _, err := out.WriteString(word); err != nil {
			t.Fatal(err)
		}
		in.Rest(time.Microsecond)
		got := make([]byte, len(word))
		if _, err := io.ReadFull(in, got); err != nil || string(got) != word {
			t.Fatalf("read %q, %v, want %q", got, err, word)
		}
	}
	ended := make(chan error)
	go func() {
		_, err := in.Read(make([]byte, 1))
		in.Rest(time.Hour)
		ended <- err
	}()
	if err := in.Close(); err != nil {
		t.Fatal(err)
	}
	if err := <-ended; !errors.Is(err, os.ErrClosed) {
		t.Errorf("the read ended with %v", err)
	}
	if _, err := out.WriteString("three"); !errors.Is(err, unix.EPIPE) {
		t.Errorf("a copy of the descriptor is still open: a write gave %v", err)
	}
}
