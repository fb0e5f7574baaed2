package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hoptrace/hoptrace/internal/paging"
	"github.com/hoptrace/hoptrace/sidecar/api"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Each folder is what a release stored, and never changes. A field may be added, and none renamed, retyped or removed.
func TestWhatAReleaseArchivedIsReadWhole(t *testing.T) {
	releases, err := os.ReadDir("testdata")
	must(t, err)
	for _, release := range releases {
		data, err := os.ReadFile(filepath.Join("testdata", release.Name(), "entry.json"))
		must(t, err)
		e, err := parseEntry(indexSubject+"old.job.0hb0000000a", data)
		must(t, err)
		var stored any
		must(t, json.Unmarshal(data, &stored))
		expectAllOf(t, release.Name()+" entry", stored, asJSON(t, e))

		packed, err := os.ReadFile(filepath.Join("testdata", release.Name(), "record.json.gz"))
		must(t, err)
		var record paging.Frozen
		must(t, errors.Join(unpack(packed, maxPlainBytes, &stored), unpack(packed, maxPlainBytes, &record)))
		expectAllOf(t, release.Name()+" record", stored, asJSON(t, record))
	}
}

func asJSON(t *testing.T, v any) (tree any) {
	t.Helper()
	data, err := json.Marshal(v)
	must(t, errors.Join(err, json.Unmarshal(data, &tree)))
	return tree
}

// expectAllOf lets an object of read have more fields than were stored.
func expectAllOf(t *testing.T, path string, stored, read any) {
	t.Helper()
	switch stored := stored.(type) {
	case map[string]any:
		fields, _ := read.(map[string]any)
		for name, value := range stored {
			expectAllOf(t, path+"."+name, value, fields[name])
		}
	case []any:
		items, _ := read.([]any)
		if len(items) != len(stored) {
			t.Errorf("%s has %d items, and was stored with %d", path, len(items), len(stored))
			return
		}
		for i, value := range stored {
			expectAllOf(t, fmt.Sprintf("%s[%d]", path, i), value, items[i])
		}
	default:
		if read != stored {
			t.Errorf("%s is %v, and was stored as %v", path, read, stored)
		}
	}
}

func TestAnEntryIsReadOrLaterOrDamaged(t *testing.T) {
	const (
		sound   = `{"version":1,"parts":1,"a_later_field":{},"session":{"id":"s","a_later_field":7}`
		oddTime = `"2026-01-05T09:30:00-24:00"`
	)
	for _, c := range []struct{ subject, data, want string }{
		{"n.s.x", sound + `}`, "read"},
		{"n.s.x", `{"version":2,"session":"in another form"}`, "later"},
		{"n.s.x.more", `{"version":2,"more":"` + strings.Repeat("x", maxEntryBytes) + `"}`, "later"},
		{"n.s.x.more", sound + `}`, "damaged"},
		{"n:m.s.x", sound + `}`, "damaged"},
		{"n.s.x", `{"parts":1}`, "damaged"},
		{"n.s.x", sound, "damaged"},
		{"n.s.x", sound + `,"slot":2}`, "damaged"},
		{"n.s.x", sound + `,"parts":1000000}`, "damaged"},
		{"n.s.x", sound + `,"archived_at":` + oddTime + `}`, "damaged"},
		{"n.s.x", sound + `,"session":{"closed_at":` + oddTime + `}}`, "damaged"},
		{"n.s.x", sound + `,"findings":[{"last_seen":` + oddTime + `}]}`, "damaged"},
	} {
		_, err := parseEntry(indexSubject+c.subject, []byte(c.data))
		if !map[string]bool{"read": err == nil, "later": hasID(err, api.UnsupportedVersion), "damaged": errors.Is(err, errDamaged)}[c.want] {
			t.Errorf("%s %.120s: got %v, want it %s", c.subject, c.data, err, c.want)
		}
	}
}

func TestNothingIsPackedThatCouldNotBeUnpacked(t *testing.T) {
	if _, err := pack(make([]int, 300_000)); !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
}
