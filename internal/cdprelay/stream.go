package cdprelay

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"
	"time"
)

// A Stream carries whole messages. One goroutine may receive while another sends. Close ends a Receive.
// A message belongs to whoever is given it.
type Stream = interface {
	Receive() ([]byte, error)
	Send(message []byte) error
	Close() error
}

// pipeBytes is what a pipe holds.
const pipeBytes = 64 << 10

// A driver is the far end of a [Conn], where several messages cost no more than one.
type driver interface {
	receive() ([][]byte, error)
	send(messages [][]byte) error
	Close() error
}

// A Pipe is one end of --remote-debugging-pipe, where a zero byte ends each message.
type Pipe struct {
	in       io.ReadCloser
	out      io.WriteCloser
	messages *bufio.Reader
	unsent   *bufio.Writer
}

// A Rester is a file that can be left alone for a while, so that nothing wakes for what is written to it.
type Rester interface{ Rest(time.Duration) }

// NewPipe returns the Pipe that reads in and writes out. It reads in bursts if in is a [Rester].
func NewPipe(in io.ReadCloser, out io.WriteCloser) *Pipe {
	return &Pipe{in, out, bufio.NewReaderSize(in, pipeBytes), bufio.NewWriterSize(out, pipeBytes)}
}

// receive waits for a message, and returns it with the whole ones that came in the same read.
func (p *Pipe) receive() (messages [][]byte, _ error) {
	for more := true; more; {
		message, err := p.messages.ReadBytes(0)
		if err != nil {
			return nil, err
		}
		messages = append(messages, message[:len(message)-1])
		unread, _ := p.messages.Peek(p.messages.Buffered())
		more = bytes.IndexByte(unread, 0) >= 0
	}
	return messages, nil
}

// rest lets messages collect for a while, unless one has begun.
func (p *Pipe) rest(pause time.Duration) {
	if in, ok := p.in.(Rester); ok && pause > 0 && p.messages.Buffered() == 0 {
		in.Rest(pause)
	}
}

// send waits until the other end has room for the messages.
func (p *Pipe) send(messages [][]byte) error {
	for _, message := range messages {
		_, _ = p.unsent.Write(message) // Flush has the error
		_ = p.unsent.WriteByte(0)
	}
	return p.unsent.Flush()
}

// Close closes both directions.
func (p *Pipe) Close() error { return errors.Join(p.in.Close(), p.out.Close()) }

// A Tap sees the messages between one driver and its browser. Each direction waits while the Tap has one of its messages.
type Tap interface {
	// Command returns what the browser is to get for a message of the driver.
	Command(message []byte) []byte
	// Reply is shown each reply and event before the driver gets it.
	Reply(message []byte)
	// Leaving is called when the driver has hung up, before the browser hears of it.
	Leaving()
	// Close is the last call.
	Close()
}

// Join carries messages both ways until the browser's side ends, and closes both sides.
func Join(driver driver, browser *Conn, tap Tap) {
	var commands sync.WaitGroup
	commands.Go(func() {
		for messages, err := driver.receive(); err == nil; messages, err = driver.receive() {
			for _, message := range messages {
				_ = browser.Send(tap.Command(message)) // if the browser is gone, the other direction ends
			}
		}
		tap.Leaving()
		_ = browser.Close()
	})
	for messages := browser.inbox.takeAll(); messages != nil; messages = browser.inbox.takeAll() {
		for _, message := range messages {
			tap.Reply(message)
		}
		_ = driver.send(messages) // a driver that no longer reads must not stall the browser
	}
	_ = driver.Close()
	commands.Wait()
	tap.Close()
}

// noTap changes nothing.
type noTap struct{}

func (noTap) Command(message []byte) []byte { return message }
func (noTap) Reply([]byte)                  {}
func (noTap) Leaving()                      {}
func (noTap) Close()                        {}
