package findings

import (
	"os"
	"regexp"
	"slices"
	"testing"
)

func TestTheManualListsTheKindsInRank(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	ranked := []string{"| `kind` | `hop` |"}
	for _, k := range kinds[nothing+1:] {
		ranked = append(ranked, "| `"+k.name+"` | `"+k.hop+"` |")
	}
	if listed := regexp.MustCompile("(?m)^\\| `\\w+` \\| `\\w+` \\|").FindAllString(string(manual), -1); !slices.Equal(listed, ranked) {
		t.Errorf("the manual lists %q, want %q", listed, ranked)
	}
}
