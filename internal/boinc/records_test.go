package boinc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func summarize(cards []RecordedGPU) string {
	var lines []string
	for _, c := range cards {
		lines = append(lines, fmt.Sprintf("%d: %s, %d", c.Device, c.Name, c.Memory))
	}
	return strings.Join(lines, "; ")
}

// Client 7.20.5 wrote testdata/coproc_info.xml, with Mesa's software device as a GPU and as a CPU.
func TestTheRealClientsRecordOfMesasDevice(t *testing.T) {
	const name = "llvmpipe (LLVM 15.0.6, 256 bits)"
	for gpuType, want := range map[string]string{"Mesa/X.org": "0: " + name + ", 2147483648", name: "0: " + name + ", 2147483648", "ATI": "", "": ""} {
		if got := summarize(InitData{BoincDir: "testdata", GPUType: gpuType}.RecordedGPUs()); got != want {
			t.Errorf("%q: %s", gpuType, got)
		}
	}
}

func TestWhatTheClientRecordedOfATasksType(t *testing.T) {
	block := func(tag, name, vendor string, memory, device, index int) string {
		return fmt.Sprintf("<%s>\r\n<name>%s</name><vendor>%s</vendor><global_mem_size>%d</global_mem_size>"+
			"<device_num>%d</device_num><opencl_device_index>%d</opencl_device_index></%[1]s>\r\n", tag, name, vendor, memory, device, index)
	}
	inUse := func(tag string, count int, name, vendor string) string {
		return fmt.Sprintf("<%s><count>%d</count><coproc_opencl><name>%s</name><vendor>%s</vendor>"+
			"<global_mem_size>7</global_mem_size></coproc_opencl></%[1]s>", tag, count, name, vendor)
	}
	info := "<coprocs><warning>R&D <odd></warning>" + block("ati_opencl", "A & B", "AMD", 1, 0, 0) + block("ati_opencl", "C", "AMD", 2, 1, 0) +
		block("intel_gpu_opencl", "D", "Intel", 3, 0, 0) + block("other_opencl", "E", "Acme", 4, 0, 0) + block("other_opencl", "F", "Acme", 5, 0, 1)
	for name, c := range map[string]struct {
		info, coprocs, gpuType string
		device, index          int
		want                   string
	}{
		"AMD":                    {info, inUse("coproc_ati", 1, "C", "AMD"), "ATI", 1, 0, "0: A & B, 1; 1: C, 2"},
		"Intel":                  {info, "", "intel_gpu", 0, 0, "0: D, 3"},
		"another maker's second": {info, "", "Acme", 0, 1, "0: F, 5"},
		"cut short":              {info[:strings.Index(info, "<name>C")+30], "", "ATI", 0, 0, "0: A & B, 1"},
		"init_data.xml alone":    {"", inUse("coproc_intel_gpu", 1, "D", "Intel") + inUse("coproc_ati", 1, "C", "AMD"), "ATI", 1, 0, "1: C, 7"},
		"only the best of two":   {"", inUse("coproc_ati", 2, "C", "AMD"), "ATI", 1, 1, ""},
		"another maker's one":    {"", inUse("coproc", 1, "E", "Acme"), "Acme", 0, 0, "0: E, 7"},
		"another maker's two":    {"", inUse("coproc", 1, "E", "Acme") + inUse("coproc", 1, "F", "Acme"), "Acme", 0, 1, ""},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "coproc_info.xml"), []byte(c.info), 0o600); err != nil {
			t.Fatal(err)
		}
		data := ParseInitData(fmt.Sprintf("<app_init_data><boinc_dir>%s</boinc_dir><gpu_type>%s</gpu_type><gpu_device_num>%d</gpu_device_num>"+
			"<gpu_opencl_dev_index>%d</gpu_opencl_dev_index><host_info><coprocs>%s</coprocs></host_info></app_init_data>", dir, c.gpuType, c.device, c.index, c.coprocs))
		if got := summarize(data.RecordedGPUs()); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
