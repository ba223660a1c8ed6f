package topology

import (
	"encoding/binary"
	"slices"
	"testing"
)

// record lays out a SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX as winnt.h does. head is the start of its union.
func record(relation uint32, head [4]byte, group uint16, mask uint64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, struct {
		relation, size uint32
		head           [4]byte
		_              [18]byte
		groupCount     uint16
		mask           uint64
		group          uint16
		_              [3]uint16
	}{relation: relation, size: 48, head: head, groupCount: 1, mask: mask, group: group})
	return data
}

func TestWindowsRecordsAreRead(t *testing.T) {
	const core, node, socket = 0, 1, 3
	records := slices.Concat(
		record(core, [4]byte{0, 0}, 0, 0b001),
		record(core, [4]byte{1, 1}, 0, 0b110),
		record(core, [4]byte{0, 1}, 0, 1<<63),
		record(core, [4]byte{1, 2}, 1, 0b011), // in another group
		record(node, [4]byte{0}, 0, 0b111),
		record(node, [4]byte{2}, 0, 1<<63),
		record(socket, [4]byte{7, 7}, 0, 1<<63|0b111),
	)
	want := []CPU{{ID: 0, Core: 0, Kind: 1}, {ID: 1, Core: 1}, {ID: 2, Core: 1}, {ID: 63, Core: 63, Node: 2}}
	if got := fromRelations(records, []int{0, 1, 2, 63}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBrokenWindowsRecordsLeaveEqualCores(t *testing.T) {
	tooLong := record(0, [4]byte{}, 0, 0b11)
	tooLong[4]++
	for _, records := range [][]byte{nil, make([]byte, 96), tooLong, tooLong[:20]} {
		if got, want := fromRelations(records, []int{0, 1}), []CPU{{ID: 0, Core: 0}, {ID: 1, Core: 1}}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
