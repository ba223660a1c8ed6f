package workunit

import (
	"fmt"
	"slices"
	"strings"

	"allot/internal/job"
)

// GPUType is a maker of cards, with the interface through which the app reaches them.
type GPUType struct {
	Name   string // as --gpu-types takes it
	Vendor string // as ${gpu_vendor} and a plan class's gpu_type spell it
	// ClientType is the gpu_type that the client gives a task.
	ClientType string
	// ClassPrefix starts the names of its classes. The client checks for a driver only if a name says "cuda" or "opencl",
	// and the server's pages and statistics know the maker by "cuda", "nvidia", "ati" or "intel_gpu".
	ClassPrefix string
	label       string
}

var gpuTypes = []GPUType{
	{"cuda", "nvidia", "NVIDIA", "cuda", "NVIDIA"},
	{"opencl_nvidia", "nvidia", "NVIDIA", "opencl_nvidia", "NVIDIA"},
	{"opencl_amd", "amd", "ATI", "opencl_ati", "AMD"},
	{"opencl_intel", "intel", "intel_gpu", "opencl_intel_gpu", "Intel"},
}

func (t GPUType) isOpenCL() bool { return strings.HasPrefix(t.Name, "opencl") }

// GPUTypesNamed returns the type of that name, or for "opencl" that of each maker.
func GPUTypesNamed(name string) ([]GPUType, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	named := slices.DeleteFunc(slices.Clone(gpuTypes), func(t GPUType) bool { return t.Name != name && (name != "opencl" || !t.isOpenCL()) })
	if len(named) == 0 {
		return nil, fmt.Errorf("%.40q is no type of GPU; use cuda, opencl_nvidia, opencl_amd, opencl_intel, or opencl for the last three", name)
	}
	return named, nil
}

// chooseGPUs settles which cards, and how many, the classes of a GPU job ask for.
func (w *Workunit) chooseGPUs(j *job.Job, asked []GPUType) {
	switch {
	case len(asked) > 0:
		w.GPUTypes = slices.DeleteFunc(slices.Clone(gpuTypes), func(t GPUType) bool { return !slices.Contains(asked, t) })
	case j.TellsPrograms("opencl_device"):
		w.GPUTypes, _ = GPUTypesNamed("opencl")
		w.say("plan classes: the job uses ${opencl_device}, so they are for OpenCL on each maker's cards; --gpu-types picks others")
	default:
		w.GPUTypes, _ = GPUTypesNamed("cuda")
	}
	if j.GPUs > 1 {
		w.GPUs = j.GPUs
		w.warn("a task needs %d cards, but BOINC's server does not count a host's cards, so one with fewer may get tasks that it cannot start; "+
			"tell volunteers, and let them choose this app", w.GPUs)
	}
	if w.GPUCapability > 0 && slices.ContainsFunc(w.GPUTypes, func(t GPUType) bool { return t.Vendor != "nvidia" }) {
		w.warn("gpu_compute_capability is NVIDIA's measure, so it keeps out no card of AMD or Intel")
	}
	toldItsCard := j.Format == job.XML || j.TellsPrograms("opencl_device", "gpu", "gpus", "boinc_gpu")
	if !toldItsCard && slices.ContainsFunc(w.GPUTypes, GPUType.isOpenCL) {
		w.warn("in an OpenCL class a program sees every card, and the job tells it none; pass it ${opencl_device} and ${gpu_vendor}, unless it reads init_data.xml")
	}
}

// describeGPUs says what cards a volunteer needs.
func (w *Workunit) describeGPUs() string {
	var makers []string
	for _, t := range w.GPUTypes {
		makers = append(makers, t.label)
	}
	makers = slices.Compact(makers)
	list := makers[len(makers)-1]
	if len(makers) > 1 {
		list = strings.Join(makers[:len(makers)-1], ", ") + " or " + list
	}
	if w.GPUs > 1 {
		return fmt.Sprintf("%d %s cards", w.GPUs, list)
	}
	return "one " + list + " card"
}
