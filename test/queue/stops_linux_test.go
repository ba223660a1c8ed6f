package queue

import (
	"testing"

	"allot/internal/testkit"
)

func TestAUnitThatIsAnsweredAfterSIGTERMRunsAgain(t *testing.T) {
	s := newSlot(t)
	s.queue(3, "trap 'cut=1' TERM\n"+loop(onceAtUnit1(`echo >begun; until test $cut; do sleep 0.02; done; echo half; echo allot done; continue`)+row)+
		"\necho >ended", shared, "max = 1")
	task := s.Start()
	s.Await("begun")
	task.Quit()
	task.Wait()
	s.expectFile("all", "0\n")
	s.expectFile("ended", "\n") // its input has ended, so it did not have to be killed
	s.finish()
	s.expectRows(3)
}

func TestAStalledWorkerIsExplainedAndRestarted(t *testing.T) {
	s := newSlot(t)
	s.queueIn("[[step]]\nstall_timeout = 2\nstall_restarts = 20", 3, loop(onceAtUnit1("exec sleep 1000")+row), shared, "max = 1")
	s.finish()
	s.expectRows(3)
	s.expectLog("has not answered for unit 1", "flush its standard output")
}

func TestATimeLimitKeepsWholeRows(t *testing.T) {
	s := newSlot(t)
	s.queueIn("[[step]]\ntime_limit = 3", 3, loop(onceAtUnit1("echo 1; printf half; exec sleep 1000")+row), shared, "max = 1")
	s.finish()
	s.expectRows(2)
}

func TestAQueueGoesOnAfterASuspendAndUnderTheCap(t *testing.T) {
	s := newSlot(t)
	s.Init.NCPUs = 0.2
	const spin = "i=0; while test $((i+=1)) -le 3000; do :; done; "
	s.queue(60, loop(onceAtUnit1("echo >begun; "+await("go"))+spin+row), shared)
	task := s.Start()
	s.Await("begun")
	task.Suspend()
	testkit.WaitFor(t, "the suspend", task.Delivered)
	s.Write("go", "")
	task.Resume()
	s.expectSuccess(task)
	s.expectRows(60)
	s.expectStarts(1)
}
