package unpack_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"allot/internal/testkit"
)

// host is one project's folder, with its cache, on which tasks run.
type host struct {
	t       *testing.T
	backend testkit.Backend
	first   *testkit.Slot
	project string
}

// newHost makes a project whose archive env holds these files.
func newHost(t *testing.T, backend testkit.Backend, files map[string]string) *host {
	t.Parallel()
	first := testkit.NewSlot(t, backend)
	first.Init.NoPriorityChange = true // or a busy host makes each task slow
	h := &host{t, backend, first, first.ProjectDir}
	h.write("env_1", tarOf(t, files))
	return h
}

// write makes a file in the project's folder.
func (h *host) write(name, text string) { h.first.Write(filepath.Join(h.project, name), text) }

// task prepares a task in a slot of its own. keys are added to the [[unpack]] of env.
func (h *host) task(keys string, scripts ...string) *testkit.Slot {
	s := testkit.NewSlot(h.t, h.backend)
	s.Init, s.ProjectDir = h.first.Init, h.project
	h.fill(s, cachedJobWith(keys, scripts...))
	return s
}

func cachedJobWith(keys string, scripts ...string) string {
	job := "[[unpack]]\narchive = 'env.tar'\ninto = 'env'\ncache = true\n" + keys + "\n"
	for _, script := range scripts {
		job += fmt.Sprintf("[[step]]\ncommand = ['sh', '-ec', '''%s''']\n", script)
	}
	return job
}

// fill empties a slot, as the client does, and prepares the next task there.
func (h *host) fill(s *testkit.Slot, job string) {
	testkit.Check(h.t, os.RemoveAll(s.Dir))
	s.Write("job.toml", job)
	h.link(s, "env.tar", "env_1")
}

// link gives a file in the project's folder a logical name in a slot, which may lie anywhere.
func (h *host) link(s *testkit.Slot, logical, physical string) {
	s.Write(logical, "<soft_link>"+filepath.Join(h.project, physical)+"</soft_link>\n")
}

func (h *host) run(s *testkit.Slot) *testkit.Slot {
	h.t.Helper()
	wantSuccess(h.t, s, s.Start())
	return s
}

// builds is how often a set-up command has run countBuild.
func (h *host) builds() int { return len(h.first.Read(filepath.Join(h.project, "builds"))) }

const countBuild = "printf x >> ${project_dir}/builds"

// setup returns the key for a set-up script, which also counts its runs.
func setup(script string) string {
	return fmt.Sprintf("setup = ['sh', '-ec', '''%s; %s''']", countBuild, script)
}

func (h *host) wantBuilds(want int) {
	h.t.Helper()
	if got := h.builds(); got != want {
		h.t.Errorf("the set-up command has run %d times, want %d", got, want)
	}
}

func (h *host) wantFile(s *testkit.Slot, name, want string) {
	h.t.Helper()
	if got := s.Read(name); got != want {
		h.t.Errorf("%s holds %.300q, want %.300q", name, got, want)
	}
}

func (h *host) wantLog(s *testkit.Slot, words string) {
	h.t.Helper()
	if count := strings.Count(s.Stderr(), words); count != 1 {
		h.t.Errorf("the log says %q %d times, want once", words, count)
	}
}

// hold is a script that waits in its step until the test writes the file go.
const hold = "echo > holding; until test -e go; do sleep 0.02; done"

var packedAt = time.Unix(1_700_000_000, 0)

func tarOf(t *testing.T, files map[string]string) string {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		testkit.Check(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(files[name])), ModTime: packedAt}))
		_, err := archive.Write([]byte(files[name]))
		testkit.Check(t, err)
	}
	testkit.Check(t, archive.Close())
	return data.String()
}
