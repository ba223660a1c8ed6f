package wine

import (
	"fmt"
	"math/bits"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"allot/internal/testkit"
	"allot/internal/topology"
)

const crowded = "more threads stay busy than a program has CPUs"

// pinning keeps these tests apart, since tasks under one Wine server see each other's CPUs.
var pinning sync.Mutex

func newPinningSlot(t *testing.T) *slot {
	s := newSlot(t)
	testkit.Need(t, runtime.NumCPU() >= 2 && runtime.NumCPU() <= 64, "use a host with 2 to 64 CPUs")
	pinning.Lock()
	t.Cleanup(pinning.Unlock)
	s.cpus = 1
	return s
}

// spinStep is a step that runs testdata/spin.c.
func spinStep(args string) string {
	return fmt.Sprintf("[[step]]\ncommand = ['C:\\spin.exe', %s]\nlimit_cpu_count = 'all'\n", args)
}

// affinity waits for a note of spin.c, and returns its mask and its NUMBER_OF_PROCESSORS.
func (s *slot) affinity(note string) (mask uint64, variable string) {
	s.t.Helper()
	s.await(note)
	_, err := fmt.Sscan(s.read(note), &mask, &variable)
	testkit.Check(s.t, err)
	return mask, variable
}

func (s *slot) finishSpinning(task *run) {
	s.t.Helper()
	s.write("enough", "")
	s.expectExit(task, "0")
}

func TestCoresAndIdleTimeAreThoseOfLinux(t *testing.T) {
	s := newPinningSlot(t)
	text, _, _ := s.start(`C:\standin.exe`, "topology").wait()
	var seen struct {
		CPUs []topology.CPU
		Idle time.Duration
	}
	if s.decode(text, &seen); len(seen.CPUs) < 2 {
		t.Fatalf("the host is %s", text)
	}
	var ids []int
	for _, cpu := range seen.CPUs {
		ids = append(ids, cpu.ID)
		if want := topology.Describe([]int{cpu.ID})[0]; cpu.Core != want.Core {
			t.Errorf("got %+v, want %+v", cpu, want)
		}
	}
	// Linux's figure is read later and includes waits for I/O, so this checks only the field and the unit.
	if linux := topology.IdleTime(ids); seen.Idle > 2*linux || seen.Idle < linux/20 {
		t.Errorf("the CPUs have been idle for %v, and Linux says %v", seen.Idle, linux)
	}
}

func TestAProgramsChildCountsTheGrant(t *testing.T) {
	s := newPinningSlot(t)
	s.write("enough", "")
	s.write("job.toml", spinStep("'limited', '0', 'child'")+
		spinStep("'own', '0'")+"env = { Number_Of_Processors = '7' }\n"+
		"[[step]]\ncommand = ['C:\\spin.exe', 'free', '0']")
	s.expectExit(s.startTask(""), "0")
	if mask, variable := s.affinity("limited.first"); bits.OnesCount64(mask) != 1 || variable != "1" {
		t.Errorf("with the key, the mask is %b and the variable %s", mask, variable)
	}
	if _, variable := s.affinity("own.first"); variable != "7" {
		t.Errorf("the job's own variable became %s", variable)
	}
	if mask, variable := s.affinity("free.first"); bits.OnesCount64(mask) < 2 || variable == "1" {
		t.Errorf("without the key, the mask is %b and the variable %s", mask, variable)
	}
	s.expectIn(s.read("stderr.txt"), "limit_cpu_count: Windows cannot hide CPUs from GetSystemInfo")
}

func TestTasksTakeDifferentCPUsUnlessOneIsSuspended(t *testing.T) {
	first := newPinningSlot(t)
	start := func(number int) (*slot, *run, uint64) {
		s := *first
		s.dir = first.path("../" + strconv.Itoa(number))
		s.write("job.toml", spinStep("'idle', '0'"))
		task := s.startTask("")
		mask, _ := s.affinity("idle.first")
		return &s, task, mask
	}
	a, taskA, maskA := start(0)
	b, taskB, maskB := start(1)
	if maskA == maskB {
		t.Errorf("both tasks have the mask %b", maskA)
	}
	b.finishSpinning(taskB)

	a.send("<suspend/>")
	a.nextStatus()
	a.nextStatus() // the first may be from before the message was acted on
	c, taskC, maskC := start(2)
	if maskC != maskA {
		t.Errorf("the suspended task had the best CPU, %b, but the next got %b", maskA, maskC)
	}
	c.finishSpinning(taskC)
	a.send("<resume/>")
	a.finishSpinning(taskA)
}

func TestAProcessWithTooManyBusyThreadsIsSetFree(t *testing.T) {
	s := newPinningSlot(t)
	s.write("job.toml", spinStep("'wide', '2', 'child'"))
	task := s.startTask("")
	before, _ := s.affinity("wide.first")
	if after, _ := s.affinity("wide.wider"); bits.OnesCount64(before) != 1 || bits.OnesCount64(after) < 2 {
		t.Errorf("the mask went from %b to %b", before, after)
	}
	testkit.WaitFor(t, "the log to say so", func() bool { return strings.Contains(s.read("stderr.txt"), crowded) })
	s.finishSpinning(task)
}

func TestOneBusyThreadIsNoCrowd(t *testing.T) {
	s := newPinningSlot(t)
	s.write("job.toml", spinStep("'narrow', '1', 'child'"))
	task := s.startTask("")
	s.await("narrow.first")
	cpuTime := regexp.MustCompile(`<current_cpu_time>([^<]*)`)
	testkit.WaitFor(t, "2 s of CPU time", func() bool {
		seconds, _ := strconv.ParseFloat(cpuTime.FindStringSubmatch(s.nextStatus())[1], 64)
		return seconds >= 2
	})
	if s.finishSpinning(task); strings.Contains(s.read("stderr.txt"), crowded) {
		t.Error("the log tells of a crowd")
	}
}
