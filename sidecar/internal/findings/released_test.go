package findings

import (
	"testing"

	"github.com/hoptrace/hoptrace/internal/releasedtest"
)

func TestReleasedKinds(t *testing.T) {
	var lines []string
	for _, k := range kinds[nothing+1:] {
		lines = append(lines, k.name+" at "+k.hop)
		if k.unknown != "" {
			lines = append(lines, k.name+" leaves unknown "+k.unknown)
		}
	}
	releasedtest.Hold(t, "findings", "the scripts and alerts that look for a kind", lines)
}
