package nvidia

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"allot/gpu"
	"allot/internal/report"
	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
	"allot/internal/timeline"
)

var python = flag.String("python", "", "a Python that has PyTorch with CUDA; without it these tests are skipped")

// load multiplies matrices for some seconds, and waits for the card after every so many products.
const load = `
import sys, time, torch
seconds, batch = float(sys.argv[1]), int(sys.argv[2])
held = torch.empty(2_000_000_000, dtype=torch.uint8, device="cuda")
a = torch.randn(8192, 8192, dtype=torch.bfloat16, device="cuda")
b = a @ a
end = time.time() + seconds
while time.time() < end:
    for _ in range(batch):
        torch.mm(a, a, out=b)
    torch.cuda.synchronize()
print("GPU-" + str(torch.cuda.get_device_properties(0).uuid))
`

// smi returns what NVIDIA's own tool says of the first card.
func smi(t *testing.T, field string) string {
	t.Helper()
	if *python == "" {
		t.Skip("needs a real card, and -python")
	}
	out, err := exec.Command("nvidia-smi", "--id=0", "--query-gpu="+field, "--format=csv,noheader,nounits").Output()
	testkit.Check(t, err)
	return strings.TrimSpace(string(out))
}

func smiNumber(t *testing.T, field string) float64 {
	t.Helper()
	number, err := strconv.ParseFloat(smi(t, field), 64)
	testkit.Check(t, err)
	return number
}

func TestDoctorSeesTheCardAsTheDriversToolDoes(t *testing.T) {
	want := fmt.Sprint(smi(t, "name"), smi(t, "uuid"), smiNumber(t, "memory.total"), smi(t, "compute_cap"))
	out, _ := exec.Command(testkit.Allot(t), "doctor", "--json").Output() // it exits with 1 for a problem of any kind
	var found struct{ GPUs []gpu.Card }
	testkit.Check(t, json.Unmarshal(out, &found))
	if len(found.GPUs) == 0 {
		t.Fatalf("doctor sees no card: %s", out)
	}
	c := found.GPUs[0]
	got := fmt.Sprint(c.Name, c.UUID, float64(c.TotalMemory>>20), fmt.Sprintf("%d.%d", c.Capability/100, c.Capability%100))
	if got != want || !strings.HasSuffix(strings.ToLower(smi(t, "pci.bus_id")), c.PCIAddress) {
		t.Errorf("doctor sees %+v, and nvidia-smi %s", c, want)
	}
}

func TestTasksOfTheRealClientRunOnTheCard(t *testing.T) {
	name, uuid, mebibytes := smi(t, "name"), smi(t, "uuid"), smiNumber(t, "memory.total")
	environment, err := exec.Command(*python, "-c", "import json, sys; print(json.dumps([sys.prefix, sys.base_prefix]))").Output()
	testkit.Check(t, err)
	task := func(name, gpuMemory, more string) realclient.Task {
		job := fmt.Sprintf("[[step]]\ncommand = [%q, '-c', %q, '10', '10']\nstdout = 'card.txt'\ngpu_memory = %q\n%s", *python, load, gpuMemory, more)
		return realclient.Task{Name: name, Inputs: []realclient.File{{Name: "job.toml", Text: job}}, Outputs: []string{"card.txt"}}
	}
	app := realclient.App{Program: testkit.Allot(t), RealGPU: "NVIDIA", CPUs: 2}
	c := realclient.Start(t, realclient.Setup{App: app, Libraries: os.Getenv("LD_LIBRARY_PATH")},
		task("whole", fmt.Sprintf("%.0fMiB", mebibytes), ""), // the driver itself always holds some of that
		task("sandboxed", "3GB", "[sandbox]\nread = "+string(environment)),
		task("large", fmt.Sprintf("%.0fMiB", 2*mebibytes), ""))

	for _, task := range []string{"whole", "sandboxed"} {
		result, _ := c.WaitForSuccess(task)
		used := realclient.FullReport(t, result).GPU
		t.Logf("%s: %+v", task, used)
		if card, _ := c.Project.Upload(task, "card.txt"); card != uuid+"\n" {
			t.Errorf("task %s ran on %q, and not on %s", task, card, uuid)
		}
		if used == nil || used.Name != name || used.PeakMemory < 2e9 || used.PeakMemory > 4e9 || used.Utilization < 0.2 ||
			used.Watts < 10 || used.PeakCelsius < 20 || used.WrongCard {
			t.Errorf("task %s reports %+v:\n%s", task, used, result.Stderr)
		}
		if task == "sandboxed" {
			realclient.ExpectSandbox(t, result)
		}
	}
	if refused := c.WaitForResult("large"); realclient.FullReport(t, refused).EndReason != report.DoesNotFit || !strings.Contains(refused.Stderr, name) {
		t.Errorf("a task that needs twice the card's memory ended so:\n%s", refused.Stderr)
	}
}

// run returns the report and the timeline of the load, run at a terminal.
func run(t *testing.T, seconds, batch int, flags ...string) (report.Report, []timeline.Point) {
	t.Helper()
	args := append(append([]string{"run", "--gpu", "0", "--cpus", "2"}, flags...), "--", *python, "-c", load, strconv.Itoa(seconds), strconv.Itoa(batch))
	command := exec.Command(testkit.Allot(t), args...)
	command.Dir = t.TempDir()
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	record, err := timeline.Load(filepath.Join(command.Dir, timeline.File))
	testkit.Check(t, err)
	return record.Now.Report, record.Recent
}

// A program with a long queue of kernels keeps the card busy through a short pause.
func TestTheCardSettlesAtATemperatureLimit(t *testing.T) {
	idle := smiNumber(t, "temperature.gpu")
	free, _ := run(t, 30, 10)
	limit := float64(int(idle+float64(free.GPU.PeakCelsius)) / 2)
	t.Logf("%g degrees at first, and %d with no limit; the limit is %g", idle, free.GPU.PeakCelsius, limit)
	for _, batch := range []int{10, 500} {
		_, points := run(t, 100, batch, "--max-temperature", fmt.Sprint(limit))
		late := timeline.Total(points[len(points)-35 : len(points)-5])
		t.Logf("with %d kernels queued: %+v degrees, and paused for %.2f of the time", batch, late.Celsius, late.Cooling/late.Running)
		if late.Celsius.Mean < limit-2 || late.Celsius.Mean > limit+2 {
			t.Errorf("with %d kernels queued the card stays at %.1f degrees", batch, late.Celsius.Mean)
		}
	}
}
