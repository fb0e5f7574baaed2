package redact

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTextKeepsOrdinaryDiagnostics(t *testing.T) {
	r := newRedactor()
	checkUnchanged(t, func(s string) string { return r.Text(s).String() },
		"",
		"no exit in country",
		"Service Unavailable",
		"Proxy Authentication Required",
		"dial tcp 127.0.0.1:9: connect: connection refused",
		"dial tcp [::1]:9: i/o timeout",
		"read tcp 10.0.0.1:5->10.0.0.2:443: read: connection reset by peer",
		"x509: certificate signed by unknown authority",
		"tls: failed to verify certificate: x509: certificate has expired or is not yet valid",
		"lookup auth.example.com: no such host",
		"dial tcp token.example.com:443: i/o timeout",
		"proxy auth: connection refused",
		"Storage.getCookies: context deadline exceeded", "invalid username: contains spaces",
		"token expired", "token: expired", "password: incorrect",
		"Bearer token required", "Basic authentication is required", "Basic plan limit reached",
		`Basic realm="proxy"`,
		"net::ERR_TUNNEL_CONNECTION_FAILED",
		"no target 8F3A9C2D1B7E4F60A1B2C3D4E5F60718",
		"Are you a robot? Issue #12, 100% sure & done",
		"write to support, or see https://example.com/docs/errors.",
		"author: Ann, keyboard=qwerty",
		"Привет, 世界",
	)
}

func TestTextRemovesSecrets(t *testing.T) {
	r := newRedactor()
	checkRewrites(t, func(s string) string { return r.Text(s).String() }, []rewrite{
		{"bad login " + testUser + ":" + testPassword + ".", "bad login █."},
		{"got " + testJWT + ".", "got █."},
		{"sent Bearer abc.def-1 to it", "sent Bearer █ to it"},
		{"sent bearer hunter", "sent bearer █"},
		{"sent Basic Ym9iOnB3ZA== to it", "sent Basic █ to it"},
		{"password=hunter2 retry=3", "password=█ retry=3"},
		{"(api_key = hunter2), sorry", "(api_key = █), sorry"},
		{"a=1&accessToken=x,y&b=2", "a=1&accessToken=█&b=2"},
		{`{"client_secret": "a \" b", "n": 1}`, `{"client_secret": "█", "n": 1}`},
		{`said "{\"token\":\"a b\",\"n\":1}"`, `said "{\"token\":\"█\",\"n\":1}"`},
		{`token: {"a": "}", "b": 2} next`, `token: █ next`},
		{`bad token: password="a b"`, `bad token: █"`},
		{"password: 'never closed", "password: '█"},
		{"token: Bearer abc", "token: █ █"},
		{"user[password]=x", "user[password]=█"},
		{"password%3Dhunter2%20next", "password%3D█%20next"},
		{"Cookie: a=1; b=2\nServer: x", "Cookie: █ Server: x"},
		{"-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY----- x", "-----BEGIN RSA PRIVATE KEY-----█ x"},
	})
}

func TestTextRedactsURLsInIt(t *testing.T) {
	r := newRedactor()
	checkRewrites(t, func(s string) string { return r.Text(s).String() }, []rewrite{
		{`Get "http://bob:pw@h.test/a?token=2&q=1#f": EOF`, `Get "http://h.test/a?token=§&q=§": EOF`},
		{"see (https://h.test/?q=1).", "see (https://h.test/?q=§)."},
		{"parse http://bob:p/w#d@h.test:1/ failed", "parse http://h.test:1/ failed"},
		{"parse http://h.test:8000:bob:pw failed", "parse http://h.test:8000:█ failed"},
		{"parse h.test:8000:bob:pw failed", "parse h.test:8000:█ failed"},
		{"see http://bob:pw&#64;h.test/ now", "see http://§ now"},
		{`see https:\/\/bob:p%22w@h.test\/ now`, `see https:\/\/h.test\/ now`},
		{"via bob:pw@h.test:1 failed", "via █@h.test:1 failed"},
		{"GET /find?q=shoes failed", "GET /find?q=§ failed"},
		{"to https%3A%2F%2Fh.test%2F%3Fq%3Dshoes now", "to https%3A%2F%2Fh.test%2F%3Fq%3D§ now"},
		{"to https://h.test/?color=%23fff&size=2", "to https://h.test/?color=§&size=§"},
		{"to data:text/plain;base64,aGk= now", "to data:text/plain;base64,█ now"},
		// The titles of pages that have none.
		{"h.test/find?q=red shoes#top", "h.test/find?q=§"},
		{"127.0.0.1:8080/#secret", "127.0.0.1:8080/"},
		{"h.test/reset/" + testToken, "h.test/reset/§"},
	})
}

func TestTextIsOneBoundedPrintableLine(t *testing.T) {
	r := newRedactor()
	checkRewrites(t, func(s string) string { return r.Text(s).String() }, []rewrite{
		{"a\r\nb\x1b[2J\u009bc\u202ed\xff", "a  b [2J c\ufffdd\ufffd"},
		{strings.Repeat("é", maxText), strings.Repeat("é", maxText)},
		{strings.Repeat("é", maxText+1), strings.Repeat("é", maxText-1) + "…"},
		{"token=" + strings.Repeat("x", 1<<20) + " end", "token=§…"},
	})
}

func TestNameKeepsWhatLooksRandomOrSecret(t *testing.T) {
	r := newRedactor()
	name := func(s string) string { return r.Name(s).String() }
	checkUnchanged(t, name, "8F3A9C2D1B7E4F60A1B2C3D4E5F60718", "session_token", "text/html", "token=1")
	checkRewrites(t, name, []rewrite{{"c_" + testUser, "c_█"}, {"id:ann%40corp.example", "id:█"}})
	if n := utf8.RuneCountInString(name(strings.Repeat("n", 999))); n != maxName {
		t.Errorf("a long name has %d characters, want %d", n, maxName)
	}
}

func TestChallengeCanStillBeAnswered(t *testing.T) {
	r := newRedactor()
	const digest = `Digest realm="users@proxy.example", nonce="` + testToken + `"`
	checkRewrites(t, func(s string) string { return r.Challenge(s).String() }, []rewrite{{digest, digest}, {"Basic realm=" + testUser, "Basic realm=█"}})
}

func TestError(t *testing.T) {
	r := newRedactor()
	if got := r.Error(errors.New("no " + testUser)).String(); got != "no "+mask {
		t.Errorf("Error = %q", got)
	}
	if got := r.Error(nil); !got.IsZero() {
		t.Errorf("Error(nil) = %q", got)
	}
}

func TestDigestIsKeyedAndStable(t *testing.T) {
	a := New([]byte("a"))
	// HMAC-SHA256 of "1" under "a", by openssl: a configured key gives the same digest in every release.
	if got := a.Digest("1").String(); got != "redacted-24ce92ab6d" {
		t.Errorf("Digest = %q", got)
	}
	if a.Digest("1") == a.Digest("2") || a.Digest("1") == New([]byte("b")).Digest("1") {
		t.Error("a digest ignores its value or its key")
	}
	if New(nil).Digest("1") != New([]byte{}).Digest("1") {
		t.Error("two Redactors without a key disagree")
	}
	if unkeyed := (&Redactor{}).Digest("1"); New(nil).Digest("1") == unkeyed {
		t.Error("a Redactor without a key has digests that anyone can compute")
	}
}

func TestValuesMarshalAsTheirRedactedText(t *testing.T) {
	r := newRedactor()
	got, err := json.Marshal([]any{Const("ours"), r.Target("H.test:1"), r.URL("http://h.test/#x"), Text{}, Headers{}})
	if want := `["ours","h.test:1","http://h.test/","",{}]`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestATextThatWasHarmlessIsJudgedAnewByItsKindAndItsRoute(t *testing.T) {
	const id, word = "123e4567e89b12d3a456426614174000", "gardenia-meadow"
	r := New([]byte("key"))
	header := func(name, value string) string { return r.Headers(http.Header{name: {value}}).Map()[name] }
	for range 2 {
		if got := header("cf-ray", id); got != id {
			t.Errorf("an ID became %q", got)
		}
		if got := header("server", id); got == id {
			t.Error("a token stayed, since it had passed as an ID")
		}
		if got := header("server", word); got != word {
			t.Errorf("a word became %q", got)
		}
	}
	if r.AddSecret(word); header("server", word) != mask {
		t.Error("a secret stayed, since it had passed before it was known")
	}
}
