package plan

import (
	"fmt"
	"strconv"
	"strings"

	"allot/internal/plural"
	"allot/internal/size"
)

func describeGrant(g Grant) string {
	parts := []string{plural.Of(g.CPUs, "CPU") + source(g.CPUsSource)}
	switch {
	case g.MemoryLimit > g.Memory:
		parts = append(parts, size.Format(g.Memory)+" to "+size.Format(g.MemoryLimit)+" of memory"+source(g.MemorySource))
	case g.Memory > 0:
		parts = append(parts, size.Format(g.Memory)+" of memory"+source(g.MemorySource))
	}
	switch {
	case g.GPUMemory > 0:
		parts = append(parts, fmt.Sprintf("GPU %s (%s)", g.GPU, size.Format(g.GPUMemory)))
	case g.GPU != "":
		parts = append(parts, "GPU "+g.GPU)
	case g.GPUAssigned:
		parts = append(parts, "a GPU that Allot cannot see")
	}
	return "granted " + strings.Join(parts, ", ")
}

func source(name string) string {
	if name == "" {
		return ""
	}
	return " (" + name + ")"
}

// describe says what will start, and why that many.
func (z *sizing) describe(step Step) string {
	w := z.step.Workers
	var text string
	switch {
	case z.step.Daemon:
		text = "a daemon with " + plural.Of(step.Threads, "thread")
	case w == nil:
		text = "one program with " + plural.Of(step.Threads, "thread")
	case z.step.HasInputs():
		text = fmt.Sprintf("a unit for each input, %d at a time, with %s each", z.workers, plural.Of(step.WorkerThreads, "thread"))
	case z.step.IsQueue():
		text = fmt.Sprintf("%s, %d at a time, with %s each", plural.Of(w.Units, "unit"), z.workers, plural.Of(step.WorkerThreads, "thread"))
	case w.Packed && w.Units > 0:
		text = fmt.Sprintf("%s packed into %s, %s in the main process",
			plural.Of(w.Units, "unit"), plural.Of(z.workers, "worker"), plural.Of(step.Threads, "thread"))
	case w.Packed:
		text = fmt.Sprintf("%s, %s in the main process", plural.Of(z.workers, "packed worker"), plural.Of(step.Threads, "thread"))
	default:
		text = fmt.Sprintf("%s with %s each", plural.Of(z.workers, "worker"), plural.Of(step.WorkerThreads, "thread"))
	}
	if step.Memory > 0 {
		text += ", " + size.Format(step.Memory)
	}
	if w == nil {
		return text
	}
	return text + "; " + z.why()
}

// why names the limit that decided the count, with its figures.
func (z *sizing) why() string {
	w := z.step.Workers
	switch z.limitedBy {
	case ByRequest:
		return "as requested"
	case ByMemory:
		return fmt.Sprintf("limited by memory: %s, less %s, at %s each",
			size.Format(z.room), size.Format(z.memoryOf(0)), size.Format(w.Memory))
	case ByMax:
		return fmt.Sprintf("limited by the job's max of %d", w.Max)
	case ByMin:
		return fmt.Sprintf("raised to the job's min of %d", w.Min)
	case ByEven:
		return "limited by even: the count must divide " + plural.Of(w.Units, "unit")
	}
	cpus, reserved := number(z.grant.CPUs), z.beside.cpu
	if !w.Packed {
		reserved = reserved.plus(decimal(z.step.CPU))
	}
	if reserved.Sign() > 0 {
		cpus += ", less " + number(reserved.float())
	}
	if w.Packed {
		return "limited by CPU: " + cpus + ", rounded up"
	}
	return fmt.Sprintf("limited by CPU: %s, at %s each", cpus, number(w.CPU))
}

func (z *sizing) memoryMisfit() string {
	if z.fits(z.workers) {
		return ""
	}
	need, have := distinguish(z.memoryOf(z.workers), z.room)
	text := "it needs " + need + " of memory"
	if z.workers > 0 {
		text += " with " + plural.Of(z.workers, "worker")
	}
	if z.beside.memory > 0 {
		text += " beside the daemons"
	}
	return text + " and may use " + have + source(z.grant.MemorySource) + "; allow more memory, or use a larger host"
}

func (z *sizing) gpuMisfit() string {
	wanted := z.step.GPUMemory + z.beside.gpuMemory
	if z.grant.GPUMemory == 0 || wanted <= z.grant.GPUMemory {
		return ""
	}
	need, have := distinguish(wanted, z.grant.GPUMemory)
	return fmt.Sprintf("it needs %s of GPU memory and the card%s has %s; use a larger card", need, source(z.grant.GPU), have)
}

func (z *sizing) capabilityMisfit() string {
	need, have := z.step.GPUCapability, z.grant.GPUCapability
	if have == 0 || need <= have {
		return ""
	}
	return fmt.Sprintf("it needs compute capability %s and the card%s has %s; use a newer card",
		capability(need), source(z.grant.GPU), capability(have))
}

func capability(n int) string { return fmt.Sprintf("%d.%d", n/100, n%100) }

// distinguish formats two sizes, in bytes if they would round to the same text.
func distinguish(a, b uint64) (string, string) {
	if size.Format(a) == size.Format(b) {
		return fmt.Sprintf("%d bytes", a), fmt.Sprintf("%d bytes", b)
	}
	return size.Format(a), size.Format(b)
}

func number(f float64) string { return strconv.FormatFloat(f, 'g', 10, 64) }
