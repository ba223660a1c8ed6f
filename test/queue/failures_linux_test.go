package queue

import "testing"

func TestABadWorkerIsReplacedAndOnlyItsUnitRunsAgain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		action, log string
		starts      int
	}{
		"answers failed":   {"echo allot failed; continue", `its worker answered "allot failed"`, 1},
		"crashes":          {"kill -SEGV $$", "sh was killed by SIGSEGV", 2},
		"exits with 0":     {"exit 0", "sh exited before it answered", 2},
		"leaves a child":   {"sleep 1000 & exit 0", "sh exited before it answered", 2},
		"closes stdout":    {"exec >&-; exec sleep 1000", "closed its standard output", 2},
		"answers twice":    {`printf 'allot done\nallot done\n'; exec sleep 1000`, "answered twice", 2},
		"floods with them": {"exec yes allot done", "answered twice", 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.queue(3, loop("echo $u >>ran$u\n"+onceAtUnit1("echo half; "+c.action)+row), shared, "max = 1")
			s.finish()
			s.expectRows(3)
			s.expectStarts(c.starts)
			s.expectFile("ran0", "0\n")
			s.expectFile("ran1", "1\n1\n")
			s.expectFile("ran2", "2\n")
			s.expectLog("unit 1 of step 1", c.log, `ending with "half\n"`)
		})
	}
}

func TestAWorkerThatCanFinishNoUnitFailsTheTask(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, log string }{
		"exits at once":    {"exit 0", "failed 3 times: sh exited before it answered"},
		"cannot load":      {"echo no model >&2; exit 3", "| no model"},
		"always fails":     {loop("echo bad input >&2; echo allot failed"), "| bad input"},
		"never reads":      {"while sleep 0.1; do echo allot done; done", "answered before it had read its unit"},
		"closes its input": {"exec <&-; while sleep 0.1; do echo allot done; done", "answered before it had read its unit"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.queue(2, c.script, shared)
			s.expectFailure(c.log)
		})
	}
}

func TestAWorkerMayExitAfterAnyAnswer(t *testing.T) {
	s := newSlot(t)
	s.queue(5, "read u; "+row, shared, "retries = 0")
	s.finish()
	s.expectRows(5)
}

func TestAnAnswerWithNoUnitEndsOnlyTheWorker(t *testing.T) {
	s := newSlot(t)
	s.queue(2, loop(row)+"\necho allot done; exec sleep 1000", shared, "retries = 0")
	s.finish()
	s.expectRows(2)
	s.expectLog("answered while it had no unit")
}

func TestAnAnswerThatCameTooSoonIsNoSuccess(t *testing.T) {
	s := newSlot(t)
	s.queue(1, "read u; echo half; echo allot done; read end; echo rest; echo allot done", shared)
	s.expectFailure("that unit's output is not whole")
}

func TestAWorkerThatIgnoresTheEndOfItsInputIsEnded(t *testing.T) {
	s := newSlot(t)
	s.queueIn("grace = 0\n[[step]]", 1, "trap '' TERM; "+loop(row)+"\nexec sleep 1000", shared)
	s.finish()
	s.expectRows(1)
	s.expectLog("it should exit when standard input ends", "killed sleep")
}
