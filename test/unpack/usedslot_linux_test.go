package unpack_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// These two jobs use every kind of name. Their programs' own files all start with "my-".
// While the project has a file named gate, a job waits halfway.
const (
	halfway = `echo >my-held; while test -e ../../projects/example.test/gate; do sleep 0.02; done`

	everyNameTOML = `
[[unpack]]
archive = "input"

[[step]]
command = ["sh", "-c", 'cat my-data "$1" >my-out-joined; echo early >"$0"; echo hello >my-news; echo row', "${file:early}", "${file:extra}"]
stdout = "rows"
upload = ["early"]

[[step]]
[step.workers]
units = 4
max = 1
command = ["sh", "-c", 'if test $0 = 2; then ` + halfway + `; fi; echo $0 | tee my-out-$0', "${unit}"]
stdout = "my-out-units"

[[step]]
command = ["cp", "rows", "my-out-rows"]

[credit]
work = 10
per_unit = 1
trickle = "200ms"

[[trickle]]
variety = "news"
file = "my-news"

[zip_output]
archive = "result.zip"
patterns = ['^my-out', 'xml$', 'txt$', 'json$', '^boinc']
`
	everyNameXML = `<job_desc>
<unzip_input><zipfilename>input</zipfilename></unzip_input>
<task><application>my-app</application><command_line>first</command_line></task>
<task><application>my-app</application><command_line>second</command_line><stdout_filename>early</stdout_filename></task>
<zip_output><zipfilename>result.zip</zipfilename><filename>^my-out</filename><filename>xml$</filename><filename>^boinc</filename></zip_output>
<enable_graphics_support/>
</job_desc>`
	everyNameApp = "#!/bin/sh\nif test $1 = second; then " + halfway + "; fi\ncat my-data >my-out-$1; echo $1\n"
)

// entry is one member of an archive. The text of a link is its target.
type entry struct {
	kind       byte
	name, text string
}

var harmless = entry{tar.TypeReg, "my-data", "data\n"}

func packEntries(t *testing.T, asZip bool, entries ...entry) []byte {
	var data bytes.Buffer
	if asZip {
		archive := zip.NewWriter(&data)
		for _, e := range entries {
			header := &zip.FileHeader{Name: e.name}
			header.SetMode(0o755 | map[byte]fs.FileMode{tar.TypeDir: fs.ModeDir, tar.TypeSymlink: fs.ModeSymlink}[e.kind])
			content, err := archive.CreateHeader(header)
			testkit.Check(t, err)
			_, err = io.WriteString(content, e.text)
			testkit.Check(t, err)
		}
		testkit.Check(t, archive.Close())
		return data.Bytes()
	}
	archive := tar.NewWriter(&data)
	for _, e := range entries {
		header := &tar.Header{Typeflag: e.kind, Name: e.name, Mode: 0o755, Size: int64(len(e.text))}
		if e.kind != tar.TypeReg {
			header.Linkname, header.Size, e.text = e.text, 0, ""
		}
		testkit.Check(t, archive.WriteHeader(header))
		_, err := io.WriteString(archive, e.text)
		testkit.Check(t, err)
	}
	testkit.Check(t, archive.Close())
	return data.Bytes()
}

// everyNameSlot sets up the job of that file name. The zip has no link, as with <copy_file/>.
func everyNameSlot(t *testing.T, jobFile string, archive []byte) *testkit.Slot {
	s := testkit.NewSlot(t, testkit.Signals)
	s.Init.NoPriorityChange = true
	s.Write(s.Link("input", "input_1"), string(archive))
	s.Link("early", "unit_1_0_r7_0")
	if jobFile == "job.xml" {
		s.Write(jobFile, everyNameXML)
		s.Write("my-app", everyNameApp)
	} else {
		s.Write(jobFile, everyNameTOML)
		s.Write(s.Link("extra", "extra_1"), "extra\n")
	}
	return s
}

// quitHalfway runs a task until it waits, or has failed.
func quitHalfway(t *testing.T, s *testkit.Slot, meanwhile func()) *testkit.Task {
	defer closeGate(t, s)()
	task := s.Start()
	testkit.WaitFor(t, "half of the job", func() bool { return s.Exists("my-held") || task.Exited() })
	meanwhile()
	task.Quit()
	task.Wait()
	return task
}

// resultOf is all that the project gets from a task that has finished.
func resultOf(t *testing.T, s *testkit.Slot, runs ...*testkit.Task) map[string]string {
	result := zipContent(t, s.Path("result.zip"))
	result["the linked output"] = s.Read(filepath.Join(s.ProjectDir, "unit_1_0_r7_0"))
	var trickles []string
	for _, run := range runs {
		trickles = append(trickles, run.Trickles()...)
		for _, name := range run.Uploads() {
			result["the early upload of "+name] = ""
		}
	}
	result["trickles"] = fmt.Sprintf("%d of news, %.2f credit", strings.Count(strings.Join(trickles, ""), "hello"), testkit.Sum(trickles, "credit"))
	return result
}

func zipContent(t *testing.T, path string) map[string]string {
	t.Helper()
	archive, err := zip.OpenReader(path)
	testkit.Check(t, err)
	defer archive.Close()
	content := map[string]string{}
	for _, file := range archive.File {
		in, err := file.Open()
		testkit.Check(t, err)
		text, err := io.ReadAll(in)
		testkit.Check(t, err)
		content[file.Name] = string(text)
	}
	return content
}

// usedSlot is what a run with a harmless archive had in its slot, and what it gave.
type usedSlot struct {
	files  map[string]string // every name that it ever had, with the text that a file had halfway or at the end
	result map[string]string
}

func useSlot(t *testing.T, jobFile string) usedSlot {
	s := everyNameSlot(t, jobFile, packEntries(t, false, harmless))
	createdNames := watchNames(t, s.Dir)
	var early map[string]string
	first := quitHalfway(t, s, func() { early = plainFiles(t, s) })
	second := s.Start()
	wantSuccess(t, s, second)

	used := usedSlot{files: map[string]string{}, result: resultOf(t, s, first, second)}
	for _, name := range createdNames() {
		used.files[name] = "1\n"
	}
	maps.Copy(used.files, plainFiles(t, s))
	maps.Copy(used.files, early)
	maps.DeleteFunc(used.files, func(name, _ string) bool { return strings.HasPrefix(name, "my-") })
	return used
}

func plainFiles(t *testing.T, s *testkit.Slot) map[string]string {
	entries, err := os.ReadDir(s.Dir)
	testkit.Check(t, err)
	files := map[string]string{}
	for _, file := range entries {
		if file.Type().IsRegular() {
			files[file.Name()] = s.Read(file.Name())
		}
	}
	return files
}

// watchNames has the kernel report each new name in a folder, so that a draft is seen however short its life.
func watchNames(t *testing.T, dir string) (created func() []string) {
	watch, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, unix.Close(watch)) })
	_, err = unix.InotifyAddWatch(watch, dir, unix.IN_CREATE|unix.IN_MOVED_TO)
	testkit.Check(t, err)
	return func() (names []string) {
		events := make([]byte, 1<<20)
		length, err := unix.Read(watch, events)
		testkit.Check(t, err)
		for events = events[:length]; len(events) > 0; {
			const header = unix.SizeofInotifyEvent // its last field is the length of the name that follows
			end := header + binary.NativeEndian.Uint32(events[header-4:])
			names, events = append(names, unix.ByteSliceToString(events[header:end])), events[end:]
		}
		return names
	}
}
