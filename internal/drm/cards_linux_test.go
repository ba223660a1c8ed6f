package drm

import (
	"fmt"
	"testing"

	"allot/internal/testkit/drmtree"
)

func describe(cards []Card) (lines []string) {
	for _, c := range cards {
		line := fmt.Sprintf("%s at %s, %d MiB", c.Name, c.Address, c.Memory>>20)
		if c.FreeKnown {
			line += fmt.Sprintf(", %d free", c.Free>>20)
		}
		if c.Integrated {
			line += ", integrated"
		}
		lines = append(lines, line)
	}
	return lines
}

func expectCards(t *testing.T, tree *drmtree.Tree, maker Maker, want ...string) {
	t.Helper()
	if got := describe(Cards(tree.Root, maker)); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestEachCardIsListedOnceWithItsNameAndMemory(t *testing.T) {
	tree := drmtree.New(t)
	tree.Add(drmtree.UHD, "0000:00:02.0")
	tree.Add(drmtree.Radeon780M, "0000:01:00.0")
	tree.Add(drmtree.RX6800XT, "10000:01:00.0")
	tree.Add(drmtree.RX6800XT.With(drmtree.Files{"device/revision": "0xc3", drmtree.Status: "suspended"}), "0000:c1:00.0")
	tree.Add(drmtree.HD7870, "0000:05:00.0")
	tree.Add(drmtree.A380, "0000:0b:00.0")
	tree.Add(drmtree.B580.With(drmtree.Files{"device/tile0/physical_vram_size_bytes": 12 << 30}), "0000:09:00.0")
	tree.Add(drmtree.Model{Driver: "nouveau", ID: "10DE:2704"}, "0000:0c:00.0")
	tree.Add(drmtree.Model{Driver: "amdgpu"}, "") // a partition of a card is no PCI device
	tree.Write("usr/share", drmtree.Files{
		"libdrm/amdgpu.ids": "# List\n\n1.0.0\n73BF,\tC1,\tAMD Radeon RX 6800 XT\n73BF,\tC3,\tAMD Radeon RX 6800",
		"misc/pci.ids": "1002  Advanced Micro Devices, Inc. [AMD/ATI]\n\t15bf  Phoenix1\n# note\n\t6818  Pitcairn XT [Radeon HD 7870 GHz Edition]\n" +
			"1425  Chelsio\n\t56a5  A storage controller\n8086  Intel Corporation\n\t1234  Other\n\t\t56a5 0001  A subsystem\n\t56a5  DG2 [Arc A380]\n" +
			"\t9b41  CometLake-U GT2 [UHD Graphics]\n9005  Adaptec\n\te20b  Not Intel's",
	})
	expectCards(t, tree, AMD,
		"AMD Radeon HD 7870 GHz Edition at 0000:05:00.0, 0 MiB",
		"AMD Radeon RX 6800 at 0000:c1:00.0, 16384 MiB, 15360 free",
		"AMD Radeon RX 6800 XT at 10000:01:00.0, 16384 MiB, 15360 free",
		"AMD Phoenix1 at 0000:01:00.0, 8192 MiB, integrated")
	expectCards(t, tree, Intel,
		"Intel GPU [0xe20b] at 0000:09:00.0, 12288 MiB",
		"Intel Arc A380 at 0000:0b:00.0, 0 MiB",
		"Intel UHD Graphics at 0000:00:02.0, 0 MiB, integrated")
}

func TestAFigureThatMakesNoSenseIsUnknown(t *testing.T) {
	for want, files := range map[string]drmtree.Files{
		"16384 MiB":         {"device/mem_info_vram_used": ""},
		"16384 MiB, 0 free": {"device/mem_info_vram_used": 17 << 30},
		"0 MiB":             {"device/mem_info_vram_total": -1},
	} {
		tree := drmtree.New(t)
		tree.Add(drmtree.RX6800XT.With(files), "0000:03:00.0")
		expectCards(t, tree, AMD, "AMD GPU [0x73bf] at 0000:03:00.0, "+want)
	}
	if cards := Cards(t.TempDir(), AMD); cards != nil {
		t.Errorf("with no sysfs: %v", cards)
	}
}
