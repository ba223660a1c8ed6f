package doctor

import (
	"io/fs"

	"allot/internal/heat"
)

// checkTemperature says whether a temperature limit could hold for the CPU. sys is the root of sysfs.
func (r *Report) checkTemperature(sys fs.FS) {
	if celsius := heat.CPUCelsius(sys); celsius > 0 {
		r.add("temperature", OK, "", "the CPU is at %.0f C", celsius)
		return
	}
	r.add("temperature", Note, "on Linux, load the module coretemp or k10temp; Windows and virtual machines offer no sensor",
		"no sensor of the CPU can be read, so a temperature limit would hold only for a card")
}
