package route

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"time"
)

const (
	// maxFileBytes is how much of a script or a settings file is read.
	maxFileBytes = 8 << 20
	askTimeout   = 2 * time.Second
	// socksifiers send a program's connections through a proxy by way of LD_PRELOAD, which hoptrace's own would miss.
	socksifiers = `proxychains|torsocks|tsocks|dsocks|socksify`
)

var (
	proxyInScript = regexp.MustCompile(`--proxy-(server|pac-url|auto-detect)|--host-resolver-rules|\b(all|auto|https?)_proxy=|socks_server=|` + socksifiers)
	socksifier    = regexp.MustCompile(socksifiers)
	proxyPolicy   = regexp.MustCompile(`"Proxy\w+"`)
)

var policyFiles = []string{"/etc/*/policies/*/*", "/etc/opt/*/policies/*/*", "/var/snap/chromium/current/policies/*/*"}

// hiddenSetting names a place, other than the command line and the variables, that
// gives the browser a proxy. A --proxy-server of ours could silently beat each of them.
func (b Browser) hiddenSetting() string {
	switch {
	case b.launcherNamesProxy():
		return "the script that starts it"
	case b.policyNamesProxy():
		return "a policy"
	case b.profileNamesProxy():
		return "its profile"
	}
	return ""
}

// script returns the text of the program, if it is a script.
func (b Browser) script() []byte {
	if string(b.read(b.Path, 2)) != "#!" {
		return nil
	}
	return b.read(b.Path, maxFileBytes)
}

func (b Browser) launcherNamesProxy() bool {
	script := b.script()
	if script == nil {
		return false
	}
	texts := [][]byte{script, []byte(b.variable("CHROMIUM_FLAGS")), []byte(b.variable("CHROMIUM_USER_FLAGS"))}
	if bytes.Contains(script, []byte("/etc/chromium")) {
		included, _ := filepath.Glob("/etc/chromium*/*") // fails only for a bad pattern
		for _, file := range included {
			texts = append(texts, b.read(file, maxFileBytes))
		}
	}
	return slices.ContainsFunc(texts, func(text []byte) bool { return proxyInScript.Match(codeOf(text)) })
}

// codeOf returns a script in lower case, and without what follows a "#" on each line.
func codeOf(script []byte) (code []byte) {
	for line := range bytes.Lines(script) {
		before, _, _ := bytes.Cut(line, []byte("#"))
		code = append(append(code, before...), '\n')
	}
	return bytes.ToLower(code)
}

// MayBeOverruled reports whether a policy or an extension might beat --proxy-server.
// A context's proxy beats those in turn, so none may then be given to a context that names none.
func (b Browser) MayBeOverruled() bool {
	return runtime.GOOS != "linux" || !b.Flags.Has("disable-extensions") || b.hasProxyExtension() || b.policyNamesProxy()
}

// policyNamesProxy reads the policies of Linux.
func (b Browser) policyNamesProxy() bool {
	return slices.ContainsFunc(policyFiles, func(pattern string) bool {
		files, _ := filepath.Glob(pattern) // fails only for a bad pattern
		return slices.ContainsFunc(files, func(file string) bool { return proxyPolicy.Match(b.read(file, maxFileBytes)) })
	})
}

func (b Browser) profileNamesProxy() bool {
	dir, ok := b.Flags.Get("user-data-dir")
	profile, _ := b.Flags.Get("profile-directory")
	var preferences struct{ Proxy struct{ Mode string } }
	return ok && json.Unmarshal(b.read(filepath.Join(dir, cmp.Or(profile, "Default"), "Preferences"), maxFileBytes), &preferences) == nil &&
		preferences.Proxy.Mode != "" && preferences.Proxy.Mode != "system"
}

// hasProxyExtension looks for the permission as text, since a manifest may have comments.
func (b Browser) hasProxyExtension() bool {
	loaded, _ := b.Flags.Get("load-extension")
	excepted, _ := b.Flags.Get("disable-extensions-except")
	return slices.ContainsFunc(list(loaded+","+excepted, ","), func(dir string) bool {
		return bytes.Contains(b.read(filepath.Join(dir, "manifest.json"), maxFileBytes), []byte(`"proxy"`))
	})
}

// read returns the start of a file. One that cannot be read sets nothing for the browser either.
func (b Browser) read(path string, limit int64) []byte {
	if !filepath.IsAbs(path) {
		path = filepath.Join(b.Dir, path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, limit))
	return content
}

// ask returns what a program prints, or nothing where it is not installed.
func (b Browser) ask(program string, args ...string) []byte {
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.WaitDelay = b.Env, askTimeout/10 // a child of its own may keep the output open
	answer, _ := cmd.Output()
	return answer
}
