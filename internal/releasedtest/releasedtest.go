// Package releasedtest holds the names that users rely on to lists that can only grow,
// and the files that a release saved to being read whole.
package releasedtest

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

// Update is the -update flag, for a test binary that imports this package.
var Update = flag.Bool("update", false, "rewrite the golden files, and add new names to the released ones")

// Hold compares what the product has now, a name to a line, with testdata/released/NAME.txt.
// A line that is gone fails the test, with or without -update, and users says whom that would break.
// A new line fails it until -update has added it.
func Hold(tb testing.TB, name, users string, now []string) {
	tb.Helper()
	path := "testdata/released/" + name + ".txt"
	content, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	released := strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' || r == '\r' })
	if gone := without(released, now); len(gone) > 0 {
		tb.Errorf("These were released, and have gone or changed, which breaks %s.\n"+
			"Bring them back, and add what is new beside them. -update never drops a line of %s.\n\t%s", users, path, strings.Join(gone, "\n\t"))
		return
	}
	switch added := without(now, released); {
	case len(added) == 0:
	case *Update:
		all := slices.Sorted(slices.Values(append(released, added...)))
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			tb.Errorf("add to the list: %v", err)
		}
	default:
		tb.Errorf("These are new. Once released they must work for good: if that is meant, run this test with -update to add them to %s.\n\t%s",
			path, strings.Join(added, "\n\t"))
	}
}

// without returns the lines of a that b lacks, sorted and without repeats.
func without(a, b []string) []string {
	b = slices.Sorted(slices.Values(b))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(a))), func(line string) bool {
		_, found := slices.BinarySearch(b, line)
		return found
	})
}
