package redact

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"sync"

	"github.com/hoptrace/hoptrace/base/fault"
)

const (
	mask         = "[REDACTED]"
	digestPrefix = "redacted-"
	digestBytes  = 5

	reasonExhausted = "credential_inventory_exhausted"
	withheldText    = "[WITHHELD: " + reasonExhausted + "]"
	reasonFault     = "redaction_failed"
	faultText       = "[WITHHELD: " + reasonFault + "]"
)

var processKey = sync.OnceValue(func() []byte { return []byte(rand.Text()) })

// A Redactor turns outside text into values that are safe to keep. It holds
// the credentials of one route, and is safe for concurrent use.
type Redactor struct {
	// OnFault, if it is set before any use, is told of a panic in a method, which then withholds its result.
	OnFault fault.Handler
	// OnExhausted, if it is set before any use, is told each time that there is no room for
	// a credential, and whether the withholding began with that.
	OnExhausted func(began bool)

	key       []byte
	macs      sync.Pool // of HMACs under that key
	inventory inventory
}

// New returns a Redactor whose digests are keyed with key. All Redactors made
// with an empty key share one that is random for each process.
func New(key []byte) *Redactor {
	if len(key) == 0 {
		key = processKey()
	}
	return &Redactor{key: slices.Clone(key)}
}

// AddLogin makes a secret of the user name, the password, the pair, and the
// account or key that stands among a provider's options in either.
// It is never forgotten. Repeating a login is cheap and changes nothing.
func (r *Redactor) AddLogin(user, password string) {
	r.change(func(v *inventory) bool { return v.configure(credential{login: login{user, password}}) })
}

// AddSecret makes a secret of s, such as a bearer token.
func (r *Redactor) AddSecret(s string) {
	r.change(func(v *inventory) bool { return v.configure(credential{token: s}) })
}

// change runs f under the inventory's lock. f reports whether all that it had to add
// fitted. If it panics, the inventory can no longer be trusted to hold every secret.
func (r *Redactor) change(f func(*inventory) (fitted bool)) {
	v := &r.inventory
	var finished, fitted, wasWithholding bool
	defer func() {
		if !fitted && r.OnExhausted != nil {
			r.OnExhausted(!wasWithholding)
		}
	}()
	defer fault.Contain(r.OnFault)
	v.mu.Lock()
	defer func() {
		if !finished {
			v.exhausted.Store(true)
		}
		v.mu.Unlock()
	}()
	wasWithholding = r.Withholding()
	fitted = f(v)
	finished = true
}

// Withholding reports whether a secret that could be echoed did not fit in the inventory.
// Free text, header values and bodies are then withheld, as they could hold it.
func (r *Redactor) Withholding() bool {
	return r.inventory.exhausted.Load() || r.inventory.overflowing.Load()
}

// Digest returns a short stand-in for raw, such as "redacted-1a2b3c4d5e". Equal
// values have equal digests under one key, and without the key a value cannot
// be found by trying candidates.
func (r *Redactor) Digest(raw string) (safe Text) {
	defer fault.Contain(r.OnFault)
	safe = Text{faultText}
	return Text{r.digest(raw)}
}

// KeyID returns a short fingerprint of the key, such as "key-1a2b3c4d", which is safe to
// publish. Digests can be compared only if their Redactors have the same one.
func (r *Redactor) KeyID() string { return "key-" + r.mac("\x00key", 4) }

func (r *Redactor) digest(raw string) string { return digestPrefix + r.mac(raw, digestBytes) }

// mac returns the first bytes of raw's HMAC, in hex.
func (r *Redactor) mac(raw string, size int) string {
	mac, ok := r.macs.Get().(hash.Hash)
	if !ok {
		mac = hmac.New(sha256.New, r.key)
	}
	defer r.macs.Put(mac)
	defer mac.Reset()
	mac.Write([]byte(raw))
	return hex.EncodeToString(mac.Sum(nil)[:size])
}
