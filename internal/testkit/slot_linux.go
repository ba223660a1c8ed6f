package testkit

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Nobody is the unprivileged user, and group, that tasks run as when the tests run as root.
const Nobody = 65534

// Slot is a client's data directory with one project and one slot. Set its fields, write the
// job, and call Start, again for each restart. When the test ends, all that still runs there is
// killed, and stderr.txt is logged if the test failed.
type Slot struct {
	Dir, ProjectDir string
	Init            InitData
	Ledger          *Ledger

	Program string   // empty: the allot binary
	Args    []string // at first, the flag that names the back end
	Env     []string // added to the test's own
	Prelude string   // fakeapp verbs, such as "nice 10", run just before the program in its process

	// Poll is how often the client looks at its channels. The real one does so once a second.
	Poll time.Duration
	// Killable makes the task's parent a process of its own, for Task.KillClient.
	// The task's exit status is then unknown.
	Killable bool

	t      testing.TB
	root   string
	uid    int
	fences []fence
	starts int
}

// NewSlot makes a slot whose tasks have just the rights that a back end needs.
func NewSlot(t testing.TB, backend Backend) *Slot {
	t.Helper()
	root, err := filepath.EvalSymlinks(TempDir(t))
	Check(t, err)
	s := &Slot{
		Dir: filepath.Join(root, "slots", "0"), ProjectDir: filepath.Join(root, "projects", "example.test"),
		Init: defaultInitData(), Poll: 20 * time.Millisecond, t: t, root: root, uid: os.Getuid(),
	}
	s.Init.projectDir, s.Init.boincDir = s.ProjectDir, root
	if backend != AsIs {
		s.Args = []string{"--allot-confine", string(backend)}
	}
	if s.uid == 0 && (backend == Signals || backend == Cgroup2) {
		s.uid = Nobody
	}
	s.give(root)
	s.mkdir(s.Dir)
	s.mkdir(s.ProjectDir)
	s.Ledger = NewLedger(t)
	t.Cleanup(s.clean)
	s.buildFences(backend)
	return s
}

func (s *Slot) clean() {
	if s.t.Failed() {
		log := s.Stderr()
		s.t.Logf("stderr.txt:\n%s", log[max(0, len(log)-30_000):])
	}
	s.killAll()
	s.removeFences()
}

func (s *Slot) killAll() {
	WaitFor(s.t, "the slot's processes to die", func() bool {
		left := s.Processes()
		for _, p := range left {
			p.Kill()
		}
		s.thaw()
		return len(left) == 0
	})
}

func (s *Slot) mkdir(dir string) {
	if _, err := os.Stat(dir); err == nil {
		return
	}
	s.mkdir(filepath.Dir(dir))
	Check(s.t, os.Mkdir(dir, 0o755))
	s.give(dir)
}

// give hands a file to the task's user.
func (s *Slot) give(path string) {
	if s.uid != os.Getuid() {
		Check(s.t, os.Chown(path, s.uid, s.uid))
	}
}

// UID returns the user that the slot's tasks run as.
func (s *Slot) UID() int { return s.uid }

// Path returns the absolute path of a name in the slot. An absolute name is left as it is.
func (s *Slot) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Dir, name)
}

// Write makes a file that the task's user owns. It is executable, in case it is a program.
func (s *Slot) Write(name, text string) {
	s.t.Helper()
	s.mkdir(filepath.Dir(s.Path(name)))
	// A child that another test forks meanwhile would hold the file open, and running it would fail as "busy".
	syscall.ForkLock.RLock()
	err := os.WriteFile(s.Path(name), []byte(text), 0o755)
	syscall.ForkLock.RUnlock()
	Check(s.t, err)
	s.give(s.Path(name))
}

// SpendPaceNotices calls the function of that name for the slot's own data directory.
func (s *Slot) SpendPaceNotices() { SpendPaceNotices(s.t, s.root) }

// Link makes a soft link to a file in the project's folder, and returns that file's path.
func (s *Slot) Link(logical, physical string) string {
	s.t.Helper()
	s.Write(logical, "<soft_link>../../projects/example.test/"+physical+"</soft_link>\n")
	return filepath.Join(s.ProjectDir, physical)
}

// Read returns a file's text, or "" if there is no such file.
func (s *Slot) Read(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(s.Path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		Check(s.t, err)
	}
	return string(text)
}

// Exists reports whether the slot has an entry of that name.
func (s *Slot) Exists(name string) bool {
	_, err := os.Lstat(s.Path(name))
	return err == nil
}

// Await waits until each named file holds some text.
func (s *Slot) Await(names ...string) {
	s.t.Helper()
	for _, name := range names {
		WaitFor(s.t, "the file "+name, func() bool { return s.Read(name) != "" })
	}
}

// Stderr returns stderr.txt, which holds the output of every start.
func (s *Slot) Stderr() string { return s.Read("stderr.txt") }

// Finish returns the exit status and the message in the finish file, if there is one.
func (s *Slot) Finish() (status int, message string, called bool) {
	s.t.Helper()
	if !s.Exists("boinc_finish_called") {
		return 0, "", false
	}
	lines := strings.SplitAfter(s.Read("boinc_finish_called"), "\n")
	status, err := strconv.Atoi(strings.TrimSpace(lines[0]))
	Check(s.t, err)
	if len(lines) > 2 && lines[2] != "" { // without a third line the client shows no message
		message = strings.TrimSpace(lines[1])
	}
	return status, message, true
}

// Report is the part of allot_report.json that outside tools rely on.
type Report struct {
	Confinement string  `json:"confinement"`
	CPUs        float64 `json:"cpus"`
	CPUSeconds  float64 `json:"cpu_seconds"`
	WallSeconds float64 `json:"wall_seconds"`
	PeakMemory  float64 `json:"peak_memory_bytes"`
	Credit      float64 `json:"credit"`
	EndReason   string  `json:"end_reason"`
}

// Report reads allot_report.json.
func (s *Slot) Report() (report Report) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.Read("allot_report.json")), &report); err != nil {
		s.t.Fatalf("cannot read allot_report.json: %v", err)
	}
	return report
}
