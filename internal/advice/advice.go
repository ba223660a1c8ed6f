// Package advice decides what a volunteer should give an app on a host, and says why. It does no I/O.
package advice

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"allot/internal/appconfig"
	"allot/internal/plural"
	"allot/internal/size"
)

// Need is what one task of an app version uses at full speed. A zero is unknown.
type Need struct {
	App       string  `json:"app"`
	PlanClass string  `json:"plan_class"`
	GPU       bool    `json:"uses_gpu"`
	CPUs      float64 `json:"cpus"`
	Measured  bool    `json:"measured"` // CPUs comes from a run, and not from the job file
	Memory    uint64  `json:"memory_bytes"`
	GPUMemory uint64  `json:"gpu_memory_bytes"`
	GPUUse    float64 `json:"gpu_use"` // the measured share of the time that it keeps its card busy

	GPUs int `json:"gpus,omitempty"` // the cards of one task; 0 unless it takes several

	// NarrowedBy is ByCPU or ByMemory if the figures are for fewer workers than the job could run.
	NarrowedBy string `json:"narrowed_by,omitempty"`

	// Source names the tasks that a profile's figures are from. With Unfinished, one of them had not ended its step.
	Source     string `json:"source,omitempty"`
	Unfinished bool   `json:"unfinished,omitempty"`
}

// Advice is a setting with its reasons.
type Advice struct {
	appconfig.Setting
	Need      Need     `json:"need"`
	Fits      bool     `json:"fits"`
	LimitedBy string   `json:"limited_by"` // what decided MaxConcurrent
	Reasons   []string `json:"reasons"`
	Warnings  []string `json:"warnings"`
}

// What decided the number of tasks at once.
const (
	ByCPU    = "cpu"
	ByMemory = "memory"
	ByGPU    = "gpu"
)

// Decide finds the grant of one task, and how many such tasks the machine carries.
func Decide(need Need, m Machine, shareGPU bool) Advice {
	a := Advice{Need: need, Fits: true, Warnings: []string{}}
	a.App, a.PlanClass = need.App, need.PlanClass
	a.nameSource()
	a.chooseCPUs(m)
	a.MaxConcurrent, a.LimitedBy = m.UsableCPUs()/int(a.CPUs), ByCPU
	a.say("the CPUs allow %s: %s, at %s each", plural.Of(a.MaxConcurrent, "task"), m.describeCPUs(), number(a.CPUs))
	a.fitMemory(m)
	if need.GPU {
		a.fitGPUs(m, shareGPU)
	} else if shareGPU {
		a.warn("there is no card to share: this is taken for an app that uses none")
	}
	limit := map[string]string{ByCPU: "the CPUs", ByMemory: "memory", ByGPU: "the GPUs"}[a.LimitedBy]
	a.say("max_concurrent %d: limited by %s", a.MaxConcurrent, limit)
	return a
}

func (a *Advice) say(format string, args ...any) {
	a.Reasons = append(a.Reasons, fmt.Sprintf(format, args...))
}

func (a *Advice) warn(format string, args ...any) {
	a.Warnings = append(a.Warnings, fmt.Sprintf(format, args...))
}

// lower never goes to 0, which the client reads as no limit.
func (a *Advice) lower(tasks int, by string) {
	if tasks < a.MaxConcurrent {
		a.MaxConcurrent, a.LimitedBy = max(1, tasks), by
	}
}

// Setting returns the tag of app_config.xml that holds the CPU grant of a GPU app, or of a CPU app.
func Setting(gpuApp bool) string {
	if gpuApp {
		return "cpu_usage"
	}
	return "avg_ncpus"
}

// CPUGrant returns the CPUs to give a task with this need. Every figure that Allot advises comes from here.
func CPUGrant(need Need, m Machine) float64 { return min(need.wholeCPUs(), float64(m.UsableCPUs())) }

// MetBy reports whether a grant covers the need.
func (n Need) MetBy(grant float64) bool { return n.wholeCPUs() <= grant }

// wholeCPUs rounds the need up. A measurement counts to a tenth, or noise would cost a whole CPU.
func (n Need) wholeCPUs() float64 {
	switch {
	case !(n.CPUs > 0):
		return 1
	case n.Measured:
		return max(1, math.Ceil(math.Round(n.CPUs*10)/10))
	}
	return math.Ceil(n.CPUs)
}

func (n Need) describe() string {
	text := "a task needs " + cpus(n.CPUs)
	if n.Measured {
		text = "a task was measured to need " + cpus(math.Round(n.CPUs*100)/100)
	}
	if n.NarrowedBy != "" {
		text += " for the workers that fit here"
	}
	return text
}

func (a *Advice) chooseCPUs(m Machine) {
	need := a.Need
	a.CPUs = CPUGrant(need, m)
	switch setting := Setting(need.GPU) + " " + number(a.CPUs); {
	case !(need.CPUs > 0):
		a.say("%s: the need is not known, as the job declares no cpu; once a task has run, tune the project's directory", setting)
	case !need.MetBy(a.CPUs):
		a.say("%s: %s, but BOINC may use only %s here, and a wider task may never start", setting, need.describe(), number(a.CPUs))
	case number(a.CPUs) == number(need.CPUs):
		a.say("%s: %s", setting, need.describe())
	default:
		a.say("%s: %s, which is rounded up to whole CPUs", setting, need.describe())
	}
	if 2*a.CPUs < need.CPUs {
		// Whether that passes the client's time limit depends on the workunit, which only the plan knows.
		a.warn("this host gives a task under half of the CPUs that it needs, so it may take over twice as long")
	}
}

func (a *Advice) fitMemory(m Machine) {
	each := a.Need.Memory
	least, most := m.usableMemory()
	if each == 0 || most == 0 {
		a.say("memory sets no limit: the task's need or the host's RAM is not known")
		return
	}
	a.say("memory allows %s: %s, at %s each", plural.Of(tasksIn(most, each), "task"), m.describeMemory(), size.Format(each))
	a.lower(tasksIn(most, each), ByMemory)
	switch fewer := tasksIn(least, each); {
	case each > most:
		a.Fits = false
		a.warn("one task needs %s and BOINC may use %s; allow more memory, or leave this app to larger hosts", size.Format(each), size.Format(most))
	case fewer < a.MaxConcurrent:
		a.warn("while the smaller memory preference (%s) applies, there is room for %s; the client makes the rest wait",
			size.Format(least), plural.Of(fewer, "task"))
	}
}

func tasksIn(room, each uint64) int { return int(min(room/each, math.MaxInt32)) }

// Reconcile gives the versions of each app the smallest of their limits, as the client keeps one
// max_concurrent for an app, and gives its GPU versions the largest of their grants for the same reason.
func Reconcile(all []Advice) {
	for i := range all {
		a := &all[i]
		for _, other := range all {
			if other.App != a.App {
				continue
			}
			class := cmp.Or(other.PlanClass, "with no plan class")
			if other.MaxConcurrent < a.MaxConcurrent {
				a.lower(other.MaxConcurrent, other.LimitedBy)
				a.say("max_concurrent %d after all: it also covers the version %s", a.MaxConcurrent, class)
			}
			if a.Need.GPU && other.Need.GPU && (other.CPUs > a.CPUs || other.GPUs > a.GPUs) {
				a.CPUs, a.GPUs = max(a.CPUs, other.CPUs), max(a.GPUs, other.GPUs)
				a.say("cpu_usage %s and gpu_usage %s after all: they also cover the version %s", number(a.CPUs), number(a.GPUs), class)
			}
		}
	}
}

func number(x float64) string { return strconv.FormatFloat(math.Round(x*1000)/1000, 'f', -1, 64) }

func cpus(x float64) string { return plural.Of(math.Round(x*1000)/1000, "CPU") }
