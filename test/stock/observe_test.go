//go:build linux

package stock

import (
	"archive/zip"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"allot/internal/testkit"
	"allot/test/stock/record"
)

var aspects = []string{"status", "arguments", "directory", "environment", "streams", "priority", "outputs"}

// observation has the lines of each aspect of a run, free of anything particular to this computer.
type observation map[string][]string

var (
	// wrappersOwn are the files of the client and of either wrapper.
	wrappersOwn = regexp.MustCompile(`^(job\.(xml|toml)|init_data\.xml|stderr\.txt|initial_file_list|graphics_status\.xml|` +
		`boinc_(mmap_file|lockfile|finish_called)|wrapper_checkpoint\.txt)$`)
	threadVariable = regexp.MustCompile(`^(\w+_THREADS|GOMAXPROCS)$`)
	allotsVariable = regexp.MustCompile(`^(ALLOT_\w+|OMP_WAIT_POLICY)$`)
)

func (s *slot) run() observation {
	o := observation{}
	add := func(aspect, format string, args ...any) {
		o[aspect] = append(o[aspect], strings.ReplaceAll(fmt.Sprintf(format, args...), s.root, "ROOT"))
	}
	exit := s.Start().Wait()
	add("status", "exit %d", exit.Code)
	if exit.Code == 0 {
		status, _, called := s.Finish()
		add("status", "finish file %v %d", called, status)
	}
	if exit.Code == 0 || exit.Code == 195 {
		finished, _, _ := strings.Cut(s.Read("wrapper_checkpoint.txt"), " ")
		add("status", "tasks finished %s", finished)
	}
	for _, start := range s.startsInOrder() {
		add("arguments", "%s", start.Args)
		add("directory", "%s: %s", start.Name, start.Dir)
		add("environment", "%s: %s", start.Name, s.environment(start))
		add("streams", "%s: %q, read %q", start.Name, start.Streams, start.Input)
		add("priority", "%s: %s", start.Name, niceness(start))
	}
	for _, dir := range []string{s.Dir, s.ProjectDir} {
		testkit.Check(s.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case strings.HasPrefix(entry.Name(), "allot_") && entry.IsDir():
				return fs.SkipDir
			case !strings.HasPrefix(entry.Name(), "allot_") && !wrappersOwn.MatchString(entry.Name()) && !entry.IsDir():
				add("outputs", "%q: %s", path, s.describe(path))
			}
			return nil
		}))
	}
	return o
}

// startsInOrder gives the tasks as they ran, then the daemons, which race each other, by name.
func (s *slot) startsInOrder() (tasks []record.Start) {
	var daemons []record.Start
	for _, name := range slices.Sorted(maps.Keys(s.c.Orders)) {
		if slices.Contains(s.c.Daemons, name) {
			daemons = append(daemons, s.starts(name)...)
		} else {
			tasks = append(tasks, s.starts(name)...)
		}
	}
	slices.SortFunc(tasks, func(a, b record.Start) int { return a.At.Compare(b.At) })
	return append(tasks, daemons...)
}

// environment leaves out what Allot adds on purpose, and what is this computer's.
func (s *slot) environment(start record.Start) (shown []string) {
	for _, quoted := range start.Env {
		variable, _ := strconv.Unquote(quoted)
		name, value, _ := strings.Cut(variable, "=")
		inherited, isSet := os.LookupEnv(name)
		switch {
		case allotsVariable.MatchString(name), variable == s.home(), name == "FAKEAPP_LEDGER":
		case threadVariable.MatchString(name) && value == strconv.Itoa(s.c.Threads):
		case isSet && value == inherited && (name == "PATH" || name == "LD_LIBRARY_PATH"):
		case isSet && value == inherited && slices.Contains(start.Env, strconv.Quote(marker)):
		default:
			shown = append(shown, quoted)
		}
	}
	return shown
}

func ownNice() int {
	inverted, _ := syscall.Getpriority(syscall.PRIO_PROCESS, os.Getpid())
	return 20 - inverted
}

func niceness(start record.Start) string {
	if start.Nice == ownNice() {
		return "unchanged"
	}
	return fmt.Sprint("nice ", start.Nice)
}

func (s *slot) describe(path string) string {
	info, err := os.Stat(path)
	testkit.Check(s.t, err)
	if original, err := os.Stat(recorder); err == nil && os.SameFile(info, original) {
		return "the recorder"
	}
	if entries, err := unzipped(path); err == nil {
		for _, name := range []string{"boinc_lockfile", "initial_file_list", "graphics_status.xml"} {
			delete(entries, name) // a wrapper's own, which a wide pattern takes
		}
		if s.Exists("job.toml") && entries["log"] != s.c.Slot["log"] {
			delete(entries, "log") // only a job.toml zips an input that a step has written to
		}
		return fmt.Sprintf("zip of %q", entries)
	}
	return fmt.Sprintf("%q, executable: %v", s.Read(path), info.Mode()&0o100 != 0)
}

func unzipped(path string) (map[string]string, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	entries := map[string]string{}
	for _, file := range archive.File {
		reader, err := file.Open()
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(reader)
		if err != nil {
			return nil, err
		}
		entries[file.Name] = string(content)
	}
	return entries, nil
}

// expectSame reports the lines in which two runs differ.
func (s *slot) expectSame(got, want observation) {
	s.t.Helper()
	for _, aspect := range aspects {
		if slices.Equal(got[aspect], want[aspect]) {
			continue
		}
		only := func(these, others []string) string {
			return strings.Join(slices.DeleteFunc(slices.Clone(these), func(line string) bool {
				return slices.Contains(others, line)
			}), "\n      ")
		}
		s.t.Errorf("the %s or their order differ:\n got: %s\nwant: %s", aspect,
			only(got[aspect], want[aspect]), only(want[aspect], got[aspect]))
	}
}
