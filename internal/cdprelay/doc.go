// Package cdprelay shares a Chromium's one debugging pipe, so that the browser needs no debugging port.
//
// A [Relay] gives each party a [Conn] that behaves as a connection of its own: the driver that
// asked for the pipe, any number of observers, and each WebSocket of a [Port], which stands in
// for the port that a driver asked for.
//
// The driver on the pipe has the browser's root session, and its messages pass as they are.
// Every other party has a session under one of the relay's own. Its commands get IDs from a
// range that no driver uses, since Chromium's answer to a command for a session that has just
// ended names no session.
//
// It promises that:
//   - Each party gets its own messages, in order, and a driver gets none of another's.
//   - An observer hears each request of a tab once: from the driver's own events if there are any, and without its body.
//   - Messages wait in the pipe for 8 ms at most, and only while many requests are open.
//   - No driver sees the targets that the relay and its observers stand on.
//   - A party that stops reading holds up no other, until its backlog is at its limit.
//     Then an observer or a WebSocket is cut off, and the driver on the pipe is waited for.
//   - With [Relay.OnFault], a panic in the work for another party costs the driver on the pipe no message.
package cdprelay
