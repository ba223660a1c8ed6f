package heat

import (
	"testing"
	"testing/fstest"
)

// sysfs takes names under /sys/class and their texts, in turns.
func sysfs(pairs ...string) fstest.MapFS {
	tree := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		tree["class/"+pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1] + "\n")}
	}
	return tree
}

func TestTheCPUsSensorIsFoundAmongTheOthers(t *testing.T) {
	const a, b, zone0, zone1 = "hwmon/hwmon0/", "hwmon/hwmon12/", "thermal/thermal_zone0/", "thermal/thermal_zone1/"
	for name, test := range map[string]struct {
		tree fstest.MapFS
		want float64
	}{
		"Intel's package, not a core or the disk": {sysfs(a+"name", "nvme", a+"temp1_input", "90000", b+"name", "coretemp",
			b+"temp1_label", "Package id 0", b+"temp1_input", "61000", b+"temp2_label", "Core 0", b+"temp2_input", "62000"), 61},
		"the hotter of two sockets": {sysfs(a+"name", "coretemp", a+"temp1_label", "Package id 0", a+"temp1_input", "50000",
			b+"name", "coretemp", b+"temp1_label", "Package id 1", b+"temp1_input", "70000"), 70},
		"the hottest core where there is no package": {sysfs(a+"name", "coretemp", a+"temp2_label", "Core 0", a+"temp2_input", "55000",
			a+"temp3_label", "Core 1", a+"temp3_input", "58000"), 58},
		"Tdie, since Tctl has an offset": {sysfs(a+"name", "k10temp", a+"temp1_label", "Tctl", a+"temp1_input", "87250",
			a+"temp2_label", "Tdie", a+"temp2_input", "60250"), 60.25},
		"Tctl where there is no Tdie": {sysfs(a+"name", "k10temp", a+"temp1_label", "Tctl", a+"temp1_input", "66500",
			a+"temp3_label", "Tccd1", a+"temp3_input", "71000"), 66.5},
		"an old AMD with no labels": {sysfs(a+"name", "k10temp", a+"temp1_input", "44000"), 44},
		"a Raspberry Pi":            {sysfs(zone0+"type", "cpu-thermal", zone0+"temp", "67196"), 67.196},
		"a chip with several zones": {sysfs(zone0+"type", "gpu-thermal", zone0+"temp", "80000", zone1+"type", "bigcore0-thermal", zone1+"temp", "64000"), 64},
		"Intel with no coretemp":    {sysfs(zone0+"type", "acpitz", zone0+"temp", "27800", zone1+"type", "x86_pkg_temp", zone1+"temp", "73000"), 73},
		"only the board's and a card's": {sysfs(zone0+"type", "acpitz", zone0+"temp", "27800",
			a+"name", "amdgpu", a+"temp1_input", "75000"), 0},
		"a broken sensor beside a good one": {sysfs(a+"name", "k10temp", a+"temp1_input", "255000", b+"name", "k10temp", b+"temp1_input", "52000"), 52},
		"an empty, a negative and a missing reading": {sysfs(a+"name", "coretemp", a+"temp1_input", "", a+"temp2_input", "-128000",
			b+"name", "coretemp"), 0},
		"no sensors": {sysfs(), 0},
	} {
		if got := CPUCelsius(test.tree); got != test.want {
			t.Errorf("%s: %g degrees, want %g", name, got, test.want)
		}
	}
}
