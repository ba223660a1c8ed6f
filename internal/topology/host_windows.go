package topology

import (
	"errors"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getLogicalProcessorInformationEx = windows.NewLazySystemDLL("kernel32.dll").NewProc("GetLogicalProcessorInformationEx")

// Describe returns these CPUs of this host's first processor group.
func Describe(ids []int) []CPU { return fromRelations(relations(), ids) }

func relations() []byte {
	const everyRelation = 0xffff
	for size := uint32(4096); ; { // a call that fails for want of room sets the size that it needs
		records := make([]byte, size)
		ok, _, err := getLogicalProcessorInformationEx.Call(everyRelation, uintptr(unsafe.Pointer(&records[0])), uintptr(unsafe.Pointer(&size)))
		if ok != 0 {
			return records[:size]
		} else if !errors.Is(err, windows.ERROR_INSUFFICIENT_BUFFER) || int(size) <= len(records) {
			return nil
		}
	}
}

// IdleTime returns how long these CPUs have been idle since the host started, together. It is 0 if that is unknown.
func IdleTime(ids []int) (idle time.Duration) {
	const tick, groupSize = 100 * time.Nanosecond, 64
	var cpus [groupSize]struct { // SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION
		idle int64
		_    [5]int64
	}
	if windows.NtQuerySystemInformation(windows.SystemProcessorPerformanceInformation, unsafe.Pointer(&cpus), uint32(unsafe.Sizeof(cpus)), nil) != nil {
		return 0
	}
	for _, id := range ids {
		idle += time.Duration(cpus[id].idle) * tick
	}
	return idle
}
