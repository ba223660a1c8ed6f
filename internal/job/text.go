package job

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Text is a string that may hold ${macros}. "$${" stands for a literal "${", and "${$}" for a "$".
type Text string

// Literal returns the Text that expands to s, whatever Text is appended to it.
func Literal(s string) Text {
	body := strings.TrimRight(s, "$")
	return Text(strings.ReplaceAll(body, "${", "$${") + strings.Repeat("${$}", len(s)-len(body)))
}

// Values holds what the macros stand for.
type Values struct {
	Workers, Threads int
	CPUs             float64
	GPU              int   // as the app numbers the cards; negative with none
	BoincGPU         int   // as the client numbers them; negative with none
	OpenCLDevice     int   // as the app's OpenCL numbers them; negative with none
	GPUs             []int // all of the task's, as the app numbers them
	GPUVendor        string
	Slot, ProjectDir string
	Params           map[string]string
	File, Dir        func(name string) string

	Worker int // from 0
	Unit   int // from 0: a queue's unit, or the first unit of a worker's share
	Units  int // how many units this process holds

	Input, InputName string // of a queue's unit
	ListedInput      string // Input as the pattern has matched it, before a soft link is followed
	Checkpoint       string // that the step resumes from
}

// NamesAsWritten expands a job's macros where there is no slot to look names up in.
func (j *Job) NamesAsWritten() *Values {
	same := func(name string) string { return name }
	return &Values{Params: j.Params, File: same, Dir: same}
}

// Expand replaces each macro. Readers have refused unknown ones.
func (t Text) Expand(v *Values) string { return t.expand(v.lookup) }

// DependsOnGrant reports whether the text holds a macro that another grant or card would change.
func (t Text) DependsOnGrant() bool {
	return t.Uses("workers", "threads", "cpus", "gpu", "boinc_gpu", "gpus", "gpu_vendor", "opencl_device")
}

// DependsOnUnit reports whether the text holds a macro that differs between a queue's units.
func (t Text) DependsOnUnit() bool { return t.Uses("unit", "input", "input_name") }

// Uses reports whether the text holds any of these macros.
func (t Text) Uses(macros ...string) (uses bool) {
	t.expand(func(macro string) string {
		uses = uses || slices.Contains(macros, macro)
		return ""
	})
	return uses
}

// ExpandPattern is Expand for a pattern of file names. escape is applied to the paths that macros bring
// in, since the name of the volunteer's folder may hold a wildcard.
func (t Text) ExpandPattern(v *Values, escape func(string) string) string {
	return t.expand(func(macro string) string {
		if strings.HasPrefix(macro, "param:") {
			return v.lookup(macro)
		}
		return escape(v.lookup(macro))
	})
}

func (t Text) expand(lookup func(macro string) string) string {
	var out strings.Builder
	rest := string(t)
	for {
		before, after, found := strings.Cut(rest, "${")
		if !found {
			return out.String() + rest
		}
		macro, tail, closed := strings.Cut(after, "}")
		switch {
		case strings.HasSuffix(before, "$"):
			out.WriteString(before + "{")
			rest = after
		case !closed:
			return out.String() + rest
		default:
			out.WriteString(before + lookup(macro))
			rest = tail
		}
	}
}

// ExpandAll expands each word of a command.
func ExpandAll(words []Text, v *Values) []string {
	out := make([]string, len(words))
	for i, word := range words {
		out[i] = word.Expand(v)
	}
	return out
}

func (v *Values) lookup(macro string) string {
	name, arg, _ := strings.Cut(macro, ":")
	switch name {
	case "$":
		return "$"
	case "workers":
		return strconv.Itoa(v.Workers)
	case "threads":
		return strconv.Itoa(v.Threads)
	case "cpus":
		return strconv.FormatFloat(v.CPUs, 'f', -1, 64)
	case "gpu":
		return strconv.Itoa(max(v.GPU, -1))
	case "boinc_gpu":
		if v.BoincGPU < 0 {
			return "$GPU_DEVICE_NUM" // what the stock wrapper leaves with no GPU
		}
		return strconv.Itoa(v.BoincGPU)
	case "opencl_device":
		return strconv.Itoa(max(v.OpenCLDevice, -1))
	case "gpus":
		return cmp.Or(strings.Trim(strings.ReplaceAll(fmt.Sprint(v.GPUs), " ", ","), "[]"), "-1")
	case "gpu_vendor":
		return v.GPUVendor
	case "slot":
		return v.Slot
	case "project_dir":
		return v.ProjectDir
	case "param":
		return v.Params[arg]
	case "file":
		return v.File(arg)
	case "dir":
		return v.Dir(arg)
	case "worker":
		return strconv.Itoa(v.Worker)
	case "unit":
		return strconv.Itoa(v.Unit)
	case "units":
		return strconv.Itoa(v.Units)
	case "input":
		return v.Input
	case "input_name":
		return v.InputName
	case "checkpoint":
		return v.Checkpoint
	}
	return "${" + macro + "}"
}
