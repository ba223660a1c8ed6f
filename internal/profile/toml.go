package profile

import (
	"fmt"
	"math"
	"strings"

	"github.com/BurntSushi/toml"
)

// WithMargin adds a tenth: a plan that fits exactly would fail on the next task's slightly larger peak.
func WithMargin(bytes uint64) uint64 { return bytes + bytes/10 }

// TOML returns the figures as lines for a job.toml, without those that were not seen. ofStep is more
// lines for the step, which must come before the table of its workers.
func (s Sample) TOML(stepName, ofStep string) string {
	var text strings.Builder
	memory := func(key string, bytes uint64) {
		if bytes > 0 {
			fmt.Fprintf(&text, "%s = \"%.0fMB\"\n", key, math.Ceil(float64(WithMargin(bytes))/1e6))
		}
	}
	name, _ := toml.Marshal(stepName)
	fmt.Fprintf(&text, "\n[[step]]\nname = %s\n", name)
	if s.MainCPU >= 0.005 {
		fmt.Fprintf(&text, "cpu = %.2f\n", s.MainCPU)
	}
	memory("memory", s.MainMemory)
	memory("gpu_memory", s.GPUMemory)
	text.WriteString(ofStep)
	if s.Workers > 0 {
		fmt.Fprintf(&text, "\n[step.workers] # with %d running\ncpu = %.2g\n", s.Workers, max(s.WorkerCPU, 0.001))
		memory("memory", s.WorkerMemory)
	}
	return text.String()
}
