package rehearsal

import (
	"allot/internal/advice"
	"allot/internal/plural"
	"allot/internal/size"
	"allot/plan"
)

func checkThreads(r *record) (f findings) {
	for _, run := range r.runs {
		if wide := run.tooWide; wide != nil {
			return oneFinding(Fail, "%s kept %s, so the cap holds it back and CPU time is lost; %s", r.job.StepLabel(wide.StepNumber-1), wide.Finding(), wide.Advice())
		}
	}
	if r.ran() < shortestJudged {
		return oneFinding(Unchecked, "%s", r.whyNotReached())
	}
	return oneFinding(Pass, "no step kept more threads busy than its plan has")
}

// A peak differs from run to run, and a small program's is mostly its C library's.
const memoryMargin, memorySlack = 1.1, 10_000_000

func checkMemory(r *record) (f findings) {
	var planned, peak uint64
	for _, run := range r.runs {
		here, _ := advice.Peak(r.job, plan.Make(r.job, plan.Grant{CPUs: run.cpus}))
		planned, peak = max(planned, here), max(peak, run.peakMemory) // the task's peak covers all of its runs so far
		if planned > 0 && float64(peak) > memoryMargin*float64(planned)+memorySlack {
			return oneFinding(Fail, "the task used %s of memory at a grant of %s, and the job plans for %s, so hosts with too little would get it; raise memory to what 'allot run --measure' prints",
				size.Format(peak), plural.Of(run.cpus, "CPU"), size.Format(planned))
		}
	}
	switch bound := r.Workunit.MemoryBound; {
	case planned == 0 && peak > bound:
		return oneFinding(Fail, "the task used %s of memory, and the job declares none, so the server plans for %s; %s", size.Format(peak), size.Format(bound),
			r.howToAdd("declare memory in its step", "give create_work a higher --rsc_memory_bound, or convert the job and declare memory"))
	case peak == 0:
		return oneFinding(Unchecked, "%s", r.whyNotReached())
	case planned == 0:
		return oneFinding(Pass, "the task used %s; the job declares no memory, so the server plans for %s", size.Format(peak), size.Format(bound))
	}
	return oneFinding(Pass, "the task used %s of the %s planned", size.Format(peak), size.Format(planned))
}

func checkDisk(r *record) findings {
	used, bound := size.Format(r.peakDisk), size.Format(r.Workunit.DiskBound)
	if r.peakDisk > r.Workunit.DiskBound {
		return oneFinding(Fail, "the task used %s of disk, and its rsc_disk_bound is %s, at which the client aborts it; write less, or give a larger --disk here and to release", used, bound)
	}
	return oneFinding(Pass, "the task used %s of its bound of %s", used, bound)
}

func checkProcesses(r *record) (f findings) {
	const most = 3
	for _, message := range r.leftovers[:min(len(r.leftovers), most)] {
		f.add(Fail, "a process was left behind: %s", message)
	}
	if r.survivors != "" {
		f.add(Fail, "a process was left behind, and outlived Allot: %s; see that no step starts a program as another user", r.survivors)
	}
	return f.orElse(Pass, "no step left a process running")
}
