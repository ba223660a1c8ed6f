package programs

import (
	"os"
	"testing"
	"time"

	"allot/internal/testkit"
)

// resumer is a step that notes how it was started, and fails on a checkpoint that is torn.
func resumer(files string) string {
	return step("echo new >>starts") + "\nresume_command = " + sh(`echo "$1" >>starts; ! grep -q torn "$1"`, "${checkpoint}") + "\ncheckpoint_file = " + files
}

// saved writes checkpoints, the oldest first.
func (s slot) saved(namesAndTexts ...string) {
	for i := 0; i < len(namesAndTexts); i += 2 {
		s.Write(namesAndTexts[i], namesAndTexts[i+1])
		then := time.Unix(1e9+int64(i), 0)
		testkit.Check(s.t, os.Chtimes(s.Path(namesAndTexts[i]), then, then))
	}
}

func TestAStepResumesFromItsNewestCheckpointThatWorks(t *testing.T) {
	for name, c := range map[string]struct {
		saved []string
		want  string
	}{
		"none":      {nil, "new\n"},
		"list":      {[]string{"b", "", "a", ""}, "a\n"},
		"pattern":   {[]string{"a", "", "-s 2", "", "-s 1", ""}, "./-s 1\n"},
		"torn":      {[]string{"a", "", "b", "torn"}, "b\na\n"},
		"both torn": {[]string{"-s 1", "", "a", "torn", "b", "torn"}, "b\na\n./-s 1\n"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.saved(c.saved...)
			s.job(resumer("['a', 'b', '-s *']"))
			s.finish()
			s.expectFile("starts", c.want)
		})
	}
}

func TestAStepThatCanResumeFromNoneFailsAndKeepsThem(t *testing.T) {
	s := newSlot(t)
	s.saved("s1", "", "s2", "torn", "s3", "torn", "s4", "torn")
	s.job(resumer("['s1', 's2', 's3', 's4']"))
	s.expectExit(s.Start(), 195)
	s.expectFile("starts", "s4\ns3\ns2\n")
	s.expectFile("s4", "torn")
	s.expectLog("trying the one before, s3", `failed at once on "s4", "s3", "s2"`)
}

func TestAFailureAfterANewCheckpointIsNotBlamedOnTheOld(t *testing.T) {
	s := newSlot(t)
	s.saved("a", "", "b", "")
	s.job(step("true"), "resume_command = "+sh("echo $1 >>starts; echo >a; exit 1", "${checkpoint}"), "checkpoint_file = ['a', 'b']")
	s.expectExit(s.Start(), 195)
	s.expectFile("starts", "b\n")
}

func TestAFailureAfterProgressIsNotBlamedOnTheCheckpoint(t *testing.T) {
	s := newSlot(t)
	s.saved("a", "", "b", "")
	s.job(step("true"), "resume_command = "+sh("echo $1 >>starts; echo step 50; "+await("go")+"; echo step 60; exit 1", "${checkpoint}"), "checkpoint_file = ['a', 'b']", counts)
	task := s.Start()
	awaitFraction(task, 0.5)
	s.Write("go", "")
	s.expectExit(task, 195)
	s.expectFile("starts", "b\n")
}

func TestAProgramThatHangsOnItsCheckpointGetsTheOneBefore(t *testing.T) {
	s := newSlot(t)
	s.saved("a", "", "b", "")
	s.job(step("true"), "resume_command = "+sh("echo $1 >>starts; test $1 = a || sleep 1000", "${checkpoint}"), "checkpoint_file = ['a', 'b']", counts, "stall_timeout = 3")
	s.finish()
	s.expectFile("starts", "b\na\n")
}

func TestALinkedInputIsNoCheckpoint(t *testing.T) {
	s := newSlot(t)
	s.Write(s.Link("start.rst", "input"), "")
	s.job(resumer("'*.rst'"))
	s.finish()
	s.expectFile("starts", "new\n")
}

func TestAWriteToAnyCheckpointKeepsTheProgress(t *testing.T) {
	s := newSlot(t)
	s.job(step("echo step 40; "+await("save")+"; echo >state_7; "+await("end")), "resume_command = "+sh(await("end")), "checkpoint_file = ['a', 'state_*']", counts)
	task := s.Start()
	awaitFraction(task, 0.4)
	s.Write("save", "")
	s.Await("state_7")
	s.quit(task)
	awaitFraction(s.Start(), 0.4)
	s.expectLog("with its resume_command and the checkpoint state_7")
}

func TestAFreshStartSetsEveryCheckpointAside(t *testing.T) {
	s := newSlot(t)
	s.job(resumer("['a', 'b', 'state*', 'c${threads}_*']"))
	for range 2 {
		s.saved("a", "", "b", "", "state_1", "", "state_2", "", "c1_5", "")
		s.atDesk("run --fresh --cpus 1")
		s.finish()
	}
	s.expectFile("starts", "new\nnew\n")
}
