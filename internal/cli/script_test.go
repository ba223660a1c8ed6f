package cli

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"allot/internal/testkit"
	"allot/internal/testkit/images"
)

// The scripts run the real binary, since it starts copies of itself.
func TestScripts(t *testing.T) {
	programs := map[string]string{"allot": testkit.Allot(t), "fakeapp": testkit.FakeApp(t)}
	bin := t.TempDir()
	for name, path := range programs {
		testkit.Check(t, os.Symlink(path, filepath.Join(bin, name)))
	}
	root, _ := filepath.Abs("../..")
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(filepath.ListSeparator)+env.Getenv("PATH"))
			env.Setenv("ROOT", root)
			env.Setenv("XDG_CACHE_HOME", filepath.Join(env.WorkDir, ".cache"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status, "image": writeImage},
	})
}

// status N PROGRAM ARGS... runs a program, and checks its exit status.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if exit, ok := ts.Exec(args[1], args[2:]...).(interface{ ExitCode() int }); ok {
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// image FILE ARCH [WORDS...] writes an image with 5 MB of files in a small archive. The first word is its
// entry point, and the others are the default arguments. The ARCH "own" is this computer's. Its stop signal is SIGINT.
func writeImage(ts *testscript.TestScript, _ bool, args []string) {
	im := images.Image{Layers: []images.Entries{{images.File("data", strings.Repeat("x", 5_000_000))}}, Compression: "gzip"}
	im.Config.StopSignal = "SIGINT"
	if args[1] != "own" {
		im.Arch = args[1]
	}
	if words := args[2:]; len(words) > 0 {
		im.Config.Entrypoint, im.Config.Cmd = words[:1], words[1:]
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), im.OCI().Tar(), 0o644))
}
