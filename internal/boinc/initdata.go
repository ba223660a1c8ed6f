// Package boinc speaks the BOINC client's protocol: its files in the slot and its shared memory.
package boinc

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"allot/internal/size"
	"allot/internal/textfile"
)

// InitDataFile is where the client describes the task.
const InitDataFile = "init_data.xml"

// A real file has 6 kB, and a project's preferences add at most 64 kB.
const maxInitData = 4 << 20

// InitData is what Allot needs of init_data.xml. It has no field for the authenticator, the proxy's
// passwords or anything personal, so none of those can reach a log.
type InitData struct {
	Whole bool // false if the file was missing or cut short

	AppName, PlanClass, TaskName string
	AppVersion                   int
	ProjectDir, BoincDir         string
	ClientPID                    int
	ShmKey                       int
	ShmName                      string

	CPUs         float64 // 0: unknown
	GPUDevice    int     // negative with none
	OpenCLDevice int     // the index of that card in its OpenCL platform; negative with none
	GPUType      string
	GPUUsage     float64
	gpusInUse    []string // PCI addresses
	recordsInUse []RecordedGPU

	HostMemory             float64
	BusyMemory, IdleMemory float64 // fractions of HostMemory; 0: no preference
	CPUPercent             float64 // of the host's CPUs that BOINC may use; 0: no preference

	// The volunteer's disk preferences, and the size of the disk that they are for, in bytes. 0: no preference.
	DiskMaxUsedGB, DiskMaxUsedPercent, DiskMinFreeGB, DiskSize float64

	CPUTime, Elapsed float64 // seconds, at the last checkpoint
	CheckpointPeriod time.Duration
	FpopsEstimate    float64
	FpopsBound       float64
	DiskBound        float64
	Deadline         time.Time

	NoPriorityChange          bool
	Priority, SpecialPriority int // negative if unset
}

// ReadInitData reads init_data.xml in the current folder. With an error it still returns every
// element that the file holds whole.
func ReadInitData() (InitData, error) {
	text, err := textfile.ReadUpTo(InitDataFile, maxInitData)
	data := ParseInitData(string(text))
	if err == nil && !data.Whole {
		err = errors.New("it is cut short or malformed")
	}
	if err != nil {
		return data, fmt.Errorf("cannot read %s: %w", InitDataFile, err)
	}
	return data, nil
}

// ParseInitData reads the text of init_data.xml, which is not reliable XML.
func ParseInitData(text string) InitData {
	_, body, _ := strings.Cut(text, "<app_init_data>")
	top, rest := elements(body)
	host, _ := elements(top["host_info"])
	preferences, _ := elements(top["global_preferences"])
	data := InitData{
		Whole:   strings.HasPrefix(rest, "</app_init_data>"),
		AppName: top["app_name"], PlanClass: top["plan_class"], TaskName: top["result_name"],
		AppVersion: top.integer("app_version", 0),
		ProjectDir: LocalText(top["project_dir"]), BoincDir: LocalText(top["boinc_dir"]),
		ClientPID: max(0, top.integer("client_pid", 0)),
		ShmKey:    top.integer("shm_key", -1), ShmName: top["comm_obj_name"],

		CPUs:      top.amount("ncpus"),
		GPUDevice: top.integer("gpu_device_num", -1), GPUType: top["gpu_type"], GPUUsage: top.amount("gpu_usage"),
		OpenCLDevice: top.integer("gpu_opencl_dev_index", -1),

		HostMemory: min(host.amount("m_nbytes"), size.Max),
		BusyMemory: min(1, preferences.amount("ram_max_used_busy_pct")/100),
		IdleMemory: min(1, preferences.amount("ram_max_used_idle_pct")/100),
		CPUPercent: min(100, preferences.amount("max_ncpus_pct")),

		DiskMaxUsedGB: preferences.amount("disk_max_used_gb"), DiskMaxUsedPercent: preferences.amount("disk_max_used_pct"),
		DiskMinFreeGB: min(preferences.amount("disk_min_free_gb"), size.Max), DiskSize: host.amount("d_total"),

		CPUTime: top.seconds("wu_cpu_time"), Elapsed: top.seconds("starting_elapsed_time"),
		CheckpointPeriod: time.Duration(top.seconds("checkpoint_period") * float64(time.Second)),
		FpopsEstimate:    top.amount("rsc_fpops_est"), FpopsBound: top.amount("rsc_fpops_bound"),
		DiskBound: min(top.amount("rsc_disk_bound"), size.Max),

		NoPriorityChange: top.integer("no_priority_change", 0) != 0,
		Priority:         top.integer("process_priority", -1),
		SpecialPriority:  top.integer("process_priority_special", -1),
	}
	if idle := preferences.amount("niu_max_ncpus_pct"); idle > 0 { // a wide task must fit at all times
		data.CPUPercent = min(cmp.Or(data.CPUPercent, 100), idle)
	}
	_, cuda, _ := strings.Cut(host["coprocs"], "<coproc_cuda>")
	data.gpusInUse, data.recordsInUse = pciAddresses(cuda), soleGPUs(host["coprocs"])
	const moreThanAnyHost = 1 << 16
	if data.CPUs > moreThanAnyHost {
		data.CPUs = 0
	}
	if deadline := top.amount("computation_deadline"); deadline > 0 && deadline < 1e11 {
		buffer := min(preferences.amount("work_buf_min_days"), 1e4) * 86400 // which the client has taken off
		data.Deadline = time.Unix(int64(deadline+buffer), 0)
	}
	return data
}

type fields map[string]string

// elements reads the sibling elements at the start of text, and returns what follows the last whole
// one. Values are not searched for tags: they may hold anything.
func elements(text string) (found fields, rest string) {
	found = fields{}
	for {
		start := strings.IndexByte(text, '<')
		if start < 0 {
			return found, ""
		}
		text = text[start:]
		if strings.HasPrefix(text, "<!--") {
			_, text, _ = strings.Cut(text, "-->")
			continue
		}
		tag, after, ok := strings.Cut(text[1:], ">")
		if !ok || strings.HasPrefix(tag, "/") {
			return found, text
		}
		if name, empty := strings.CutSuffix(tag, "/"); empty {
			found[strings.TrimSpace(name)], text = "", after
			continue
		}
		find := strings.Index
		if tag == "project_preferences" { // pasted in as it is, so it may even hold its own end tag
			find = strings.LastIndex
		}
		end := find(after, "</"+tag+">")
		if end < 0 {
			return found, text
		}
		found[tag], text = strings.TrimSpace(after[:end]), after[end+len(tag)+3:]
	}
}

// amount returns a finite number that is not negative, or 0.
func (f fields) amount(tag string) float64 {
	value, err := strconv.ParseFloat(f[tag], 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0
	}
	return max(value, 0)
}

// seconds returns an amount that fits a time.Duration.
func (f fields) seconds(tag string) float64 { return min(f.amount(tag), 5e9) }

func (f fields) integer(tag string, absent int) int {
	value, err := strconv.ParseInt(f[tag], 10, 32)
	if err != nil {
		return absent
	}
	return int(value)
}
