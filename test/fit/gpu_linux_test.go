//go:build cgo

package fit

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/profile"
	"allot/internal/state"
	"allot/internal/testkit"
)

// gpuHost has three cards, which the client has numbered fastest first: Fast, Middle, Slow.
func gpuHost(t *testing.T) *host {
	h := newHost(t, 4000*mb)
	if out, err := exec.Command("gcc", "-shared", "-fPIC", "-o", filepath.Join(h.dir, "libnvidia-ml.so.1"), "testdata/nvml_stub.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	info := "<coprocs>\n<warning>R&D <odd></warning>\n"
	for _, bus := range []int{0x41, 0x81, 0x01} {
		info += fmt.Sprintf("<coproc_cuda>\n<pci_info>\n<bus_id>%d</bus_id>\n<device_id>0</device_id>\n<domain_id>0</domain_id>\n</pci_info>\n</coproc_cuda>\n", bus)
	}
	testkit.Check(t, os.WriteFile(filepath.Join(h.dir, "coproc_info.xml"), []byte(info+"</coprocs>\n"), 0o644))
	return h
}

func (h *host) gpuSlot(device int, job string) *slot {
	s := h.slot(job)
	s.Init.GPUType, s.Init.GPUDevice = "NVIDIA", device
	s.Env = append(s.Env, "LD_LIBRARY_PATH="+h.dir)
	return s
}

const tellsItsCard = `[[step]]
command = ["sh", "-c", 'echo "$1 [$CUDA_VISIBLE_DEVICES]" > started', "sh", "${gpu}"]
`

func TestEachDeviceNumberReachesItsCard(t *testing.T) {
	h := gpuHost(t)
	for device, want := range map[int]string{0: "0 [GPU-fast]", 1: "0 [GPU-middle]", 2: "0 [GPU-slow]", -1: "-1 [-1]"} {
		s := h.gpuSlot(device, tellsItsCard)
		s.start()
		s.mustFinish()
		s.mustSay("started", want)
	}
}

func TestClientsNumberingIsKeptWhereTheAppMayUseIt(t *testing.T) {
	h := gpuHost(t)
	stock := h.gpuSlot(2, "")
	testkit.Check(t, os.Remove(stock.Path("job.toml")))
	stock.Write("job.xml", `<job_desc><task><application>/bin/sh</application>
		<command_line>-c 'echo $GPU_DEVICE_NUM [$CUDA_VISIBLE_DEVICES] > started'</command_line></task></job_desc>`)
	hidden := h.gpuSlot(2, tellsItsCard)
	hidden.Env = append(hidden.Env, "CUDA_VISIBLE_DEVICES=GPU-fast")
	for s, want := range map[*slot]string{stock: "2 []", hidden: "2 [GPU-fast]"} {
		s.start()
		s.mustFinish()
		s.mustSay("started", want)
	}
}

func TestGPUNeeds(t *testing.T) {
	h := gpuHost(t)
	for need, want := range map[string][2]string{
		"gpu_memory = '13GB'":            {"boinc_finish_called", "13 GB of GPU memory"},
		"gpu_compute_capability = '8.0'": {"boinc_finish_called", "8.0"},
		"gpu_memory = '8GB'":             {"boinc_temporary_exit", "needs 8 GB, and 7 GB is free on the Middle 12G"},
	} {
		s := h.gpuSlot(1, tellsItsCard+need)
		s.start().Wait()
		s.mustSay(want[0], want[1])
	}
	for i, device := range []int{0, 0, 2} { // the second wants what the first has claimed
		s := h.gpuSlot(device, holds(t, 10)+fmt.Sprintf("gpu_memory = '%dGB'", []int{13, 13, 3}[i]))
		if s.start(); s.admitted() != (i != 1) {
			t.Errorf("task %d on card %d", i, device)
		}
	}
}

func TestUseIsSampledAndAWrongCardNamed(t *testing.T) {
	s := gpuHost(t).gpuSlot(0, `[[step]]
command = ["sh", "-c", 'echo 1 $$ > on_card; until [ -e move ]; do sleep 0.1; done; echo 0 $$ > on_card; until [ -e go ]; do sleep 0.1; done']`)
	s.start()
	testkit.WaitFor(t, "its use of the right card", func() bool { return strings.Contains(s.host.status("--json"), "1500000000") })
	s.Write("move", "x")
	testkit.WaitFor(t, "the warning", func() bool { return strings.Contains(s.Stderr(), "wrong GPU: it uses the Slow 4G") })
	s.mustFinish()
	s.mustSay("stderr.txt", `"gpu":{"name":"Fast 24G","utilization":0.8,"peak_memory_bytes":1500000000,"watts":240,"peak_celsius":58,"wrong_card":true}`)
}

func TestRestartOnAnotherModel(t *testing.T) {
	const hour = 3600
	for portable, want := range map[bool]string{true: "resumed", false: "afresh"} {
		t.Run(want, func(t *testing.T) {
			s := gpuHost(t).gpuSlot(0, fmt.Sprintf(`[[step]]
command = ["sh", "-c", 'if [ -e saved ]; then echo resumed; else echo afresh; fi > how; echo x > saved; until [ -e go ]; do sleep 0.1; done']
checkpoint_file = "saved"
checkpoint_portable = %v`, portable))
			s.start().AwaitStatus("a checkpoint", func(status testkit.Status) bool { return status.CheckpointCPU > 0 })
			s.task.Quit()
			s.task.Wait()
			s.pretendItRanFor(hour)
			s.Init.GPUDevice = 2
			s.start()
			s.mustFinish()
			s.mustSay("how", want)
			s.mustSay("stderr.txt", "checkpointed on a Fast 24G, and now has a Slow 4G")
			profiles, err := profile.List(s.host.dir)
			if err != nil || len(profiles) != 1 || (profiles[0].Steps[0].Typical().Seconds >= hour) != portable {
				t.Errorf("work that is done again must count once, but the profiles are %+v, %v", profiles, err)
			}
		})
	}
}

func (s *slot) pretendItRanFor(seconds float64) {
	var saved state.State
	testkit.Check(s.host.t, json.Unmarshal([]byte(s.Read(state.File)), &saved))
	saved.Step.Seen = state.Seen{Seconds: seconds, Memory: state.Memory{Main: mb}}
	text, err := json.Marshal(saved)
	testkit.Check(s.host.t, err)
	s.Write(state.File, string(text))
}

func TestHungDriverBlocksNeitherSuspendNorQuit(t *testing.T) {
	for _, when := range []string{"at the start", "while running"} {
		t.Run(when, func(t *testing.T) {
			s := gpuHost(t).gpuSlot(0, holds(t, 10))
			if when == "at the start" {
				s.Write("hang", "x")
			}
			if s.start(); when == "while running" {
				s.admitted()
				s.Write("hang", "x")
			}
			testkit.WaitFor(t, "the driver to hang", func() bool { return s.Exists("hanging") })
			s.task.Suspend()
			s.task.Quit()
			if exit := s.task.Wait(); exit.Code != 0 || !strings.Contains(s.Stderr(), "asked it to quit") || strings.Contains(s.Stderr(), "does not answer") {
				t.Errorf("%+v", exit)
			}
			s.AwaitClean()
		})
	}
}

func TestTheJobsOwnVariableCannotPickAnotherCard(t *testing.T) {
	h := gpuHost(t)
	for value, want := range map[string]string{"${gpu}": "0 [GPU-slow]", "": "0 []"} {
		s := h.gpuSlot(2, tellsItsCard+fmt.Sprintf("env = { CUDA_VISIBLE_DEVICES = '%s' }", value))
		s.start()
		s.mustFinish()
		s.mustSay("started", want)
	}
}

func TestSavedWorkWaitsForACardThatFits(t *testing.T) {
	s := gpuHost(t).gpuSlot(0, holds(t, 10)+"gpu_memory = '6GB'\ncheckpoint_file = 'started'")
	s.start().AwaitStatus("a checkpoint", func(status testkit.Status) bool { return status.CheckpointCPU > 0 })
	s.task.Quit()
	s.task.Wait()
	s.Init.GPUDevice = 2
	s.start().Wait()
	s.mustSay("boinc_temporary_exit", "cannot continue on the Slow 4G", "exclude_gpu")
}
