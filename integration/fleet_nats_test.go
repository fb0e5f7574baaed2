//go:build unix

package integration

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/hoptrace/hoptrace/internal/lab/labtest"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

func TestFleetSettingsNameTheirFault(t *testing.T) {
	t.Parallel()
	const secret = "lynx7Harbor"
	closed := "nats://" + labtest.ClosedPort(t).Addr
	at := "@" + strings.TrimPrefix(closed, "nats://")
	file := saveFile(t, t.TempDir(), "file", secret)
	user, err := nkeys.CreateUser()
	must(t, err)
	seed, err := user.Seed()
	must(t, err)
	for want, args := range map[string][]string{
		"no JWT before its seed":        {"--nats", closed, "--nats-creds", saveFile(t, t.TempDir(), "user.nk", string(seed)+"\n")},
		"%2F":                           {"--nats", "nats://user:" + secret + "/x" + at},
		"begin it with nats://":         {"--nats", "http://" + secret + at},
		"with no dot":                   {"--nats", closed, "--node", secret + ".internal"},
		"add --nats":                    {"--archive"},
		"add --archive":                 {"--nats", closed, "--archive-bodies"},
		"such as 500MB":                 {"--archive-max-size", "500"},
		"such as 12h or 7d":             {"--archive-max-age", "7"},
		"give both":                     {"--nats", closed, "--nats-cert", file},
		"no PEM certificate":            {"--nats", closed, "--nats-ca", file},
		"the file holds no user's seed": {"--nats", closed, "--nats-creds", file},
	} {
		r := runHoptrace(t, nil, append(append([]string{"run"}, args...), "true")...)
		assertHas(t, "the refusal", r.String(), "exit status 2", want)
		assertLacks(t, "the refusal", r.Stderr, secret, string(seed))
	}
}

func TestARefusedLoginIsLoggedWithoutItsSecret(t *testing.T) {
	t.Parallel()
	const secret = "lynx7Harbor"
	f := newFleet(t)
	f.NATS.Start("authorization { token: other }")
	s := f.Start(t, "a", "--nats", "nats://"+secret+"@"+f.NATS.Addr)
	s.Await("Authorization Violation", 1)
	assertLacks(t, "its output", s.Output(t, "session", "list")+s.Stop().String(), secret)
}

// The worker has the subjects of the first two rows of the docs' table, for its own name alone.
func TestAWorkerNeedsOnlyTheDocumentedSubjects(t *testing.T) {
	t.Parallel()
	var publish, subscribe []string
	subjectsIn := func(cell string) (subjects []string) {
		for _, match := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(cell, -1) {
			subjects = append(subjects, strings.ReplaceAll(match[1], "NODE", "w"))
		}
		return subjects
	}
	for _, row := range regexp.MustCompile(`(?m)^\| (?:Join and answer|Archive) \|(.*)\|(.*)\|$`).FindAllStringSubmatch(projectFile(t, "docs/fleet.md"), -1) {
		publish, subscribe = append(publish, subjectsIn(row[1])...), append(subscribe, subjectsIn(row[2])...)
	}
	if len(publish) == 0 {
		t.Fatal("the docs have no table of subjects")
	}
	f := newFleet(t)
	list := func(subjects []string) string { return `["` + strings.Join(subjects, `", "`) + `"]` }
	f.NATS.Start(withJetStream + fmt.Sprintf(`authorization { timeout: 60, users: [{user: desk, password: heron},
		{user: worker, password: otter, permissions: {publish: %s, subscribe: %s}}] }`, list(publish), list(subscribe)))
	w := f.Join(t, "w", "--archive", "--archive-max-age", "1h", "--nats", "nats://worker:otter@"+f.NATS.Addr)
	desk := f.Join(t, "desk", "--nats", "nats://desk:heron@"+f.NATS.Addr)
	refuse(t, w.ProxyURL, 1)
	desk.awaitList(t, "default w:default")
	assertLacks(t, "the worker's log", w.Stop().Stderr, "Violation")
	desk.awaitList(t, "default w:default*")
}

// signedJWT returns NATS's token for a subject's key.
func signedJWT(t *testing.T, issuer, subject nkeys.KeyPair, claims object) string {
	t.Helper()
	encode := base64.RawURLEncoding.EncodeToString
	claims["version"] = 2
	text := encode([]byte(`{"typ":"JWT","alg":"ed25519-nkey"}`)) + "." +
		encode([]byte(asJSON(t, object{"iss": publicKey(t, issuer), "sub": publicKey(t, subject), "nats": claims})))
	signature, err := issuer.Sign([]byte(text))
	must(t, err)
	return text + "." + encode(signature)
}

func publicKey(t *testing.T, pair nkeys.KeyPair) string {
	t.Helper()
	key, err := pair.PublicKey()
	must(t, err)
	return key
}

func TestAFleetWithCredentialsAndTLSAndNoJetStream(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	var keys [3]nkeys.KeyPair
	for i, kind := range []nkeys.PrefixByte{nkeys.PrefixByteOperator, nkeys.PrefixByteAccount, nkeys.PrefixByteUser} {
		var err error
		keys[i], err = nkeys.CreatePair(kind)
		must(t, err)
	}
	operator, account, user := keys[0], keys[1], keys[2]
	seed, err := user.Seed()
	must(t, err)
	creds := saveFile(t, t.TempDir(), "node.creds", fmt.Sprintf(
		"-----BEGIN NATS USER JWT-----\n%s\n------END NATS USER JWT------\n\n-----BEGIN USER NKEY SEED-----\n%s\n------END USER NKEY SEED------\n",
		signedJWT(t, account, user, object{"type": "user", "subs": -1, "data": -1, "payload": -1}), seed))
	ca := labtest.CAFile(t, f.Lab)
	cert, key := labtest.KeyPairFiles(t, f.Lab)
	f.NATS.Start(fmt.Sprintf("operator: %q\nresolver: MEMORY\nresolver_preload { %s: %q }\nauthorization { timeout: 60 }\n"+
		"tls { cert_file: %q, key_file: %q, ca_file: %q, verify: true, timeout: 60 }",
		signedJWT(t, operator, operator, object{"type": "operator"}), publicKey(t, account),
		signedJWT(t, operator, account, object{"type": "account", "limits": object{"subs": -1, "conn": -1, "data": -1, "payload": -1}}), cert, key, ca))

	flags := []string{"--nats-creds", creds, "--nats-ca", ca, "--nats-cert", cert, "--nats-key", key}
	f.Start(t, "distrustful", flags[:2]...).Await("certificate", 1)
	a := f.Join(t, "a", append(flags, "--archive")...)
	a.Await("this NATS has no JetStream", 1)
	desk := f.Join(t, "desk", flags...)
	refuse(t, a.ProxyURL, 1)
	assertHas(t, "the explanation", desk.Output(t, "explain", "a:default"), "provider_refused")
	assertHas(t, "the gaps", strings.Join(desk.awaitList(t, "a:default default").Gaps, " "), "no record of the fleet's members")

	f.Join(t, "killed", flags...).kill() // desk has never asked it anything
	f.Join(t, "left", flags...).Stop()
	a.kill()
	desk.awaitList(t, "default !a=not_connected !killed=not_connected")
	expectErrorID(t, "a dead node", errorOf(desk.API.Explain(t.Context(), "a:default")), api.NodeUnavailable)
}

func deflated(t *testing.T, text string) []byte {
	t.Helper()
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	must(t, w.Close())
	return packed.Bytes()
}

func inflated(t *testing.T, packed []byte) string {
	t.Helper()
	r, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	text, err := io.ReadAll(r)
	must(t, err)
	return string(text)
}

func TestWhatComesFromNATSIsNotTrusted(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.NATS.Start(withJetStream)
	a := f.Join(t, "a")
	nc, js := connectNATS(t, f.NATS.URL())

	t.Run("questions", func(t *testing.T) {
		for _, c := range []struct{ read, question, want string }{
			{"explain", `{"version":1,"session":"default","input":{}}`, `"findings":[]`},
			{"debug-bundle", `{"version":1,"session":"default","input":{"include_html":true}}`, api.LocalOnly},
			{"debug-bundle", `{"version":1,"session":"default","input":{"include_screenshot":true}}`, api.LocalOnly},
			{"network-capture", `{"version":1,"session":"default","input":{"enabled":true}}`, api.LocalOnly},
			{"explain", `{"version":1,"session":"b:default","input":{}}`, api.SessionNotFound},
			{"trace", `{"version":1,"session":"default","input":{"limit":-1}}`, `"events":[`},
			{"trace", `{"version":1,"session":"default","input":7}`, api.InvalidRequest},
			{"explain", `{"version":2}`, api.UnsupportedVersion},
			{"explain", `not JSON`, api.InvalidRequest},
			{"explain", strings.Repeat(" ", 100<<10), api.RequestTooLarge},
		} {
			reply, err := nc.Request("hoptrace.read.a."+c.read, []byte(c.question), labtest.Patience)
			must(t, err)
			assertHas(t, "the answer to "+c.read, inflated(t, reply.Data), c.want)
		}
		elsewhere, err := nc.SubscribeSync("elsewhere")
		must(t, err)
		must(t, nc.PublishRequest("hoptrace.read.a.hello", "elsewhere", nil))
		_, err = nc.Request("hoptrace.read.a.hello", nil, labtest.Patience) // answered in order
		must(t, err)
		if n, _, _ := elsewhere.Pending(); n > 0 {
			t.Error("the node replied outside hoptrace.inbox")
		}
	})

	t.Run("answers", func(t *testing.T) {
		var next atomic.Pointer[nats.Msg]
		_, err := nc.Subscribe("hoptrace.read.odd.*", func(m *nats.Msg) { _ = m.RespondMsg(new(*next.Load())) })
		must(t, err)
		_, err = js.Publish(t.Context(), "hoptrace.member.odd", []byte(`{}`))
		must(t, err)
		answer := func(version, part string, data []byte) {
			next.Store(&nats.Msg{Data: data, Header: nats.Header{"Hoptrace-Version": {version}, "Hoptrace-Part": {part}, "Hoptrace-Parts": {"1"}}})
		}
		trace := func() error { return errorOf(a.API.Trace(t.Context(), "odd:s", api.TraceQuery{})) }
		sound := deflated(t, `{"data":{"events":[{"id":"event_1"}],"a_later_field":1}}`)
		answer("1", "0", sound)
		must(t, trace())
		answer("2", "0", sound)
		expectErrorID(t, "a later version", trace(), api.UnsupportedVersion)
		answer("1", "1", sound)
		expectErrorID(t, "a missing part", trace(), api.NodeUnavailable)
		for what, data := range map[string][]byte{
			"not gzip":          []byte("{}"),
			"nothing":           deflated(t, `{}`),
			"an ID of 2 lines":  deflated(t, `{"data":{"events":[{"id":"event_1\nevent: end"}]}}`),
			"too many records":  deflated(t, `{"data":{"other":[`+strings.Repeat("{},", 300_000)+`{}]}}`),
			"an error not ours": deflated(t, `{"error":{"id":"UNAUTHORIZED"}}`),
		} {
			answer("1", "0", data)
			expectErrorID(t, what, trace(), api.NodeUnavailable)
		}
		for _, text := range []string{
			`{"data":{"sessions":[{"session":{"id":"a:default"}}]}}`,
			`{"data":{"sessions":[{"session":{"id":"s","created_at":"2026-01-05T09:30:00-24:00"}}]}}`,
			`{"data":{"sessions":[{"session":{"id":"s"}}],"keys":{"s":{"failed_at":{"site":["2026-01-05T09:30:00-24:00"]}}}}}`,
			`{"data":{}}` + strings.Repeat(" ", 16<<20),
		} {
			answer("1", "0", deflated(t, text))
			a.awaitList(t, "default !odd=bad_reply")
		}
	})
}

func TestANodeOfTheFirstReleaseGivesItsOperations(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.NATS.Start(withJetStream)
	a := f.Join(t, "a")
	nc, _ := connectNATS(t, f.NATS.URL())
	bundle, refusal := deflated(t, `{"data":`+projectFile(t, releasedBundle)+`}`), deflated(t, `{"error":{"id":"LOCAL_ONLY"}}`)
	_, err := nc.Subscribe("hoptrace.read.old.*", func(m *nats.Msg) {
		reply := &nats.Msg{Data: refusal, Header: nats.Header{"Hoptrace-Version": {"1"}, "Hoptrace-Part": {"0"}, "Hoptrace-Parts": {"1"}}}
		if m.Subject == "hoptrace.read.old.debug-bundle" {
			reply.Data = bundle
		}
		_ = m.RespondMsg(reply)
	})
	must(t, err)
	must(t, nc.Flush())
	assertHas(t, "the operations", a.Output(t, "session", "operations", "old:checkout"), "open_login_page", "SELECTOR_NOT_FOUND")
}

var archiveFixture = flag.String("save-archive", "", "save the entry and the record of the fleet's test in this folder, as a release's fixture")

// saveArchive saves the session that was archived last.
func saveArchive(t *testing.T, url, dir string) {
	t.Helper()
	_, js := connectNATS(t, url)
	last := func(stream, subject string) *jetstream.RawStreamMsg {
		s, err := js.Stream(t.Context(), stream)
		must(t, err)
		m, err := s.GetLastMsgForSubject(t.Context(), subject)
		must(t, err)
		return m
	}
	entry := last("HOPTRACE_INDEX", "hoptrace.index.a.job.*")
	var place struct{ Slot int }
	must(t, json.Unmarshal(entry.Data, &place))
	record := last("HOPTRACE_ARCHIVE", fmt.Sprintf("%s.%d.0", strings.Replace(entry.Subject, "index", "archive", 1), place.Slot))
	must(t, os.MkdirAll(dir, 0o750))
	saveFile(t, dir, "entry.json", string(entry.Data)+"\n")
	saveFile(t, dir, "record.json.gz", string(record.Data))
}

func TestAnArchiveOfTheFirstVersionOpens(t *testing.T) {
	t.Parallel()
	const firstVersion = "sidecar/internal/fleet/testdata/v1/"
	f := newFleet(t)
	f.NATS.Start(withJetStream)
	a := f.Join(t, "a", "--archive")
	a.failSession(t, "own", 1)
	a.awaitSeries(t, written, 1)
	_, js := connectNATS(t, f.NATS.URL())
	store := func(session, entry string, record []byte) {
		t.Helper()
		stored, err := js.Publish(t.Context(), "hoptrace.archive.old."+session+".0hb0000000a.0.0", record)
		must(t, err)
		var fields map[string]json.RawMessage
		must(t, json.Unmarshal([]byte(entry), &fields))
		fields["sequence"] = json.RawMessage(fmt.Sprint(stored.Sequence))
		_, err = js.Publish(t.Context(), "hoptrace.index.old."+session+".0hb0000000a", []byte(asJSON(t, fields)))
		must(t, err)
	}
	entry, record := projectFile(t, firstVersion+"entry.json"), []byte(projectFile(t, firstVersion+"record.json.gz"))
	store("job", entry, record)
	store("later", `{"version":2,"session":"in another form"}`, record)
	store("grown", entry, deflated(t, strings.ReplaceAll(inflated(t, record), `{"id":`, `{"a_later_field":[1],"id":`)))
	store("cut", entry, record[:len(record)/2])

	assertHas(t, "the explanation", a.Output(t, "explain", "old:job.0hb0000000a"), "Archived as of", "application_rejection", "provider_refused")
	assertHas(t, "a record with more fields", a.Output(t, "explain", "old:grown"), "application_rejection", "provider_refused")
	assertHas(t, "the requests", a.Output(t, "session", "network-requests", "old:job", "--resource-type", "xhr"), "/api/verify")
	a.awaitOutput(t, "findings --node old --since 2020-01-01", "application_rejection", "later format are left out (1)")
	assertHas(t, "a later version", a.Run(t, "explain", "old:later").Stderr, "format version 2", "newer hoptrace")
	assertHas(t, "a cut record", a.Run(t, "explain", "old:cut").Stderr, "damaged")
}
