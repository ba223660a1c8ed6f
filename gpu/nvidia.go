package gpu

import "os"

const visibleDevices, deviceOrder = "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"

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
		return Visibility{Devices: &devices, PCIOrder: os.Getenv(deviceOrder) == "PCI_BUS_ID"}
	}
	return Visibility{}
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
