package queue

import (
	"fmt"
	"strings"
	"testing"

	"allot/internal/testkit"
)

func TestOneWorkerRunsAllUnits(t *testing.T) {
	s := newSlot(t)
	s.Env = []string{"ALLOT_UNIT=7"} // as under another Allot
	s.queue(50, `echo "$ALLOT_PERSISTENT,${ALLOT_UNIT-none},$ALLOT_WORKER" >variables; `+loop(row)+"\necho >ended", shared, "max = 1")
	s.finish()
	s.expectRows(50)
	s.expectStarts(1)
	s.expectFile("variables", "1,none,0\n")
	if !s.Exists("ended") || strings.Contains(s.Stderr(), "warning") {
		t.Error("the worker did not reach its end, or the log has a warning")
	}
}

func TestAUnitsOutputArrivesByteForByte(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ body, want string }{
		"nothing":           {`echo allot done`, ""},
		"Windows lines":     {`printf 'row\r\nallot done\r\n'`, "row\r\n"},
		"no last line end":  {`printf 'row\0allot done\n'`, "row"},
		"binary":            {`printf '\0\377allot\0\0allot done\n'`, "\x00\xffallot\x00"},
		"near misses":       {`printf 'not allot done\nallot done!\nallot done\n'`, "not allot done\nallot done!\n"},
		"a divided answer":  {`printf 'row\nallot d'; sleep 0.1; echo one`, "row\n"},
		"one enormous line": {`head -c 9000000 /dev/zero | tr '\0' x; printf '\0allot done\n'`, strings.Repeat("x", 9e6)},
		"many small writes": {`i=0; while test $((i+=1)) -le 5000; do echo row; done; echo allot done`, strings.Repeat("row\n", 5000)},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.queue(2, loop(c.body), shared)
			s.Write("job.toml", s.Read("job.toml")+strings.Replace(s.Read("job.toml"), "'all'", "'out/${unit}'", 1))
			s.finish()
			s.expectFile("all", c.want+c.want)
			s.expectFile("out/0", c.want)
			s.expectFile("out/1", c.want)
		})
	}
}

func TestErrorOutputStaysWithItsUnit(t *testing.T) {
	t.Parallel()
	const units = 200
	for name, c := range map[string]struct{ keys, want string }{
		"in a file of its own": {"stdout = 'out/${unit}'\nstderr = 'errors/${unit}'", "a %[1]d\nc %[1]d\n"},
		"with the output":      {"stdout = 'errors/${unit}'\nstderr = 'errors/${unit}'", "a %[1]d\nb %[1]d\nc %[1]d\n"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.queue(units, loop(onceAtUnit1("echo lost >&2; exit 1")+"echo a $u >&2; echo b $u; echo c $u >&2; echo allot done"), c.keys, "cpu = 0.5")
			s.finish()
			for unit := range units {
				s.expectFile(fmt.Sprint("errors/", unit), fmt.Sprintf(c.want, unit))
			}
		})
	}
}

func TestOutputOutsideAUnitGoesToTheNextOneOrToTheLog(t *testing.T) {
	s := newSlot(t)
	s.queue(2, "echo hello; "+loop(row+"; echo after $u"), shared, "max = 1")
	s.finish()
	s.expectFile("all", "hello\n0\nafter 0\n1\n")
	s.expectLog(`printed 8 bytes after its last unit, which no file takes, ending with "after 1\n"`)
}

func TestUnnamedOutputIsPassedOnWithoutTheAnswers(t *testing.T) {
	t.Parallel()
	for name, redirection := range map[string]string{"to a file": ">passed", "to a slow reader": "| (sleep 3; cat >passed)"} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.queue(2, loop("yes $u | head -n 100000; echo allot done")+"\necho bye", "max = 1")
			s.Program, s.Args = "/bin/sh", []string{"-c", "rm init_data.xml boinc_mmap_file; $ALLOT run --confine signals " + redirection}
			s.Env = []string{"HOME=" + s.ProjectDir, "XDG_CACHE_HOME=", "ALLOT=" + testkit.Allot(t)}
			s.Start().Wait()
			s.expectFile("passed", strings.Repeat("0\n", 1e5)+strings.Repeat("1\n", 1e5)+"bye\n")
		})
	}
}

func TestAUnitWhoseOutputFindsNoRoomWaitsForTheDisk(t *testing.T) {
	s := newSlot(t)
	s.queue(1, loop(row), "stdout = '/dev/full'", "retries = 0")
	s.Start().Wait()
	s.expectLog("unit 0 of step 1 (sh) failed: cannot write its output", "Waiting for the disk")
	if _, _, finished := s.Finish(); finished {
		t.Error("the task has ended for good")
	}
}

func TestShortUnitsOfAPlainQueueAreWarnedOfOnce(t *testing.T) {
	s := newSlot(t)
	s.Write("job.toml", strings.Repeat("[[step]]\nworkers = {units = 40, command = ['true']}\n", 2))
	if s.finish(); strings.Count(s.Stderr(), "persistent = true") != 1 {
		t.Error("the log does not name the key once")
	}
}
