package proc

import "time"

// OwnCPU returns the CPU time of this process and of the live helpers that StartBeside started. It
// falls when such a helper ends.
func OwnCPU() time.Duration {
	total, _ := cpuClock(0) // 0 is the caller
	for pid := range outsiders {
		used, _ := cpuClock(pid)
		total += used
	}
	return total
}
