package realclient

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
)

// planClass is what the mock's scheduler reads of a class in plan_class_spec.xml.
type planClass struct {
	Name       string  `xml:"name"`
	GPUType    string  `xml:"gpu_type"`
	GPUs       float64 `xml:"ngpus"`
	MinCPUs    float64 `xml:"min_ncpus"`
	FixedCPUs  float64 `xml:"avg_ncpus"`
	MaxThreads float64 `xml:"max_threads"`
	NThreads   setting `xml:"nthreads_cmdline"`
	SpeedScale float64 `xml:"projected_flops_scale"`
}

// findPlanClass takes the first class of that name, as the scheduler does. A version needs no class.
func findPlanClass(tree, name string) (planClass, error) {
	if name == "" {
		return planClass{}, nil
	}
	var spec struct {
		Classes []planClass `xml:"plan_class"`
	}
	if err := readXML(filepath.Join(tree, "plan_class_spec.xml"), &spec); err != nil {
		return planClass{}, err
	}
	i := slices.IndexFunc(spec.Classes, func(c planClass) bool { return c.Name == name })
	if i < 0 {
		return planClass{}, fmt.Errorf("plan_class_spec.xml has no class %s", name)
	}
	return spec.Classes[i], nil
}

// usage is what a class gives a task on one host.
type usage struct {
	cpus, flops float64
	cmdline     string
	gpuType     string // as the client knows it; empty for a CPU version
	gpus        float64
}

// usageOn says whether the class suits a host.
func (c planClass) usageOn(host Submission) (u usage, suits bool) {
	hostCPUs := cmp.Or(host.HostCPUs, 1)
	u.gpuType, u.gpus = host.HostGPUs[c.GPUType], cmp.Or(c.GPUs, 1)
	u.cpus = cmp.Or(c.FixedCPUs, min(cmp.Or(c.MaxThreads, 1), hostCPUs))
	u.flops = appFlops * u.cpus * cmp.Or(c.SpeedScale, 1)
	if c.NThreads {
		u.cmdline = fmt.Sprintf("--nthreads %d", int(u.cpus))
	}
	return u, (c.GPUType == "" || u.gpuType != "") && c.MinCPUs <= hostCPUs
}
