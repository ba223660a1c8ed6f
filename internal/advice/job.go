package advice

import (
	"cmp"

	"allot/internal/job"
	"allot/plan"
)

// JobNeed returns what the job declares that it needs on the machine, with as many workers as that
// can hold. The caller adds the names.
func JobNeed(j *job.Job, m Machine) Need {
	least, most := m.usableMemory()
	grant := plan.Grant{CPUs: float64(m.UsableCPUs()), Memory: least, MemoryLimit: most}
	need := Need{GPU: UsesGPU(j)}
	if j.GPUs > 1 {
		need.GPUs = j.GPUs
	}
	for i, step := range plan.Make(j, grant).Steps {
		if declared := j.Steps[i]; declared.CPU == 0 && declared.Workers == nil {
			step.CPUNeed += float64(declared.Threads)
		}
		need.CPUs = max(need.CPUs, step.CPUNeed)
		if step.LimitedBy == plan.ByMemory && step.Workers > 0 {
			need.NarrowedBy = ByMemory
		} else if step.LimitedBy == plan.ByCPU && step.CPUNeed <= grant.CPUs && !j.Steps[i].Workers.Packed {
			need.NarrowedBy = cmp.Or(need.NarrowedBy, ByCPU)
		}
	}
	// Packed workers follow the grant, so memory is that of the grant that will be advised.
	grant.CPUs = min(grant.CPUs, need.wholeCPUs())
	need.Memory, need.GPUMemory = Peak(j, plan.Make(j, grant))
	return need
}

// Peak returns the memory and GPU memory of a plan's largest step, with the daemons beside it.
func Peak(j *job.Job, p plan.Plan) (memory, gpuMemory uint64) {
	var daemons, gpuDaemons uint64
	for i, step := range j.Steps {
		if step.Daemon {
			daemons, gpuDaemons = daemons+p.Steps[i].Memory, gpuDaemons+step.GPUMemory
		} else {
			memory, gpuMemory = max(memory, p.Steps[i].Memory), max(gpuMemory, step.GPUMemory)
		}
	}
	return memory + daemons, gpuMemory + gpuDaemons
}

// UsesGPU reports whether the job asks something of a card, or tells a program its card's number.
func UsesGPU(j *job.Job) bool {
	return j.NeedsGPU() || j.TellsPrograms("gpu", "boinc_gpu", "gpus", "gpu_vendor", "opencl_device")
}
