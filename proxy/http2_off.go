//go:build go1.27 && !http2legacy

package proxy

// From Go 1.27, x/net wraps the HTTP/2 server of net/http. That hides a request's :scheme,
// so we could send on in the clear a request that was meant for https://.
const offersHTTP2 = false
