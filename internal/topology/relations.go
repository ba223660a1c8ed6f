package topology

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// fromRelations describes these CPUs of group 0 from Windows's SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX
// records. What they do not say counts as one node of equal cores with one thread each.
func fromRelations(records []byte, ids []int) []CPU {
	const (
		coreRelation, nodeRelation = 0, 1
		// Offsets in a record. Those of cores and nodes both have their first GROUP_AFFINITY at 32.
		sizeAt, nodeNumberAt, efficiencyClassAt, maskAt, groupAt, leastSize = 4, 8, 9, 32, 40, 48
	)
	cpus, speeds, order := make([]CPU, len(ids)), map[int]float64{}, binary.LittleEndian
	for i, id := range ids {
		cpus[i] = CPU{ID: id, Core: id}
	}
	for len(records) >= leastSize {
		size := int(order.Uint32(records[sizeAt:]))
		if size <= sizeAt || size > len(records) {
			break
		}
		record := records[:size]
		if records = records[size:]; size < leastSize || order.Uint16(record[groupAt:]) != 0 {
			continue
		}
		mask := order.Uint64(record[maskAt:])
		for i, id := range ids {
			if mask>>id&1 == 0 {
				continue
			}
			switch order.Uint32(record) {
			case coreRelation:
				cpus[i].Core = bits.TrailingZeros64(mask)
				speeds[id] = math.Exp2(float64(record[efficiencyClassAt])) // each class is a kind, and the highest is the fastest
			case nodeRelation:
				cpus[i].Node = int(order.Uint32(record[nodeNumberAt:]))
			}
		}
	}
	setKinds(cpus, speeds)
	return cpus
}
