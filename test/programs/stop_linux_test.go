package programs

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

// saver notes each signal in the file "events". After the one that it is told, it takes a second to save.
// Its helper starts before the traps, or it would seem to catch the signal until its exec.
const saver = `sleep 1000 &
helper=$!
for signal in TERM USR1; do trap "echo $1 $signal >>events; test $signal = $2 && asked=1" $signal; done
echo ready >$1.ready
until test "$asked"; do sleep 0.02; done
sleep 1
kill $helper && echo $1 saved >>events
`

func TestTheStopSignalReachesTheProgramOnce(t *testing.T) {
	for name, stop := range map[string]func(slot){
		"quit": func(s slot) { task := s.Start(); s.Await("main.ready"); s.quit(task) },
		"SIGTERM": func(s slot) {
			task := s.Start()
			s.Await("main.ready")
			task.Outer().Signal(syscall.SIGTERM)
			task.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.Write("saver", saver)
			s.job("[[step]]", "command = ['sh', 'saver', 'main', 'USR1']", "stop_signal = 'USR1'")
			stop(s)
			s.expectFile("events", "main USR1\nmain saved\n")
		})
	}
}

func TestAProgramThatSavesAndGoesOnGetsSIGTERMAfterTheGrace(t *testing.T) {
	s := newSlot(t)
	s.job("grace = 1", step(`trap "echo USR1 >>events" USR1; trap "echo TERM >>events; exit" TERM; echo >ready; while :; do sleep 0.02; done`), "stop_signal = 'USR1'")
	task := s.Start()
	s.Await("ready")
	s.quit(task)
	s.expectFile("events", "USR1\nTERM\n")
}

func TestChildrenThatAreWaitedForGetTheStopSignal(t *testing.T) {
	s := newSlot(t)
	s.job(step(`(trap "echo USR1 >events; exit" USR1; while kill -0 $$; do sleep 0.02; done; echo >ready; while :; do sleep 0.02; done) &`),
		"stop_signal = 'USR1'", "wait_for_children = true")
	task := s.Start()
	s.Await("ready")
	s.quit(task)
	s.expectFile("events", "USR1\n")
}

// The launcher kills its ranks at any signal, as mpirun does. Two ranks are behind scripts that would only die.
func TestALauncherGetsTheSignalAfterItsPrograms(t *testing.T) {
	for _, signal := range []string{"TERM", "USR1"} {
		t.Run(signal, func(t *testing.T) {
			s := newSlot(t)
			s.Write("saver", saver)
			s.job(step(fmt.Sprintf(`trap "echo launcher %[1]s >>events; kill -9 0" %[1]s
sh saver a %[1]s &
setsid sh -c "sh saver b %[1]s; true" &
bash -c "trap true EXIT; sh saver c %[1]s" &
wait; while :; do :; done`, signal)), "launcher = true", "stop_signal = '"+signal+"'")
			task := s.Start()
			s.Await("a.ready", "b.ready", "c.ready")
			s.quit(task)
			events := s.Read("events")
			s.expectIn("events", "a "+signal, "b "+signal, "a saved", "b saved", "c saved")
			if strings.Count(events, "\n") != 7 || !strings.HasSuffix(events, "launcher "+signal+"\n") {
				t.Errorf("the events are %q", events)
			}
		})
	}
}

func TestALaunchersProgramsThatCannotSaveEndAtOnce(t *testing.T) {
	s := newSlot(t)
	s.job(step("sleep 1000 & sleep 1000 & echo >ready; wait; echo >waited"), "launcher = true")
	task := s.Start()
	s.Await("ready")
	if s.quit(task); strings.Contains(s.Stderr(), "killed") {
		t.Error("the grace was used up")
	}
}
