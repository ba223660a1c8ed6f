package cache

import (
	"hash/crc32"
	"slices"
	"testing"

	"allot/internal/testkit/fuzzing"
)

func FuzzManifest(f *testing.F) {
	seed := manifest{{name: "top", beneath: 3}, {name: "d", beneath: 1}, {name: "a.pyc", staleBytecode: true}, {name: "b", stamp: stamp{Size: 5}}}.encode()
	f.Add(string(seed[len(manifestHeader):len(seed)-crc32.Size]), uint(20))
	f.Fuzz(func(t *testing.T, items string, damageAt uint) {
		// The fuzzer would never find the checksum by itself.
		data := []byte(manifestHeader + items)
		data = littleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
		var m manifest
		var err error
		if fuzzing.Proportionate(t, items, func() { m, err = decodeManifest(data) }); err != nil {
			return
		}
		visited := 0
		var visit func(manifest) bool
		visit = func(part manifest) bool {
			visited++
			part.children(visit)
			return true
		}
		if visit(m); visited != len(m) {
			t.Fatalf("a walk finds %d of %d items", visited, len(m))
		}
		if again, err := decodeManifest(m.encode()); !slices.Equal(again, m) {
			t.Fatalf("%+v came back as %+v, %v", m, again, err)
		}
		data[damageAt%uint(len(data))]++
		if _, err := decodeManifest(data); err == nil {
			t.Fatal("a changed byte is not noticed")
		}
	})
}
