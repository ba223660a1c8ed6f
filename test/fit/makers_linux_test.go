package fit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/drmtree"
)

// treeHost shows its tasks a tree of stand-in cards in place of /sys/class.
type treeHost struct {
	*host
	*drmtree.Tree
}

func newTreeHost(t *testing.T, records ...string) treeHost {
	h := treeHost{host: newHost(t, 4000*mb), Tree: drmtree.New(t)}
	testkit.Need(t, exec.Command("unshare", "-cm", "--keep-caps", "true").Run() == nil, "install util-linux, and allow user namespaces")
	testkit.Check(t, os.WriteFile(filepath.Join(h.dir, "coproc_info.xml"), []byte("<coprocs>\n"+strings.Join(records, "")+"</coprocs>\n"), 0o644))
	return h
}

// launcher returns the arguments with which env starts Allot in a user and mount namespace, with no capabilities.
func (h treeHost) launcher() []string {
	return []string{
		"unshare", "-cm", "--keep-caps", "sh", "-c", `mount --bind "$0" /sys/class && exec "$@"`, h.Root + "/sys/class",
		"setpriv", "--inh-caps=-all", "--ambient-caps=-all", testkit.Allot(h.t),
	}
}

func (h treeHost) cardSlot(gpuType string, device int, job string) *slot {
	s := h.slot(job)
	s.Program, s.Args = "/usr/bin/env", append(h.launcher(), s.Args...)
	s.Init.GPUType, s.Init.GPUDevice = gpuType, device
	return s
}

func (h treeHost) mustPrint(args string, texts ...string) {
	h.t.Helper()
	command := exec.Command("env", append(h.launcher(), strings.Fields(args)...)...)
	command.Dir, command.Env = h.dir, h.ownCache()
	out, _ := command.CombinedOutput()
	for _, text := range texts {
		if !strings.Contains(string(out), text) {
			h.t.Errorf("allot %s lacks %q:\n%s", args, text, out)
		}
	}
}

func amdRecord(device int, name string, memory uint64) string {
	return drmtree.Record("ati_opencl", device, name, "Advanced Micro Devices, Inc.", memory)
}

func TestATaskDoesNotFitACardThatOnlyTheClientKnows(t *testing.T) {
	h := newTreeHost(t, amdRecord(0, "Large", 8e9), amdRecord(1, "Small AMD", 2e9),
		drmtree.Record("intel_gpu_opencl", 0, "Small Intel", "Intel(R) Corporation", 2e9), drmtree.Record("other_opencl", 0, "Small other", "Acme", 2e9))
	for gpuType, name := range map[string]string{"ATI": "Small AMD", "intel_gpu": "Small Intel", "Acme": "Small other"} {
		s := h.cardSlot(gpuType, strings.Count(gpuType, "ATI"), holds(t, 10)+"gpu_memory = '6GB'")
		if s.start().Wait(); s.Exists("started") || s.Report().EndReason != "does_not_fit" {
			t.Errorf("%s: %+v", gpuType, s.Report())
		}
		s.mustSay("stderr.txt", "it needs 6 GB of GPU memory and the card ("+name+") has 2 GB; use a larger card")
	}

	var onLarge []*slot
	for range 2 { // nobody knows how much of it is free, so neither waits
		s := h.cardSlot("ATI", 0, holds(t, 10)+"gpu_memory = '6GB'\ngpu_compute_capability = '8.0'")
		if s.start(); !s.admitted() {
			t.Fatal("it waits")
		}
		onLarge = append(onLarge, s)
	}
	for _, s := range onLarge {
		s.mustFinish()
		s.mustSay("stderr.txt", `"gpu":{"name":"Large",`, `"no_readings":true`, "only NVIDIA's cards have, so it is not checked on this amd card")
	}
}

func TestTwoTasksShareTheMemoryOfOneAMDCard(t *testing.T) {
	h := newTreeHost(t, amdRecord(0, "Small", 8<<30), amdRecord(1, "Large", 16<<30))
	h.Add(drmtree.RX6800XT, "0000:03:00.0")
	h.Add(drmtree.RX6800XT.With(drmtree.Files{"device/mem_info_vram_total": 8 << 30}), "0000:07:00.0")
	for i, device := range []int{1, 1, 0} {
		s := h.cardSlot("ATI", device, holds(t, 10)+fmt.Sprintf("gpu_memory = '%dGB'", []int{10, 10, 7}[i]))
		if s.start(); s.admitted() != (i != 1) {
			t.Errorf("task %d on card %d", i, device)
		}
		if i == 1 {
			s.mustSay("boinc_temporary_exit", "needs 10 GB, and 6.11 GB is free on the Large")
		}
	}
}

// The step opens a plain file with the path of a render node, and binds a stand-in over its own fdinfo.
func TestOfTwoEqualCardsTheOneThatTheTaskUsesIsRead(t *testing.T) {
	h := newTreeHost(t, amdRecord(0, "Twin", 16<<30), amdRecord(1, "Twin", 16<<30))
	h.Add(drmtree.RX6800XT.With(drmtree.Files{drmtree.Hwmon + "temp1_input": 99000, "device/gpu_busy_percent": 3}), "0000:03:00.0")
	used := h.Add(drmtree.RX6800XT, "0000:07:00.0")
	h.Write("fdinfo", drmtree.Files{
		"7": "drm-client-id:\t1\ndrm-pdev:\t0000:03:00.0\ndrm-memory-vram:\t12 KiB",
		"8": "drm-client-id:\t2\ndrm-pdev:\t0000:07:00.0\ndrm-memory-vram:\t1000000 KiB",
	})
	s := h.cardSlot("ATI", 0, "[[step]]\ncommand = ['./run', '${gpu}']")
	s.Args = slices.DeleteFunc(s.Args, func(arg string) bool { return strings.HasSuffix(arg, "caps=-all") }) // so that it may mount
	s.Write("run", fmt.Sprintf("#!/bin/sh\nset -e\necho \"$1 [$CUDA_VISIBLE_DEVICES]\" >started\nmount --bind %s/fdinfo /proc/$$/fdinfo\n"+
		"mkdir dri\nexec 7>dri/renderD128 8>dri/%s\nexec %s await go", h.Root, used.Node, testkit.FakeApp(t)))
	s.start()
	testkit.WaitFor(t, "its use of the card", func() bool {
		status := h.status("--json")
		return strings.Contains(status, "1024000000") && strings.Contains(status, "PCI-0000:07:00.0")
	})
	s.mustFinish()
	s.mustSay("started", "0 []")
	s.mustSay("stderr.txt", "the cards at 0000:03:00.0 and 0000:07:00.0 cannot be told apart", "seen to use the card at 0000:07:00.0",
		`"gpu":{"name":"Twin","utilization":0.87,"peak_memory_bytes":1024000000,"watts":203,"peak_celsius":62}`)
}

// Allot has no capabilities here, so it sees the step's descriptors only if the sandbox lets it.
func TestASandboxedStepSeesItsCardAndIsSeenOnIt(t *testing.T) {
	h := newTreeHost(t, amdRecord(0, "Small", 8<<30), amdRecord(1, "Large", 16<<30))
	large := h.Add(drmtree.RX6800XT, "0000:03:00.0")
	small := h.Add(drmtree.RX6800XT.With(drmtree.Files{"device/mem_info_vram_total": 8 << 30}), "0000:07:00.0")
	s := h.cardSlot("ATI", 1, "[[step]]\ncommand = ['./run']\n[sandbox]")
	s.Write("run", "#!/bin/sh\nset -e\nmkdir dev\nexec 7>dev/kfd\ncat /sys/class/drm/renderD128/device/uevent >sysfs\necho $$ >pid\nuntil [ -e go ]; do sleep 0.1; done")
	s.start()
	testkit.WaitFor(t, "its pid", func() bool { return strings.HasSuffix(s.Read("pid"), "\n") })
	pid, _ := strconv.Atoi(strings.TrimSpace(s.Read("pid")))
	h.UseROCm(pid, small, 0)
	h.UseROCm(pid, large, 1500*mb)
	testkit.WaitFor(t, "its use of the right card", func() bool { return strings.Contains(h.status("--json"), "1500000000") })
	h.UseROCm(pid, small, 100*mb)
	testkit.WaitFor(t, "the warning", func() bool {
		return strings.Contains(s.Stderr(), "at 0000:07:00.0, but the task was assigned the Large at 0000:03:00.0")
	})
	s.mustFinish()
	s.mustSay("sysfs", "DRIVER=amdgpu")
	s.mustSay("stderr.txt", `"peak_memory_bytes":1500000000,"watts":203,"peak_celsius":62,"wrong_card":true}`)
}

func TestTheCommandsKnowAMDsAndIntelsCards(t *testing.T) {
	h := newTreeHost(t, drmtree.Record("intel_gpu_opencl", 0, "UHD 620", "Intel(R) Corporation", 3e9), drmtree.Record("other_opencl", 0, "Rare", "Acme", 2e9))
	testkit.Need(t, exec.Command("test", "-e", "/sys/module/nvidia").Run() != nil, "run it on a host without NVIDIA's driver, whose cards would come first")
	h.Add(drmtree.UHD, "0000:00:02.0")
	h.Add(drmtree.RX6800XT, "0000:03:00.0")
	h.Add(drmtree.Radeon780M, "0000:64:00.0")
	testkit.Check(t, os.MkdirAll(filepath.Join(h.dir, "projects", "p"), 0o755))
	job := "[[step]]\ngpu_memory = '6GB'\ncpu = 0.1\ncommand = ['echo', 'on ${gpu_vendor} ${gpu}']\n"
	testkit.Check(t, os.WriteFile(filepath.Join(h.dir, "job.toml"), []byte(job), 0o644))

	h.mustPrint("run job.toml --confine signals --no-learn", "on amd 0", "the card is GPU 0, at 0000:03:00.0")
	h.mustPrint("plan job.toml --gpu 2", "on intel 0", "the card is GPU 0, at 0000:00:02.0 (the host's GPU 2, counted among its intel cards)")
	h.mustPrint("plan job.toml --gpu 3", "there is no GPU 3: the host has 3")
	h.mustPrint("tune job.toml --app a", "only the amd cards count", "1 card, with 1 on each")
	h.mustPrint("tune job.toml --app a --project projects/p --plan-class opencl_intel_gpu", "GPU 0 (UHD 620) has 3 GB and the task needs 6 GB")
	h.mustPrint("tune job.toml --app a --plan-class cuda", "no card is seen here")
	h.mustPrint("doctor --confine signals --boinc-dir .", "at 0000:03:00.0, 16.1 GB of 17.2 GB free", "at 0000:64:00.0, integrated, with up to 8.59 GB of main memory",
		"2: UHD 620 at 0000:00:02.0, integrated, with up to 3 GB", "Rare, 2 GB, as the client recorded it")
}
