package gpu

import (
	"os"

	"allot/internal/job"
)

const visibleDevices, deviceOrder, pciOrder = "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "PCI_BUS_ID"

type nvidia struct{}

func (nvidia) name() string                 { return "NVIDIA" }
func (nvidia) maker() string                { return NVIDIA }
func (nvidia) numberingVariables() []string { return []string{visibleDevices, deviceOrder} }

func (nvidia) watch(reply func(answer) (question, bool)) error {
	return Watch(func(samples []Sample) bool {
		for i := range samples {
			samples[i].Vendor = NVIDIA
		}
		_, more := reply(answer{Samples: samples})
		return more
	})
}

// inheritedVisibility is what Allot's own environment shows of the cards.
func inheritedVisibility(request Request) Visibility {
	if devices, set := os.LookupEnv(visibleDevices); set && !request.OtherHost {
		return Visibility{Devices: &devices, PCIOrder: os.Getenv(deviceOrder) == pciOrder}
	}
	return Visibility{}
}

// numberingFor returns what makes CUDA count the cards as the request does. CUDA puts the fastest card first, as
// the client does. But a person counts in PCI order, and a batch system's cards are counted within its list.
func numberingFor(request Request, j *job.Job, cards []Card) Visibility {
	switch {
	case request.Address != nil || len(cards) < 2 || inheritedVisibility(request).Devices != nil:
		return Visibility{}
	case request.Granted != "":
		return Visibility{Devices: Granted(cards, request.Granted).Devices, PCIOrder: true}
	}
	return Visibility{PCIOrder: j.Format != job.XML} // the stock wrapper only passes the number on
}

// setDefaults puts the visibility into a program's environment, unless the job has set the variables.
func (v Visibility) setDefaults(environment map[string]string) {
	if _, isSet := environment[visibleDevices]; !isSet && v.Devices != nil {
		environment[visibleDevices] = *v.Devices
	}
	if _, isSet := environment[deviceOrder]; !isSet && v.PCIOrder {
		environment[deviceOrder] = pciOrder
	}
}

func (nvidia) identify(cards []Card, device int, request Request) (Choice, error) {
	visibility := inheritedVisibility(request)
	if visibility.Devices == nil && request.Granted != "" {
		visibility = Granted(cards, request.Granted)
	}
	if request.Address == nil {
		return Numbered(cards, device, visibility)
	}
	address, known := request.Address(device, len(cards))
	switch {
	case known:
		return AtAddress(cards, address, visibility), nil
	case len(cards) == 1 && device == 0:
		return AtAddress(cards, cards[0].PCIAddress, visibility), nil
	}
	return Choice{Doubt: "the client's files do not give its PCI address"}, nil
}
