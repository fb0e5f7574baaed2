//go:build !go1.27 || http2legacy

package proxy

// offersHTTP2 holds where x/net has an HTTP/2 server of its own.
const offersHTTP2 = true
