package frontend

import (
	"slices"
	"strings"
	"testing"

	"allot/internal/batch"
	"allot/internal/boinc"
	"allot/internal/host"
	"allot/internal/job"
)

// onHost is an order on a host with 8 CPUs and 1000 bytes of memory.
func onHost(changes ...func(*Order)) *Order {
	o := &Order{
		Job: &job.Job{}, init: boinc.ParseInitData(""),
		host: host.Host{CPUs: 8, CPUsSource: "host", Memory: 1000, MemorySource: "host"},
	}
	for _, change := range changes {
		change(o)
	}
	return o
}

func underClient(o *Order) {
	o.inSlot, o.options.AsWrapper = true, true
	o.init.CPUs, o.init.BusyMemory, o.init.IdleMemory = 2, 0.5, 0.9
}

func inBatchJob(o *Order) {
	o.batch = batch.Grant{System: "Slurm", CPUs: 3, Memory: 300, MemorySource: "Slurm", GPUs: "2,3"}
}

func TestEachFigureComesFromTheUserOrTheSchedulerOrTheHost(t *testing.T) {
	flags := func(o *Order) { o.options.CPUs, o.options.Memory = 0.5, 950 }
	for name, c := range map[string]struct {
		order                  *Order
		cpus                   float64
		memory, limit, ceiling uint64
		source                 string
		shared                 bool
	}{
		"the host":         {onHost(), 8, 1000, 1000, 1000, "host", false},
		"a default":        {onHost(func(o *Order) { o.options.DefaultCPUs = 1 }), 1, 1000, 1000, 1000, "host", false},
		"a batch job":      {onHost(inBatchJob), 3, 300, 300, 300, "Slurm", false},
		"the client":       {onHost(underClient), 2, 500, 900, 1000, "BOINC's memory preferences", true},
		"a stock flag":     {onHost(underClient, func(o *Order) { o.options.MemoryGrant = 700 }), 2, 500, 700, 700, "BOINC's memory preferences", true},
		"the user":         {onHost(flags), 0.5, 950, 950, 950, "--memory", false},
		"the volunteer":    {onHost(underClient, flags), 0.5, 950, 950, 950, "--allot-memory", false},
		"Windows's commit": {onHost(func(o *Order) { o.host.CommitRoom = 400 }), 8, 400, 1000, 1000, "host, lowered to what Windows can still commit", false},
	} {
		got := c.order.Terms()
		g, bounds := got.Grant, got.Memory
		if g.CPUs != c.cpus || g.Memory != c.memory || g.MemoryLimit != c.limit || g.MemorySource != c.source ||
			bounds.Ceiling != c.ceiling || bounds.Shared != c.shared {
			t.Errorf("%s: %+v within %+v", name, g, bounds)
		}
	}
}

func TestTheCardComesFromTheUserOrTheClientOrTheBatchSystem(t *testing.T) {
	clientsCard := func(o *Order) { o.init.GPUDevice, o.init.GPUType, o.options.Device = 1, "ATI", new(5) }
	for name, c := range map[string]struct {
		order              *Order
		device             int
		vendor             string
		byAddress, several bool
	}{
		"nobody":       {onHost(), -1, "", false, false},
		"a batch job":  {onHost(inBatchJob), 0, "", false, true},
		"the client":   {onHost(underClient, clientsCard), 1, "ATI", true, false},
		"an old one":   {onHost(underClient, func(o *Order) { o.options.Device = new(5) }), 5, "", true, false},
		"the user":     {onHost(underClient, clientsCard, func(o *Order) { o.options.GPU = new(3) }), 3, "", false, false},
		"one of a job": {onHost(inBatchJob, func(o *Order) { o.options.GPU = new(1) }), 1, "", false, false},
	} {
		r := c.order.Terms().GPU
		if r.Device != c.device || r.Vendor != c.vendor || (r.Address != nil) != c.byAddress || r.Several != c.several || r.OnlyIfGiven != c.order.inSlot {
			t.Errorf("%s: %+v", name, r)
		}
	}
}

func TestTheClientNamesSeveralCardsAtTheEndOfTheCommandLine(t *testing.T) {
	for name, c := range map[string]struct {
		usage  float64
		flags  []int
		passed string
		want   []int
	}{
		"two":                       {2, []int{1, 3}, "", []int{1, 3}},
		"a part of a second":        {1.5, []int{1, 0}, "", []int{1, 0}},
		"after the project's own":   {2, []int{0, 1, 3}, "", []int{1, 3}},
		"after --passthrough_child": {2, []int{0}, "--device cuda --device 7 -n 5 --device 1 --device 2", []int{1, 2}},
		"only the project's own":    {2, []int{0, 1}, "", nil},
		"too few":                   {3, []int{1, 2}, "--device", nil},
		"one card":                  {1, []int{1, 2}, "", nil},
		"the same twice":            {2, []int{1, 1}, "", []int{1}},
	} {
		r := onHost(underClient, func(o *Order) {
			o.init.GPUDevice, o.init.GPUUsage, o.options.Devices, o.options.Args = 1, c.usage, c.flags, strings.Fields(c.passed)
		}).Terms().GPU
		if r.Device != 1 || !slices.Equal(r.Devices, c.want) || r.Several != (c.usage > 1) || r.KeepNumbers {
			t.Errorf("%s: %+v", name, r)
		}
	}
}

func TestFreshIsIgnoredUnderAClientWhichWouldRepeatIt(t *testing.T) {
	for _, attached := range []bool{false, true} {
		o := onHost(underClient, func(o *Order) { o.options.Fresh, o.attached = true, attached })
		if r := o.Terms().Restarts; r.Fresh == attached || r.Automatic != attached {
			t.Errorf("attached: %v; %+v", attached, r)
		}
	}
}
