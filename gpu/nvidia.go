package gpu

import "os"

const visibleDevices, deviceOrder = "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"

type nvidia struct{}

func (nvidia) name() string                         { return "NVIDIA" }
func (nvidia) watch(take func([]Sample) bool) error { return Watch(take) }
func (nvidia) fenceVariable() string                { return visibleDevices }
func (nvidia) numberingVariables() []string         { return []string{visibleDevices, deviceOrder} }

func (nvidia) identify(cards []Card, device int, request Request) (Choice, error) {
	var visibility Visibility
	if devices, set := os.LookupEnv(visibleDevices); set && !request.OtherHost {
		visibility = Visibility{Devices: &devices, PCIOrder: os.Getenv(deviceOrder) == "PCI_BUS_ID"}
	} else if request.Granted != "" {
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
