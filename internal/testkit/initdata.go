package testkit

import (
	"cmp"
	"fmt"
	"strings"
)

// Authenticator is the account key in every init_data.xml. It must show up nowhere else.
const Authenticator = "5ec2e75ec2e75ec2e75ec2e75ec2e7aa"

// InitData holds the parts of init_data.xml that tests vary.
type InitData struct {
	NCPUs            float64
	HostMemory       float64 // bytes
	BusyRAM, IdleRAM float64 // the volunteer's preferences, in percent
	CPUTime          float64 // at the last checkpoint; the client keeps it up to date
	CheckpointPeriod float64
	FpopsEstimate    float64
	GPUType          string
	GPUDevice        int
	GPUUsage         float64 // 0 means one card, if there is a GPUDevice
	NoPriorityChange bool
	ProcessPriority  int    // -1: unset
	Extra            string // further XML for the top level

	// The volunteer's disk preferences, and the disk's size in bytes. 0: none.
	DiskMaxUsedGB, DiskMaxUsedPercent, DiskMinFreeGB, DiskSize float64

	projectDir, boincDir string
	clientPID            int
}

func defaultInitData() InitData {
	return InitData{
		NCPUs: 1, HostMemory: 8e9, BusyRAM: 50, IdleRAM: 90, CheckpointPeriod: 60,
		FpopsEstimate: 432e11, GPUDevice: -1, ProcessPriority: -1,
	}
}

// XML returns the file's text, laid out as the client writes it.
func (d InitData) XML() string {
	var out strings.Builder
	tag := func(name string, value any) {
		if number, ok := value.(float64); ok {
			value = fmt.Sprintf("%f", number)
		}
		fmt.Fprintf(&out, "<%s>%v</%[1]s>\n", name, value)
	}
	gpuUsage, noPriorityChange := 0.0, 0
	if d.GPUDevice >= 0 {
		gpuUsage = cmp.Or(d.GPUUsage, 1)
	}
	if d.NoPriorityChange {
		noPriorityChange = 1
	}

	out.WriteString("<app_init_data>\n")
	tag("major_version", 8)
	tag("minor_version", 3)
	tag("release", 0)
	tag("app_version", 100)
	tag("app_name", "fakeapp")
	tag("authenticator", Authenticator)
	tag("project_dir", d.projectDir)
	tag("boinc_dir", d.boincDir)
	tag("wu_name", "unit_1")
	tag("result_name", "unit_1_0")
	tag("shm_key", -1)
	tag("slot", 0)
	tag("client_pid", d.clientPID)
	tag("wu_cpu_time", d.CPUTime)
	tag("starting_elapsed_time", 0.0)
	tag("checkpoint_period", d.CheckpointPeriod)
	tag("fraction_done_start", 0.0)
	tag("fraction_done_end", 1.0)
	tag("gpu_type", d.GPUType)
	tag("gpu_device_num", d.GPUDevice)
	tag("gpu_opencl_dev_index", d.GPUDevice)
	tag("gpu_usage", gpuUsage)
	tag("ncpus", d.NCPUs)
	tag("rsc_fpops_est", d.FpopsEstimate)
	tag("rsc_fpops_bound", 1e16)
	tag("rsc_memory_bound", 1e8)
	tag("rsc_disk_bound", 4e9)
	tag("no_priority_change", noPriorityChange)
	tag("process_priority", d.ProcessPriority)
	tag("process_priority_special", -1)
	out.WriteString(d.Extra + "<host_info>\n")
	tag("p_ncpus", 64)
	tag("p_fpops", 1e9)
	tag("m_nbytes", d.HostMemory)
	tag("d_total", d.DiskSize)
	out.WriteString("</host_info>\n<global_preferences>\n")
	tag("max_ncpus_pct", 100.0)
	tag("disk_interval", d.CheckpointPeriod)
	tag("disk_max_used_gb", d.DiskMaxUsedGB)
	tag("disk_max_used_pct", d.DiskMaxUsedPercent)
	tag("disk_min_free_gb", d.DiskMinFreeGB)
	tag("ram_max_used_busy_pct", d.BusyRAM)
	tag("ram_max_used_idle_pct", d.IdleRAM)
	tag("cpu_usage_limit", 100.0)
	out.WriteString("</global_preferences>\n</app_init_data>\n")
	return out.String()
}
