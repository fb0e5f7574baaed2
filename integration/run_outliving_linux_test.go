package integration

import (
	"bytes"
	"os"
	"os/exec"
	"testing"

	"github.com/hoptrace/hoptrace/internal/lab/labtest"
)

func TestRunAndWhatOutlivesTheJob(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(saveFile(t, dir, "chromium", "#!/bin/sh\necho the browser started\n"), 0o700))
	for upstream, want := range map[string]string{
		"":                         "42\nthe browser started\nended\n",
		labtest.ClosedPort(t).Addr: "42\nhoptrace: the browser was not started, as it would have gone without --upstream: its run does not answer\nended\n",
	} {
		// The process in the background waits for the end of stdin, which comes after that of the run.
		cmd := exec.Command(binary, "run", "sh", "-c",
			`exec 3<&0; (read line <&3; node -p "6 * 7"; chromium --remote-debugging-port=0; echo ended) 2>&1 &`)
		cmd.Env = environment(append(jobEnv(t, nil), "HOPTRACE_UPSTREAM="+upstream, "PATH="+dir+":"+os.Getenv("PATH")))
		if printed := printedAfterTheRun(t, cmd); printed != want {
			t.Errorf("with the upstream %q, it printed %s", upstream, printed)
		}
	}
}

func printedAfterTheRun(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	stdin, release, err := os.Pipe()
	must(t, err)
	defer stdin.Close()
	stdout, err := os.Create(t.TempDir() + "/stdout")
	must(t, err)
	defer stdout.Close()
	cmd.Stdin, cmd.Stdout = stdin, stdout
	err = cmd.Run()
	must(t, release.Close())
	must(t, err)

	var printed []byte
	eventually(t, "the process has ended", func() bool {
		printed, _ = os.ReadFile(stdout.Name())
		return bytes.HasSuffix(printed, []byte("ended\n"))
	})
	return string(printed)
}
