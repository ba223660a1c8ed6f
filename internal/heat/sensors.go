package heat

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"allot/internal/lazy"
)

// cpuSensors are the files, under the root of sysfs, that hold a CPU's temperature in thousandths of a degree.
type cpuSensors []string

var (
	// A board's own sensors, such as acpitz, are left out: they may be anywhere, and some never change.
	cpuDrivers = []string{"coretemp", "k10temp", "k8temp", "zenpower", "via_cputemp"}
	// A system on a chip has thermal zones in place of those, which its device tree names.
	cpuZones = lazy.Regexp(`(?i)^(x86_pkg_temp|soc[-_]thermal)$|cpu|^(big|little)core`)
	// Of a driver's sensors, those with the first of these labels that it has stand for the whole CPU. Reading each
	// of Intel's cores would wake them all, and on some Ryzens Tctl is up to 27 degrees above Tdie.
	wholeCPULabels = []string{"Package id", "Physical id", "Tdie", "Tctl", ""}
)

// CPUCelsius returns the CPU's temperature, or 0 with no sensor. sys is the root of sysfs.
func CPUCelsius(sys fs.FS) float64 { return findCPUSensors(sys).hottest(sys) }

// findCPUSensors returns nothing on a host that has none, as under Windows or in a virtual machine.
func findCPUSensors(sys fs.FS) (sensors cpuSensors) {
	for _, name := range glob(sys, "class/hwmon/*/name") {
		if slices.Contains(cpuDrivers, readLine(sys, name)) {
			sensors = append(sensors, wholeCPU(sys, glob(sys, path.Dir(name)+"/temp*_input"))...)
		}
	}
	if len(sensors) > 0 {
		return sensors
	}
	for _, kind := range glob(sys, "class/thermal/thermal_zone*/type") {
		if cpuZones().MatchString(readLine(sys, kind)) {
			sensors = append(sensors, path.Dir(kind)+"/temp")
		}
	}
	return sensors
}

func wholeCPU(sys fs.FS, inputs []string) (chosen []string) {
	for _, label := range wholeCPULabels {
		for _, input := range inputs {
			if strings.HasPrefix(readLine(sys, strings.TrimSuffix(input, "input")+"label"), label) {
				chosen = append(chosen, input)
			}
		}
		if len(chosen) > 0 {
			break
		}
	}
	return chosen
}

// hottest returns 0 if no sensor gives a reading.
func (s cpuSensors) hottest(sys fs.FS) (celsius float64) {
	const implausible = 150_000 // a broken sensor often says 255 degrees
	for _, file := range s {
		if thousandths, err := strconv.Atoi(readLine(sys, file)); err == nil && thousandths < implausible {
			celsius = max(celsius, float64(thousandths)/1000)
		}
	}
	return celsius
}

func glob(sys fs.FS, pattern string) []string {
	matches, _ := fs.Glob(sys, pattern) // only a bad pattern fails
	return matches
}

func readLine(sys fs.FS, name string) string {
	text, _ := fs.ReadFile(sys, name) // a sensor that is missing or failing gives no text
	return strings.TrimSpace(string(text))
}
