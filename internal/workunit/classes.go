package workunit

import (
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"

	"allot/internal/console"
	"allot/internal/size"
)

// Class is one entry of plan_class_spec.xml.
type Class struct {
	Name          string  `xml:"name" json:"name"`
	GPUType       string  `xml:"gpu_type,omitempty" json:"gpu_type,omitempty"`
	CUDA          int     `xml:"cuda,omitempty" json:"cuda,omitempty"` // BOINC reads 1, and not "true"
	OpenCL        int     `xml:"opencl,omitempty" json:"opencl,omitempty"`
	GPUs          int     `xml:"ngpus,omitempty" json:"ngpus,omitempty"`
	MinGPURAM     uint64  `xml:"min_gpu_ram_mb,omitempty" json:"min_gpu_ram_mb,omitempty"`
	MinCapability int     `xml:"min_nvidia_compcap,omitempty" json:"min_nvidia_compcap,omitempty"`
	MinCPUs       int     `xml:"min_ncpus" json:"min_ncpus"`
	CPUs          int     `xml:"avg_ncpus,omitempty" json:"avg_ncpus,omitempty"`
	MaxThreads    int     `xml:"max_threads,omitempty" json:"max_threads,omitempty"`
	Scale         float64 `xml:"projected_flops_scale,omitempty" json:"projected_flops_scale,omitempty"`
}

// classes returns one class for each width of a GPU job on each type of card. A CPU class scales by itself.
func (w *Workunit) classes(widths []Width) (classes []Class) {
	if !w.GPU {
		least, most := int(widths[0].CPUs), int(widths[len(widths)-1].CPUs)
		return []Class{{Name: fmt.Sprintf("mt_%dcpu", most), MinCPUs: least, MaxThreads: most}}
	}
	for _, t := range w.GPUTypes {
		for _, width := range widths {
			classes = append(classes, w.gpuClass(t, width))
		}
	}
	return classes
}

func (w *Workunit) gpuClass(t GPUType, width Width) Class {
	const mebibyte = 1 << 20 // BOINC's "mb"
	cpus := int(width.CPUs)
	class := Class{
		Name: fmt.Sprintf("%s_%dcpu", t.ClassPrefix, cpus), GPUType: t.Vendor, GPUs: w.GPUs, MinCPUs: cpus, CPUs: cpus,
		MinGPURAM: (w.GPUMemory + mebibyte - 1) / mebibyte, // rounded down, it would let in a card that the task refuses
		// The server sends the class that it projects to be fastest, and CPUs have no part in that.
		Scale: max(0.001, math.Round(width.Speed*1000)/1000),
	}
	if w.GPUs > 1 { // a class is shared with the app's earlier versions, which would get its ngpus too
		class.Name = fmt.Sprintf("%s_%dgpu_%dcpu", t.ClassPrefix, w.GPUs, cpus)
	}
	if t.isOpenCL() {
		class.OpenCL = 1
	} else {
		class.CUDA = 1
	}
	if t.Vendor == "nvidia" {
		class.MinCapability = w.GPUCapability
	}
	return class
}

func classesXML(classes []Class) string {
	text, _ := xml.MarshalIndent(struct { // cannot fail for plain fields
		XMLName xml.Name `xml:"plan_classes"`
		Classes []Class  `xml:"plan_class"`
	}{Classes: classes}, "", "  ")
	return string(text) + "\n"
}

// Table returns the requirements as Markdown, which also reads well as plain text.
func (w *Workunit) Table() string {
	var out strings.Builder
	row := func(cells ...any) { fmt.Fprintf(&out, "| %4s | %7s | %12s | %5s |\n", cells...) }
	row("CPUs", "Workers", "Memory", "Speed")
	row("---:", "------:", "-----------:", "----:")
	for _, width := range w.Requirements {
		memory := "not declared"
		if width.Memory > 0 {
			memory = size.Format(width.Memory)
		}
		workers := "none"
		if width.Workers > 0 {
			workers = strconv.Itoa(width.Workers)
		}
		row(plain(width.CPUs), workers, memory, fmt.Sprintf("%.0f%%", 100*width.Speed))
	}
	card := "none"
	if w.GPU {
		card = w.describeGPUs()
	}
	if w.GPU && w.GPUMemory > 0 {
		if card += " with " + size.Format(w.GPUMemory); w.GPUs > 1 {
			card += " each"
		}
	}
	if w.GPU && w.GPUCapability > 0 {
		card += fmt.Sprintf(", of compute capability %d.%d or more", w.GPUCapability/100, w.GPUCapability%100)
	}
	if w.GPU && w.GPUTypes[len(w.GPUTypes)-1].isOpenCL() {
		card += ", and a driver with OpenCL"
	}
	fmt.Fprintf(&out, "\n- GPU: %s\n- Disk: up to %s for each task\n", card, size.Format(w.DiskBound))
	if w.NeedsUserNamespaces {
		out.WriteString("- System: Linux, with user namespaces allowed\n")
	}
	if w.DownloadBytes > 0 {
		fmt.Fprintf(&out, "- Download: %s for the first task\n", size.Format(w.DownloadBytes))
	}
	if w.CacheBytes > 0 {
		fmt.Fprintf(&out, "- Cache: %s more of disk, which all tasks share\n", size.Format(w.CacheBytes))
	}
	if w.Credit > 0 {
		fmt.Fprintf(&out, "- Credit estimate: %s, at any number of CPUs\n", console.Credit(w.Credit))
	}
	return out.String()
}
