package frontend

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"allot/gpu"
	"allot/internal/job"
)

func (o *Order) gpuRequest() gpu.Request {
	passesArgs := slices.ContainsFunc(o.Job.Steps, func(s job.Step) bool { return s.AppendArgs })
	r := gpu.Request{
		Device: -1, OnlyIfGiven: o.inSlot, OtherHost: o.options.HostFile != "",
		Granted: o.batch.GPUs, GrantedSource: o.batch.GPUsSource,
		KeepNumbers: passesArgs && slices.Contains(o.options.Args, "--device"),
	}
	if o.options.GPU != nil {
		r.Device = *o.options.GPU
		return r
	}
	switch {
	case o.init.GPUDevice >= 0:
		r.Device, r.Devices = o.init.GPUDevice, o.clientsDevices()
	case o.options.Device != nil:
		if r.Device = *o.options.Device; r.Device >= 0 {
			r.Devices = distinctCards(o.options.Devices)
		}
	case o.batch.GPUs != "":
		r.Device = 0
		for number := range strings.Count(o.batch.GPUs, ",") + 1 {
			r.Devices = append(r.Devices, number)
		}
	}
	r.Vendor, r.Several = o.init.GPUType, o.init.GPUUsage > 1 || len(r.Devices) > 1
	r.FromClient, r.OpenCLDevice, r.PlanClass = o.inSlot, o.init.OpenCLDevice, o.init.PlanClass
	if o.inSlot && o.options.Assumed == nil {
		r.Address, r.Recorded = o.init.GPUAddress, o.init.RecordedGPUs
	}
	return r
}

// clientsDevices returns all the cards of a task that has several, or nil if the client has not named them.
// It ends the command line with one --device for each, so these may follow --passthrough_child, and
// any earlier ones are the project's own.
func (o *Order) clientsDevices() []int {
	named := slices.Clone(o.options.Devices)
	for i, word := range o.options.Args {
		if number, err := strconv.Atoi(word); err == nil && i > 0 && o.options.Args[i-1] == "--device" {
			named = append(named, number)
		}
	}
	count := int(math.Ceil(min(o.init.GPUUsage, math.MaxInt32)))
	if count < 2 || len(named) < count || named[len(named)-count] != o.init.GPUDevice {
		return nil
	}
	return distinctCards(named[len(named)-count:])
}

func distinctCards(numbers []int) (cards []int) {
	for _, number := range numbers {
		if number >= 0 && !slices.Contains(cards, number) {
			cards = append(cards, number)
		}
	}
	return cards
}
