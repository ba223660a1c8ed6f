package heat

import (
	"testing"
	"testing/fstest"
)

// Whatever another chip's files say, they cannot hide a hot CPU or give an impossible temperature.
func FuzzCPUSensors(f *testing.F) {
	f.Add("k10temp\n", "Tctl\n", "91250\n")
	f.Add("coretemp", "", "255000")
	f.Add("acpitz", "Package id 1", "-5")
	f.Fuzz(func(t *testing.T, driver, label, reading string) {
		sys := fstest.MapFS{}
		for name, text := range map[string]string{
			"hwmon0/name": driver, "hwmon0/temp1_label": label, "hwmon0/temp1_input": reading,
			"hwmon1/name": "coretemp\n", "hwmon1/temp1_label": "Package id 0\n", "hwmon1/temp1_input": "70000\n",
		} {
			sys["class/hwmon/"+name] = &fstest.MapFile{Data: []byte(text)}
		}
		if celsius := CPUCelsius(sys); !(celsius >= 70 && celsius < 150) {
			t.Fatalf("got %v", celsius)
		}
	})
}
