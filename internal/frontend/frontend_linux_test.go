package frontend

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"allot/internal/boinc"
	"allot/internal/console"
	"allot/internal/ending"
	"allot/internal/report"
	"allot/internal/status"
	"allot/internal/testkit"
)

const (
	jobTOML = "[[step]]\ncommand = [\"app\"]\n"
	jobXML  = "<job_desc><task><application>app</application></task></job_desc>"

	finishFile, temporaryExitFile, sharedMemory = "boinc_finish_called", "boinc_temporary_exit", "boinc_mmap_file"
)

type files map[string]string

func (f files) write(t *testing.T) {
	t.Helper()
	for name, text := range f {
		testkit.Check(t, os.WriteFile(name, []byte(text), 0o666))
	}
}

func enter(t *testing.T, f files) {
	t.Chdir(t.TempDir())
	f.write(t)
}

func read(name string) string {
	text, _ := os.ReadFile(name)
	return string(text)
}

func initData(clientPID int, cpus float64) string {
	return fmt.Sprintf("<app_init_data><client_pid>%d</client_pid><ncpus>%g</ncpus></app_init_data>", clientPID, cpus)
}

// slotFiles are those of a slot whose client is this test.
func slotFiles() files {
	return files{"job.toml": jobTOML, boinc.InitDataFile: initData(os.Getpid(), 2), sharedMemory: string(make([]byte, 8192))}
}

// run is an open frontend.
type run struct {
	Frontend
	order *Order
	log   strings.Builder
}

func open(t *testing.T, options Options) *run {
	screen, err := os.Create(t.TempDir() + "/screen")
	testkit.Check(t, err)
	t.Cleanup(func() { screen.Close() })
	r := &run{order: Read(options)}
	r.Frontend = r.order.Open(console.NewScreen(screen, false, 0), zerolog.New(&r.log), func() {})
	return r
}

func (r *run) snapshot(end *ending.Ending) status.Snapshot {
	return status.Snapshot{Job: r.order.Job, Terms: r.Terms(), OwnsFolder: true, Ending: end}
}

func (r *run) tell(t *testing.T, last status.Snapshot) (answer Telling) {
	t.Helper()
	testkit.WaitFor(t, "the ending to be written", func() bool { answer = r.Tell(last); return answer != Writing })
	return answer
}

var asWrapper = Options{AsWrapper: true}

func TestTheFolderAndTheCommandChooseTheFrontend(t *testing.T) {
	for name, c := range map[string]struct {
		files   files
		options Options
		want    string
	}{
		"a slot":                  {slotFiles(), asWrapper, "*frontend.client"},
		"'allot run' in a slot":   {slotFiles(), Options{}, "*frontend.terminal"},
		"a slot with no client":   {files{"job.toml": jobTOML, boinc.InitDataFile: initData(0, 1)}, asWrapper, "*frontend.stock"},
		"job.xml":                 {files{"job.xml": jobXML}, asWrapper, "*frontend.stock"},
		"job.toml":                {files{"job.toml": jobTOML, "job.xml": jobXML}, asWrapper, "*frontend.terminal"},
		"'allot run' and job.xml": {files{"job.xml": jobXML}, Options{}, "*frontend.terminal"},
	} {
		enter(t, c.files)
		r := open(t, c.options)
		if got := fmt.Sprintf("%T", r.Frontend); got != c.want || r.order.Problem != nil || (r.Project() != nil) != (name == "a slot") {
			t.Errorf("%s: got %s, want %s; %+v", name, got, c.want, r.order.Problem)
		}
	}
}

func TestAJobThatCannotBeReadHasTheStockWrappersCode(t *testing.T) {
	for want, f := range map[int]files{boinc.ExitNoJobFile: nil, boinc.ExitBadJobFile: {"job.toml": "[[step"}} {
		enter(t, f)
		if o := Read(asWrapper); !o.Problem.Is(report.BadInput) || o.Problem.ClientCode != want || len(o.Job.Steps) != 0 {
			t.Errorf("%v: %+v", f, o.Problem)
		}
	}
}

func TestEachEndingHasItsLogLineFileAndExitStatus(t *testing.T) {
	failed := ending.Failed(errors.New("it broke"))
	failed.ProgramStatus, failed.ErrorOutput = 7, []string{"oops"}
	signalled := &ending.Ending{Reason: report.Signal, Signal: syscall.SIGTERM}
	quit, postponed := &ending.Ending{Reason: report.Quit}, ending.Postponed(time.Minute, "Waiting.")
	toml, xml := files{"job.toml": jobTOML}, files{"job.xml": jobXML}
	for name, c := range map[string]struct {
		files             files
		options           Options
		end               *ending.Ending
		logs              string
		finish, temporary string // the first line of each
		status            int
	}{
		"terminal, done":      {toml, Options{}, ending.Done(), "done: ", "", "", 0},
		"terminal, failed":    {toml, Options{}, failed, "it broke", "", "", 1},
		"terminal, bad input": {toml, Options{}, ending.BadInput(errors.New("typo"), 9), "typo", "", "", 2},
		"terminal, signal":    {toml, Options{}, signalled, "it got SIGTERM; run it again", "", "", 143},
		"one program":         {nil, Options{Command: []string{"app"}}, failed, "it broke", "", "", 7},
		"stock, failed":       {xml, asWrapper, failed, "it broke", "195", "", 195},
		"stock, signal":       {xml, asWrapper, signalled, `it got SIGTERM"`, "", "", 143},
		"client, done":        {slotFiles(), asWrapper, ending.Done(), "done: ", "0", "", 0},
		"client, quit":        {slotFiles(), asWrapper, quit, "asked it to quit", "", "", 0},
		"client, postponed":   {slotFiles(), asWrapper, postponed, "Waiting.", "", "60", 0},
	} {
		enter(t, c.files)
		r := open(t, c.options)
		r.Conclude(r.snapshot(c.end), "")
		answer, status := r.tell(t, r.snapshot(c.end)), r.Exit(c.end)
		finish, _, _ := strings.Cut(read(finishFile), "\n")
		temporary, _, _ := strings.Cut(read(temporaryExitFile), "\n")
		if answer != Told || status != c.status || finish != c.finish || temporary != c.temporary || !strings.Contains(r.log.String(), c.logs) {
			t.Errorf("%s: answer %d, status %d, finish %q, temporary exit %q; logged %s", name, answer, status, finish, temporary, &r.log)
		}
	}
}

func TestARunThatDoesNotOwnTheFolderLeavesNothingThere(t *testing.T) {
	before := slotFiles()
	enter(t, before)
	r := open(t, asWrapper)
	last := r.snapshot(ending.CannotStart(errors.New("no lock")))
	last.OwnsFolder, last.Job.GraphicsStatus = false, true
	r.Conclude(last, "")
	r.tell(t, last)
	if now, _ := os.ReadDir("."); len(now) != len(before) || read(sharedMemory) != before[sharedMemory] {
		t.Errorf("the slot holds %v, or a status was sent", now)
	}
}

func TestWithNoClientAnEndingThatCannotBeWrittenFailsTheTask(t *testing.T) {
	enter(t, files{"job.xml": jobXML})
	testkit.Check(t, os.MkdirAll(finishFile+"/in the way", 0o777))
	r := open(t, asWrapper)
	if answer, status := r.tell(t, r.snapshot(ending.Done())), r.Exit(ending.Done()); answer != Told || status != boinc.ExitStateWrite {
		t.Errorf("answer %d, status %d", answer, status)
	}
}
