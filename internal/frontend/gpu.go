package frontend

import (
	"slices"
	"strings"

	"allot/gpu"
)

func (o *Order) gpuRequest() gpu.Request {
	r := gpu.Request{
		Device: -1, OnlyIfGiven: o.inSlot, OtherHost: o.options.HostFile != "",
		Granted: o.batch.GPUs, GrantedSource: o.batch.GPUsSource,
		Several: o.init.GPUUsage > 1, KeepNumbers: slices.Contains(o.options.Args, "--device"),
	}
	if o.options.GPU != nil {
		r.Device = *o.options.GPU
		return r
	}
	switch {
	case o.init.GPUDevice >= 0:
		r.Device = o.init.GPUDevice
	case o.options.Device != nil:
		r.Device = *o.options.Device
	case o.batch.GPUs != "":
		r.Device = 0
	}
	r.Vendor, r.Several = o.init.GPUType, r.Several || strings.Contains(o.batch.GPUs, ",")
	if o.inSlot && o.options.Assumed == nil {
		r.Address = o.init.GPUAddress
	}
	return r
}
