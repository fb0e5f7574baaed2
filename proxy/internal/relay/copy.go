package relay

import (
	"errors"
	"io"
	"sync"
)

const (
	bufferSize     = 32 << 10
	idleBufferSize = 2 << 10
)

// A Buffer is room for one read.
type Buffer [bufferSize]byte

var buffers = sync.Pool{New: func() any { return new(Buffer) }}

// NewBuffer borrows a buffer, until its Release.
func NewBuffer() *Buffer { return buffers.Get().(*Buffer) }

// Release gives the buffer back.
func (b *Buffer) Release() { buffers.Put(b) }

// errQuiet is a read's error when the flow should be parked.
var errQuiet = errors.New("the source is quiet")

// copy runs until the source ends or goes quiet. Both errors are nil if it ended cleanly.
func (f *flow) copy() (readErr, writeErr error) {
	if early := f.early; len(early) > 0 {
		f.early = nil
		if err := f.forward(early); err != nil {
			return nil, err
		}
	}
	return f.copyFastest()
}

// copyPortably waits with a small buffer, and borrows a large one while reads are large.
func (f *flow) copyPortably() (readErr, writeErr error) {
	small := make([]byte, idleBufferSize)
	for readErr == nil && writeErr == nil {
		var n int
		if n, readErr, writeErr = f.pass(small); n < len(small) {
			continue
		}
		large := NewBuffer()
		for n >= len(small) && readErr == nil && writeErr == nil {
			n, readErr, writeErr = f.pass(large[:])
		}
		large.Release()
	}
	if errors.Is(readErr, io.EOF) {
		readErr = nil
	}
	return readErr, writeErr
}

func (f *flow) pass(buf []byte) (n int, readErr, writeErr error) {
	if n, readErr = f.src.Read(buf); n > 0 {
		writeErr = f.forward(buf[:n])
	}
	return n, readErr, writeErr
}

// forward stamps p, writes it on, and only then looks into it.
func (f *flow) forward(p []byte) error {
	f.beginWrite(len(p))
	n, err := f.dst.Write(p)
	f.endWrite(len(p)-n, err)
	if f.sniffer != nil {
		if hello, done := f.sniffer.feed(p); done {
			f.sniffer = nil
			f.meter.sawHello(hello)
		}
	}
	return err
}

func (f *flow) beginWrite(n int) {
	f.meter.Count(f.fromClient, n)
	f.writing.Store(true)
}

func (f *flow) endWrite(unwritten int, err error) {
	if err != nil {
		if SpoilsEnd(err) {
			f.swallowed.Store(new(err))
		}
		f.meter.uncount(f.fromClient, unwritten)
	}
	f.writing.Store(false)
}
