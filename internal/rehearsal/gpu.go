package rehearsal

import (
	"strconv"

	"allot/internal/workunit"
)

// cards returns the first of the job's types of which this host has cards, and how many of those the task gets.
func (o Options) cards() (t workunit.GPUType, count int) {
	for _, t := range o.Workunit.GPUTypes {
		for _, card := range o.Cards {
			if card.Vendor == t.Vendor {
				count++
			}
		}
		if count > 0 {
			return t, min(count, max(1, o.Workunit.GPUs))
		}
	}
	return t, 0
}

// describeCards adds the task's cards to init_data.xml.
func (o Options) describeCards(tag func(name string, value any)) {
	if t, count := o.cards(); count > 0 {
		tag("plan_class", t.ClassPrefix)
		tag("gpu_type", t.ClientType)
		tag("gpu_device_num", 0)
		tag("gpu_opencl_dev_index", 0)
		tag("gpu_usage", count)
	}
}

// deviceFlags end the command line of a job with several cards, since its release declares an api_version below 7.5.
func (o Options) deviceFlags() (flags []string) {
	if _, count := o.cards(); o.Workunit.GPUs > 1 {
		for number := range count {
			flags = append(flags, "--device", strconv.Itoa(number))
		}
	}
	return flags
}

func (o Options) checkCards(f *findings) {
	switch _, count := o.cards(); {
	case !o.Workunit.GPU:
	case len(o.Cards) == 0:
		f.add(Unchecked, "the job uses a GPU, and was given none, since this host has none")
	case count == 0:
		f.add(Unchecked, "the job uses a GPU, and was given none, since its plan classes are not for this host's cards; see --gpu-types")
	case count < o.Workunit.GPUs:
		f.add(Unchecked, "the job needs %d GPUs, and was given %d, since this host has no more", o.Workunit.GPUs, count)
	}
}
