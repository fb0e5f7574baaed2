package releasedtest

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

// A listener takes a test's failures in its place.
type listener struct {
	testing.TB
	heard string
}

func (l *listener) Errorf(format string, args ...any) { l.heard += fmt.Sprintf(format, args...) }

func TestAListOnlyGrows(t *testing.T) {
	const path, before = "testdata/released/names.txt", "a\r\nc\r\n"
	t.Chdir(t.TempDir())
	if err := os.MkdirAll("testdata/released", 0o755); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		now         string
		update      bool
		says, after string
	}{
		{"c a a", false, "", before},
		{"a b c", false, "-update to add them to " + path + ".\n\tb", before},
		{"a b c b", true, "", "a\nb\nc\n"},
		{"a", false, "breaks scripts", before},
		{"a b", true, "never drops a line of " + path + ".\n\tc", before},
	} {
		if err := os.WriteFile(path, []byte(before), 0o644); err != nil {
			t.Fatal(err)
		}
		*Update = c.update
		l := &listener{TB: t}
		Hold(l, "names", "scripts", strings.Fields(c.now))
		after, _ := os.ReadFile(path)
		if (l.heard == "") != (c.says == "") || !strings.Contains(l.heard, c.says) || string(after) != c.after {
			t.Errorf("%q with update %t: the file is %q, and it said: %s", c.now, c.update, after, l.heard)
		}
	}
}

func TestWhatWasSavedMustBeKept(t *testing.T) {
	const saved = `{"list": [{"n": 1, "fact": null}]}`
	for read, says := range map[string]string{
		`{"list": [{"n": 1, "fact": null, "more": 2}]}`: "",
		`{"list": [{"n": 1}]}`:                          "file.list[0].fact was saved by a release, and is no longer read",
		`{"list": [{"n": "one", "fact": null}]}`:        "file.list[0].n was saved as 1, and is read as one",
		`{"list": []}`:                                  "file.list was saved with 1 items, and is read with 0",
	} {
		l := &listener{TB: t}
		if Kept(l, "file", []byte(saved), json.RawMessage(read)); l.heard != says {
			t.Errorf("of %s it said: %s", read, l.heard)
		}
	}
}
