package faults

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// One disk holds all, as on most hosts. It is freed once the run has ended, or is stuck at its last file.
func TestDiskFillsAtEveryWrite(t *testing.T) {
	atEveryWrite(t, func(s slot, at write) []write {
		d := s.mount(s.Path("../.."))
		s.writeFullJob()
		first, stop := s.startTraced(func(_ *testkit.Task, w write) {
			if w == at {
				d.fill()
			} else if w.call == "open" && w.nth >= 2 && (strings.Contains(w.file, "finish_called") || strings.Contains(w.file, "temporary_exit")) {
				d.free()
			}
		})
		first.Wait()
		writes := stop()
		d.free()
		runs := []*testkit.Task{first}
		if !s.Exists("boinc_finish_called") {
			s.expectWait(first, "Free some space")
			runs = append(runs, s.Start())
		}
		s.expectSuccess(runs[len(runs)-1])
		s.checkFullJob(runs...)
		return writes
	})
}

// With no room even for the file of a temporary exit, any exit would count toward the client's 100.
func TestSlotIsFullBeforeTheStart(t *testing.T) {
	for name, fill := range map[string]func(disk){"bytes": disk.fill, "inodes": disk.useUpInodes} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			d := s.mount(s.Dir)
			s.job(s.step("append starts 0"))
			s.Write("stderr.txt", "room for a few lines\n")
			s.Prepare()
			fill(d)
			task := s.Start()
			s.awaitLog("cannot tell the client")
			task.Quit()
			if exit := task.Wait(); exit.Code != 0 || s.Exists("boinc_finish_called") {
				t.Fatalf("a quit ended in %+v", exit)
			}
			task = s.Start()
			testkit.WaitFor(t, "a second wait", func() bool { return strings.Count(s.Stderr(), "cannot tell the client") == 2 })
			d.free()
			s.expectWait(task, "no space left on device")
			s.expectSuccess(s.Start())
			s.expectFile("starts", "0")
		})
	}
}

func TestDiskFillsDuringAStepThatWrites(t *testing.T) {
	for _, where := range []string{"slot", "project"} {
		t.Run(where, func(t *testing.T) {
			s := newSlot(t)
			d, signs := s.mount(map[string]string{"slot": s.Dir, "project": s.ProjectDir}[where]), s.elsewhere()
			s.job(s.step("append "+signs+"/starts 0"),
				s.step(fmt.Sprintf("append %[1]s/starts 1 write %[1]s/running x await %[1]s/go fill %[2]s/out 1", signs, d.dir)))
			task := s.Start()
			s.Await(signs + "/running")
			d.fillForGood()
			s.Write(signs+"/go", "")
			s.expectWait(task, "cannot write to "+d.dir+": no space left on device")
			expectMention(t, s.Read("boinc_temporary_exit"), "\nnotice")
			s.expectWait(s.Start(), "no space left") // and no program is started in vain
			d.free()
			s.expectSuccess(s.Start())
			s.expectFile(signs+"/starts", "0 1 1")
			if size := len(s.Read(d.dir + "/out")); size != 1e6 {
				t.Errorf("the output has %d bytes", size)
			}
		})
	}
}

func TestAProgramThatCleansUpAfterAFullDiskWaitsToo(t *testing.T) {
	s := newSlot(t)
	d := s.mount(s.ProjectDir)
	s.Write(d.dir+"/filler", strings.Repeat("x", 3<<20))
	s.job(s.step("append starts 0"), shell("head -c 2000000 /dev/zero >${project_dir}/out || { rm ${project_dir}/out; exit 1; }"))
	s.expectWait(s.Start(), "it was full")
	d.free()
	s.expectSuccess(s.Start())
	s.expectFile("starts", "0")
}

// The steps need no room, so they go on. The trickles wait, since a restart would not know of them.
func TestQuitOnAFullDiskKeepsStepsAndPaysOnce(t *testing.T) {
	s := newSlot(t)
	d, signs := s.mount(s.Dir), s.elsewhere()
	s.job(s.step(fmt.Sprintf("append %[1]s/starts 0 await %[1]s/go", signs)),
		s.step(fmt.Sprintf("append %[1]s/starts 1 await %[1]s/end", signs)),
		"[credit]\nwork = 100\nper_unit = 1\ntrickle = '200ms'")
	first := s.Start()
	testkit.WaitFor(t, "a trickle", func() bool { return len(first.Trickles()) > 0 })
	testkit.WaitFor(t, "the trickles to be held back", func() bool { // each that is taken frees a block
		d.fill()
		return strings.Contains(s.Stderr(), "the trickles must wait")
	})
	s.Write(signs+"/go", "")
	testkit.WaitFor(t, "the second step", func() bool { return s.Read(signs+"/starts") == "0\n1\n" })
	first.AwaitStatus("its progress", func(status testkit.Status) bool { return status.Fraction >= 0.5 })
	first.Quit()
	first.Wait()
	d.free()
	s.Write(signs+"/end", "")
	second := s.Start()
	s.expectSuccess(second)
	s.expectFile(signs+"/starts", "0 1 1")
	if paid := testkit.Sum(append(first.Trickles(), second.Trickles()...), "credit"); math.Abs(paid-100) > 0.001 {
		t.Errorf("the trickles pay %g of 100", paid)
	}
}

// The log of units outgrows its first block after about 1,030 of them.
func TestSlotFillsDuringAQueue(t *testing.T) {
	const units = 1100
	s := newSlot(t)
	d, signs := s.mount(s.Dir), s.elsewhere()
	s.Init.NCPUs = 2
	s.job(s.queue(units, fmt.Sprintf("append %[1]s/units ${unit} await %[1]s/go", signs)))
	task := s.Start()
	s.Await(signs + "/units")
	d.fillForGood()
	s.Write(signs+"/go", "")
	s.followToTheEnd(task)
	s.expectWait(task, "Free some space")
	d.free()
	s.expectSuccess(s.Start())
	if ran := strings.Fields(s.Read(signs + "/units")); len(ran) != units || len(slices.Compact(slices.Sorted(slices.Values(ran)))) != units {
		t.Errorf("%d runs for %d units", len(ran), units)
	}
}

func TestProjectFillsDuringAQueue(t *testing.T) {
	s := newSlot(t)
	d := s.mount(s.ProjectDir)
	s.job(s.queue(4, "await go${unit} write ${project_dir}/out${unit} done append units ${unit}"))
	s.Write("go0", "")
	s.Write("go1", "")
	task := s.Start()
	s.Await(d.dir + "/out1")
	d.fillForGood()
	s.Write("go2", "")
	s.Write("go3", "")
	s.expectWait(task, "no space left")
	d.free()
	s.expectSuccess(s.Start())
	s.expectFile("units", "0 1 2 3")
}

func TestSlotIsFullAtTheEnd(t *testing.T) {
	s := newSlot(t)
	d := s.mount(s.Dir)
	s.job(s.step("write running x await go"))
	task := s.Start()
	s.Await("running")
	d.fillForGood()
	s.Write("go", "")
	s.expectSuccess(task)
	if report := s.Report(); report.EndReason != "done" {
		t.Errorf("the report is %+v", report)
	}
}

// Another program takes even the room that Allot kept for this.
func TestSlotIsFullAtTheFinishFile(t *testing.T) {
	s := newSlot(t)
	d := s.mount(s.Dir)
	s.job(s.step("append starts 0"))
	task, _ := s.startTraced(func(_ *testkit.Task, w write) {
		if w.call == "open" && strings.Contains(w.file, "boinc_finish_called") && w.nth == 1 {
			d.fill()
		}
	})
	s.awaitLog("cannot tell the client")
	d.free()
	s.expectSuccess(task)
	s.expectFile("starts", "0")
}

func TestNoRoomForTheZippedOutputs(t *testing.T) {
	for _, where := range []string{"slot", "project"} {
		t.Run(where, func(t *testing.T) {
			s := newSlot(t)
			d := s.mount(map[string]string{"slot": s.Dir, "project": s.ProjectDir}[where])
			s.Write(d.dir+"/filler", strings.Repeat("x", map[string]int{"slot": 2 << 20, "project": 3 << 20}[where]))
			result := s.Link("result", "result.zip")
			s.job(shell("echo 0 >>starts; head -c 1500000 /dev/urandom >out"), "[zip_output]\narchive = 'result'\npatterns = ['^out$']")
			s.expectWait(s.Start(), "it was full")
			d.free()
			s.expectSuccess(s.Start())
			s.expectFile("starts", "0")
			if unzip(t, result)["out"] != strings.TrimSpace(s.Read("out")) {
				t.Error("the zipped output differs")
			}
		})
	}
}

func TestAFullLedgerOrProjectIsNoReasonToStop(t *testing.T) {
	for _, name := range []string{"ledger before", "ledger during", "project before"} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			where, when, _ := strings.Cut(name, " ")
			d := s.mount(map[string]string{"ledger": s.Path("../../allot_ledger"), "project": s.ProjectDir}[where])
			s.Write("env.zip", zipOf(t, "tool.txt", "unpacked"))
			s.job("[[unpack]]\narchive = 'env.zip'\ninto = 'env'\ncache = true",
				s.step("write running x await go count 2 [ rest 0.1 ] await end"), shell("cp env/tool.txt out"))
			if when == "before" {
				d.fill()
			}
			task := s.Start()
			s.Await("running")
			d.fillForGood()
			s.Write("go", "")
			if where == "ledger" {
				s.awaitLog("cannot rely on the host's ledger")
			}
			s.Write("end", "")
			s.expectSuccess(task)
			s.expectFile("out", "unpacked")
		})
	}
}

func TestADiskThatStaysFullEndsInAClearError(t *testing.T) {
	s := newSlot(t)
	s.mount(s.ProjectDir).fill()
	s.job(s.step("write ${project_dir}/out x"))
	for range 80 {
		s.expectWait(s.Start(), "no space left")
	}
	s.expectFailure(s.Start(), "the disk may be to blame: cannot write to "+s.ProjectDir+": no space left on device")
	expectMention(t, uploaded(s.Stderr()), "granted 1 CPU", "fakeapp exited with code 99")
}

func TestProjectFillsUnderASharedOutputFile(t *testing.T) {
	const row = 100_000 // more than the file's last block has room for
	s := newSlot(t)
	d, shared := s.mount(s.ProjectDir), s.Link("all.csv", "result_0")
	s.job(fmt.Sprintf(`[[step]]
[step.workers]
units = 3
command = ['sh', '-c', 'until test -e go${unit}; do sleep 0.02; done; printf "%%0%dd\n" ${unit}']
stdout = 'all.csv'`, row-1))
	s.Write("go0", "")
	task := s.Start()
	testkit.WaitFor(t, "the first row", func() bool { return len(s.Read(shared)) == row })
	d.fillForGood()
	s.Write("go1", "")
	s.Write("go2", "")
	s.expectWait(task, "no space left")
	if size := len(s.Read(shared)); size != row {
		t.Errorf("%d bytes are in the file while the task waits", size)
	}
	d.free()
	s.expectSuccess(s.Start())
	if text := s.Read(shared); len(text) != 3*row || strings.ReplaceAll(text, "0", "") != "\n1\n2\n" {
		t.Errorf("%d bytes, which without zeros are %q", len(text), strings.ReplaceAll(text, "0", ""))
	}
}
