package route

import (
	"path/filepath"
	"regexp"
	"strings"
)

var shellName = regexp.MustCompile(`headless.shell`)

// IsHeadlessShell reports whether the browser is Chromium's headless shell, which reads its flags
// in a way of its own, or is asked to act as that.
func (b Browser) IsHeadlessShell() bool {
	mode, _ := b.Flags.Get("headless")
	return mode == "old" || b.isNamedHeadlessShell()
}

// isNamedHeadlessShell goes by the name of the program, or of the one that a link or a script leads to.
func (b Browser) isNamedHeadlessShell() bool {
	linked, _ := filepath.EvalSymlinks(b.Path) // a browser that is missing does not start
	return shellName.MatchString(strings.ToLower(filepath.Base(b.Path)+" "+filepath.Base(linked))) || shellName.Match(codeOf(b.script()))
}
