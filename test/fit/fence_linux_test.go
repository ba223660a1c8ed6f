//go:build cgo

package fit

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// tellsItsCards writes what a program is told to the file "started", as macros and then as variables.
const tellsItsCards = `[[step]]
command = ["sh", "-c", 'echo "$1 $ALLOT_GPUS $ALLOT_GPU_VENDOR $ALLOT_OPENCL_DEVICE [$${CUDA_VISIBLE_DEVICES-unset}]" > started', "sh", "${gpus} ${gpu_vendor}"]
`

// readsItsCard takes the client's number for itself, as BOINC's library does, and exits with 1 if a fence is up.
const readsItsCard = `#include <stdio.h>
#include <stdlib.h>
int main(void) {
	FILE *in = fopen("init_data.xml", "r"), *out = fopen("started", "w");
	char line[4096];
	int device = -1;
	while (fgets(line, sizeof line, in)) sscanf(line, "<gpu_device_num>%d", &device);
	fprintf(out, "device %d\n", device);
	return getenv("CUDA_VISIBLE_DEVICES") != NULL;
}`

func TestAProgramThatGoesByTheClientsNumberFindsTheSecondCard(t *testing.T) {
	h := gpuHost(t)
	const unfenced, fenced = "1 nvidia 1 nvidia 1 [unset]", "0 nvidia 0 nvidia 0 [GPU-middle]"
	const script = "grep gpu_device_num init_data.xml > started; echo [$CUDA_VISIBLE_DEVICES] >> started"
	inOpenCLClass := func(s *slot) { s.Init.Extra += "<plan_class>opencl_nvidia_101</plan_class>\n" }
	for name, c := range map[string]struct {
		job, want string
		prepare   func(*slot)
	}{
		"with no sign":          {job: tellsItsCards, want: fenced},
		"gpu_fence":             {job: "gpu_fence = false\n" + tellsItsCards, want: unfenced},
		"a step's":              {job: tellsItsCards + "gpu_fence = false", want: unfenced},
		"another step's":        {job: tellsItsCards + "[[step]]\ncommand = ['true']\ngpu_fence = false", want: fenced},
		"the OpenCL index":      {job: tellsItsCards + "env.DEVICE = '${opencl_device}'", want: unfenced},
		"resume_command":        {job: tellsItsCards + "checkpoint_file = 'c'\nresume_command = ['a', '${boinc_gpu}']", want: unfenced},
		"an OpenCL class":       {strings.Replace(tellsItsCards, "${gpus}", "1", 1), unfenced, inOpenCLClass},
		"${gpus} in that class": {tellsItsCards, fenced, inOpenCLClass},
		"a passed --device":     {tellsItsCards + "append_args = true", unfenced, func(s *slot) { s.Args = append(s.Args, "--passthrough_child", "--device", "1") }},
		"a command":             {job: "[[step]]\ncommand = ['sh', '-c', '" + script + "']", want: "1</gpu_device_num>\n[]"},
		"a script":              {"[[step]]\ncommand = ['sh', 'run.sh']", "1</gpu_device_num>\n[]", func(s *slot) { s.Write("run.sh", script) }},
		"another step's script": {tellsItsCards + "[[step]]\ncommand = ['sh', '-c', 'grep gpu_device_num init_data.xml']", fenced, nil},
		"a fenced script":       {"[[step]]\ncommand = ['sh', 'run.sh']\ngpu_fence = true", "[GPU-middle]", func(s *slot) { s.Write("run.sh", script) }},
		"a program in an archive": {"[[unpack]]\narchive = 'env.tar'\ninto = 'env'\nactivate = true\n[[step]]\ncommand = ['reader']", "device 1", func(s *slot) {
			s.Write("reader.c", readsItsCard)
			s.run("sh", "-c", "mkdir bin && gcc -o bin/reader reader.c && tar cf env.tar bin && rm -r bin reader.c")
		}},
		"a converted job.xml": {"", "[]", func(s *slot) {
			s.Write("job.xml", `<job_desc><task><application>/bin/sh</application>
				<command_line>-c 'echo [$CUDA_VISIBLE_DEVICES] > started'</command_line></task></job_desc>`)
			s.Write("job.toml", s.run(testkit.Allot(t), "convert"))
			testkit.Check(t, os.Remove(s.Path("job.xml")))
		}},
	} {
		s := h.gpuSlot(1, c.job)
		if t.Log(name); c.prepare != nil {
			c.prepare(s)
		}
		s.start()
		s.mustFinish()
		s.mustSay("started", c.want)
	}
}

func (s *slot) run(command ...string) string {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = s.Dir
	out, err := cmd.Output()
	testkit.Check(s.host.t, err)
	return string(out)
}

func TestATaskWithTwoCardsIsToldOfBoth(t *testing.T) {
	h := gpuHost(t)
	for _, c := range []struct{ args, step, want, log string }{
		{"--device 2 --device 0", "", "0,1 nvidia 0,1 nvidia 0 [GPU-slow,GPU-fast]", "the app sees only these cards"},
		{"--passthrough_child --device 2 --device 0", "", "0,1 nvidia 0,1 nvidia 0 [GPU-slow,GPU-fast]", "GPUs 2, 0"},
		{"--passthrough_child --device 2 --device 0", "append_args = true", "2,0 nvidia 2,0 nvidia 2 [unset]", "a program is passed --device"},
		{"", "", "2 nvidia 2 nvidia 2 [unset]", "the client has named only GPU 2"},
	} {
		s := h.gpuSlot(2, "gpus = 2\n"+tellsItsCards+c.step)
		s.Init.GPUUsage = 2
		s.start(strings.Fields(c.args)...)
		s.mustFinish()
		s.mustSay("started", c.want)
		s.mustSay("stderr.txt", c.log)
	}

	s := h.gpuSlot(0, tellsItsCards+"gpu_memory = '5GB'")
	s.Init.GPUUsage = 2
	s.start("--device", "0", "--device", "2").Wait()
	s.mustSay("boinc_finish_called", "5 GB of GPU memory", "Slow 4G")
}

func TestATaskWithTwoCardsClaimsMemoryOnBoth(t *testing.T) {
	t.Parallel()
	const fast, slow = 0, 2
	pair := func(h *host) *slot {
		s := h.gpuSlot(fast, "gpus = 2\n"+holds(t, 10)+"gpu_memory = '3GB'")
		s.Init.GPUUsage = 2
		s.Args = append(s.Args, "--device", strconv.Itoa(fast), "--device", strconv.Itoa(slow))
		return s
	}
	single := func(h *host) *slot { return h.gpuSlot(fast, holds(t, 10)+"gpu_memory = '22GB'") }
	for name, order := range map[string][2]func(*host) *slot{"it comes first": {pair, single}, "it comes second": {single, pair}} {
		t.Run(name, func(t *testing.T) {
			h := gpuHost(t)
			first, second := order[0](h), order[1](h)
			if first.start(); !first.admitted() {
				t.Fatal("the first task waits")
			}
			if second.start(); second.admitted() {
				t.Fatal("both tasks run, with 25 GB of a card that has 24")
			}
			second.mustSay("boinc_temporary_exit", "is free on the Fast 24G")
		})
	}
}

func TestAHostWithOneCardHasNoFence(t *testing.T) {
	h := gpuHost(t)
	for device, want := range map[int]string{0: "0 nvidia 0 nvidia 0 [unset]", -1: "-1  -1  -1 [-1]"} {
		s := h.gpuSlot(device, tellsItsCards)
		s.Write("one_card", "x")
		s.start()
		s.mustFinish()
		s.mustSay("started", want)
	}
}
