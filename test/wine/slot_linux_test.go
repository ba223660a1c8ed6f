package wine

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"

	"allot/internal/testkit"
)

// Every test works in a path with spaces and letters beyond ASCII.
const dataName, projectName = "BOINC données", "projects/süß & co"

// slot is a task's folder, with the client's side of the shared memory.
type slot struct {
	t         *testing.T
	root, dir string
	segment   *os.File
	cpus      float64
	env       []string      // more variables for what it starts
	patience  time.Duration // for each program that it starts
}

func newSlot(t *testing.T) *slot {
	testkit.Heavy(t, "it needs Wine")
	testkit.Need(t, prefix != "", "install wine64 and gcc-mingw-w64-x86-64-win32, and allow namespaces")
	t.Parallel()
	root, err := os.MkdirTemp(prefix+"/drive_c", "test")
	testkit.Check(t, err)
	s := &slot{t: t, root: root, dir: filepath.Join(root, dataName, "slots/0"), cpus: 2, patience: 2 * testkit.Patience}
	s.write("../../"+projectName+"/readme", "")
	s.write("app", "<soft_link>../../projects/s&#252;&#223; &amp; co/app 1.exe</soft_link>\n")
	testkit.Check(t, os.Link(prefix+"/drive_c/standin.exe", s.path("../../"+projectName+"/app 1.exe")))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("stderr.txt:\n" + s.read("stderr.txt"))
		}
	})
	return s
}

func (s *slot) path(name string) string { return filepath.Join(s.dir, name) }

func (s *slot) windowsPath(name string) string {
	return "C:" + strings.ReplaceAll(strings.TrimPrefix(s.path(name), prefix+"/drive_c"), "/", `\`)
}

func (s *slot) write(name, text string) {
	testkit.Check(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	testkit.Check(s.t, os.WriteFile(s.path(name), []byte(text), 0o644))
}

func (s *slot) read(name string) string {
	text, _ := os.ReadFile(s.path(name))
	return string(text)
}

func (s *slot) exists(name string) bool {
	_, err := os.Lstat(s.path(name))
	return err == nil
}

func (s *slot) newFile() *os.File {
	file, err := os.CreateTemp(s.root, "")
	testkit.Check(s.t, err)
	s.t.Cleanup(func() { file.Close() })
	return file
}

func (s *slot) await(names ...string) {
	s.t.Helper()
	for _, name := range names {
		testkit.WaitFor(s.t, name, func() bool { return s.exists(name) })
	}
}

// startTask has the stand-in client start Allot. scope is `Global\` or "".
func (s *slot) startTask(scope string, args ...string) *run {
	s.segment = s.newFile()
	testkit.Check(s.t, s.segment.Truncate(8*channelSize))
	name := "boinc_" + filepath.Base(s.segment.Name())
	text, err := charmap.Windows1252.NewEncoder().String(fmt.Sprintf(`<app_init_data>
<project_dir>%s</project_dir><boinc_dir>%s</boinc_dir><comm_obj_name>%s</comm_obj_name>
<client_pid>0</client_pid><ncpus>%f</ncpus><result_name>unit_1_0</result_name>
</app_init_data>`, s.windowsPath("../../"+projectName), s.windowsPath("../.."), name, s.cpus))
	testkit.Check(s.t, err)
	s.write("../init_data.xml", text)
	segment := `C:\` + filepath.Base(s.root) + `\` + filepath.Base(s.segment.Name())
	return s.start(append([]string{`C:\standin.exe`, "client", segment, scope + "shm_" + name, `C:\allot.exe`}, args...)...)
}

func (s *slot) expectExit(task *run, want string) {
	s.t.Helper()
	if code, errors, _ := task.wait(); code != want {
		s.t.Fatalf("the task's exit code is %q, want %s\n%s", code, want, errors)
	}
}

const channelSize, controlChannel, statusChannel = 1024, 0, 5

func (s *slot) unread(channel int64) (text string, full bool) {
	data := make([]byte, channelSize)
	_, err := s.segment.ReadAt(data, channel*channelSize)
	testkit.Check(s.t, err)
	text, _, _ = strings.Cut(string(data[1:]), "\x00")
	return text, data[0] != 0
}

func (s *slot) put(offset int64, text string) {
	_, err := s.segment.WriteAt([]byte(text), offset)
	testkit.Check(s.t, err)
}

func (s *slot) send(message string) {
	s.t.Helper()
	s.put(controlChannel*channelSize+1, message+"\x00")
	s.put(controlChannel*channelSize, "\x01")
	testkit.WaitFor(s.t, message+" to be read", func() bool { _, full := s.unread(controlChannel); return !full })
}

func (s *slot) nextStatus() (text string) {
	s.t.Helper()
	s.put(statusChannel*channelSize, "\x00")
	testkit.WaitFor(s.t, "a status", func() (full bool) { _, full = s.unread(statusChannel); return full })
	text, _ = s.unread(statusChannel)
	return text
}

// processes lists what runs in the slot, as Linux sees it. Wine's console host is no part of a task.
func (s *slot) processes() (pids []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		name, _ := os.ReadFile(filepath.Dir(link) + "/comm")
		if dir, _ := os.Readlink(link); dir == s.dir && !strings.HasPrefix(string(name), "conhost") {
			pids = append(pids, filepath.Base(filepath.Dir(link)))
		}
	}
	return pids
}

func (s *slot) awaitNoProcess() {
	s.t.Helper()
	testkit.WaitFor(s.t, "the last process to end", func() bool { return len(s.processes()) == 0 })
}

// description is what the stand-in application saw.
type description struct {
	Program, Dir, Line string
	Args, Env          []string
}

func (s *slot) description(name string) (d description) {
	s.t.Helper()
	s.decode(s.read(name), &d)
	return d
}

func (s *slot) decode(text string, value any) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(text), value); err != nil {
		s.t.Fatalf("%v in %q", err, text)
	}
}

func (s *slot) expectIn(text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
