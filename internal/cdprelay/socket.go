package cdprelay

import (
	"bufio"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/gorilla/websocket"
)

// A socket is a driver's WebSocket.
type socket struct {
	*websocket.Conn
	under *corkedConn
}

func openSocket(upgrader websocket.Upgrader, w http.ResponseWriter, r *http.Request) (s socket, err error) {
	s.under = new(corkedConn)
	s.Conn, err = upgrader.Upgrade(corker{w, s.under}, r, nil)
	return s, err
}

func (s socket) receive() ([][]byte, error) {
	_, message, err := s.ReadMessage()
	return [][]byte{message}, err
}

func (s socket) send(messages [][]byte) error {
	for i, message := range messages {
		s.under.more.Store(i < len(messages)-1)
		if err := s.WriteMessage(websocket.TextMessage, message); err != nil {
			return err
		}
	}
	return nil
}

// A corkedConn holds what is written while more is to follow. Package websocket makes one write at a time.
type corkedConn struct {
	net.Conn
	held *bufio.Writer
	more atomic.Bool
}

func (c *corkedConn) Write(p []byte) (int, error) {
	n, err := c.held.Write(p)
	if err == nil && !c.more.Load() {
		err = c.held.Flush()
	}
	return n, err
}

// A corker gives a hijacker its connection as a corkedConn.
type corker struct {
	http.ResponseWriter
	conn *corkedConn
}

func (c corker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(c.ResponseWriter).Hijack()
	c.conn.Conn, c.conn.held = conn, bufio.NewWriterSize(conn, pipeBytes)
	return c.conn, buffers, err
}
