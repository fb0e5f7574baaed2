package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxCallBytes bounds a client's line, as the API bounds a body. A longer one is refused.
const maxCallBytes = 256 << 10

// A refuser answers what is not passed on. The ID is the zero one if none could be read.
type refuser func(id jsonrpc.ID, code int64, why string) error

// passMessages copies each JSON-RPC message of in to a line of out, and refuses all else,
// any of which would end the SDK's connection. It returns io.EOF when in has ended.
func passMessages(out io.Writer, in io.Reader, refuse refuser) error {
	lines := bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxCallBytes)
	for {
		line, tooLong, err := lines.ReadLine()
		switch line = bytes.TrimSpace(line); {
		case tooLong:
			for tooLong {
				_, tooLong, _ = lines.ReadLine() // the next read fails too
			}
			err = refuse(jsonrpc.ID{}, jsonrpc.CodeInvalidRequest, fmt.Sprintf("a line must be under %d KiB", maxCallBytes>>10))
		case len(line) == 0:
		case !json.Valid(line):
			err = refuse(jsonrpc.ID{}, jsonrpc.CodeParseError, "the line is not JSON: send each message whole, on a line of its own")
		default:
			err = passLine(out, line, refuse)
		}
		if err != nil {
			return err
		}
	}
}

// passLine takes a batch apart, which MCP 2025-03-26 lets a client send. The SDK would
// never answer one that holds a notification, and would send all the answers as one line.
func passLine(out io.Writer, line []byte, refuse refuser) error {
	var messages []json.RawMessage
	if json.Unmarshal(line, &messages) != nil || len(messages) == 0 {
		messages = []json.RawMessage{line}
	}
	for _, message := range messages {
		_, err := jsonrpc.DecodeMessage(message)
		if err == nil {
			_, err = fmt.Fprintf(out, "%s\n", message)
		} else {
			err = refuse(idOf(message), jsonrpc.CodeInvalidRequest, `that is not a JSON-RPC message: send an object, with "jsonrpc": "2.0" and a "method"`)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// idOf returns the zero ID for a value that has no valid one.
func idOf(message []byte) jsonrpc.ID {
	var members map[string]any
	_ = json.Unmarshal(message, &members)
	id, _ := jsonrpc.MakeID(members["id"])
	return id
}
