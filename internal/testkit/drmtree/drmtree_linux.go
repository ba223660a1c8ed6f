// Package drmtree writes stand-ins for what Linux and the BOINC client say of AMD's and Intel's cards. The names
// and units follow the kernel's documentation, and the client's source.
package drmtree

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/testkit"
)

// Tree is a folder that holds sys and proc.
type Tree struct {
	Root  string
	t     testing.TB
	cards int
}

// Files are contents by name.
type Files map[string]any

// Model is a kind of card. Its files are named from the card's folder in /sys/class/drm.
type Model struct {
	Driver, ID string
	Files      Files
}

// The files of a card's sensors, and of its state.
const (
	Hwmon  = "device/hwmon/hwmon3/"
	Status = "device/power/runtime_status"
)

// Kinds of cards, each with the files that its driver has.
var (
	RX6800XT = Model{"amdgpu", "1002:73BF", Files{
		"device/revision": "0xc1", "device/mem_info_vram_total": 16 << 30, "device/mem_info_vram_used": 1 << 30,
		"device/mem_info_gtt_total": 8 << 30, "device/gpu_busy_percent": 87,
		Hwmon + "temp1_input": 61600, Hwmon + "temp1_label": "edge", Hwmon + "temp2_input": 79000, Hwmon + "temp2_label": "junction",
		Hwmon + "power1_average": 203_000_000,
	}}
	Radeon780M = Model{"amdgpu", "1002:15BF", Files{
		"device/revision": "0xdd", "device/mem_info_vram_total": 512 << 20, "device/mem_info_vram_used": 400 << 20,
		"device/mem_info_gtt_total": 8 << 30, "device/gpu_busy_percent": 5,
		Hwmon + "temp1_input": 45000, Hwmon + "in1_label": "vddnb", Hwmon + "power1_input": 9_000_000,
	}}
	HD7870 = Model{"radeon", "1002:6818", Files{Hwmon + "temp1_input": 27000}}
	A380   = Model{"i915", "8086:56A5", Files{
		"gt/gt0/rc6_enable": 1, "gt/gt0/rc6_residency_ms": 6000, Hwmon + "temp1_input": 55000, Hwmon + "energy1_input": 25_000_000_000,
		"device/hwmon/hwmon2/name": "i915_gt0", "device/hwmon/hwmon2/energy1_input": 7,
	}}
	B580 = Model{"xe", "8086:E20B", Files{
		"device/tile0/gt0/gtidle/idle_residency_ms": 6000, Hwmon + "temp2_input": 46000, Hwmon + "temp3_input": 48000,
		Hwmon + "energy1_input": 0, Hwmon + "energy2_input": 25_000_000_000,
	}}
	UHD = Model{"i915", "8086:9B41", Files{"power/rc6_enable": 1, "power/rc6_residency_ms": 6000}}
)

// With returns the model with other contents in some files.
func (m Model) With(changes Files) Model {
	m.Files = maps.Clone(m.Files)
	maps.Copy(m.Files, changes)
	return m
}

// New makes a tree with no card.
func New(t testing.TB) *Tree {
	tree := &Tree{Root: testkit.TempDir(t), t: t}
	testkit.Check(t, os.Chmod(tree.Root, 0o755))
	tree.Write("sys/class/drm", Files{"version": "drm 1.1.0 20060810"})
	return tree
}

// Write makes or replaces files beneath a folder of the tree.
func (tree *Tree) Write(dir string, files Files) {
	tree.t.Helper()
	for name, content := range files {
		path := tree.makeRoomFor(dir, name)
		testkit.Check(tree.t, os.WriteFile(path+".new", fmt.Appendln(nil, content), 0o644))
		testkit.Check(tree.t, os.Rename(path+".new", path))
	}
}

func (tree *Tree) makeRoomFor(dir, name string) (path string) {
	path = filepath.Join(tree.Root, dir, name)
	testkit.Check(tree.t, os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

// Card is a card in a tree.
type Card struct {
	Dir, Node string // such as sys/class/drm/card0 and renderD128
	Address   string
}

// Add makes a card that is awake, with a render node and a connector.
func (tree *Tree) Add(m Model, address string) Card {
	name := fmt.Sprint("card", tree.cards)
	card := Card{"sys/class/drm/" + name, fmt.Sprint("renderD", 128+tree.cards), address}
	tree.cards++
	uevent := Files{"device/uevent": fmt.Sprintf("DRIVER=%s\nPCI_CLASS=30000\nPCI_ID=%s\nPCI_SLOT_NAME=%s", m.Driver, m.ID, address)}
	tree.Write(card.Dir, uevent)
	tree.Write(card.Dir, Files{Status: "active"})
	tree.Write(card.Dir, m.Files)
	for file := range m.Files {
		if strings.HasPrefix(file, Hwmon) {
			tree.Write(card.Dir, Files{Hwmon + "name": m.Driver})
		}
	}
	testkit.Check(tree.t, os.Symlink("../"+name+"/device", tree.makeRoomFor("sys/class/drm/"+card.Node, "device")))
	testkit.Check(tree.t, os.Symlink("../"+name, tree.makeRoomFor(card.Dir+"-DP-1", "device")))
	return card
}

// Open gives a process a descriptor for a path, or changes its fdinfo.
func (tree *Tree) Open(pid, descriptor int, path, fdinfo string) {
	dir := fmt.Sprint("proc/", pid)
	link := tree.makeRoomFor(dir, fmt.Sprint("fd/", descriptor))
	_ = os.Remove(link)
	testkit.Check(tree.t, os.Symlink(path, link))
	tree.Write(dir, Files{fmt.Sprint("fdinfo/", descriptor): "pos:\t0\nflags:\t02100002\nmnt_id:\t26\nino:\t685\n" + fdinfo})
}

// UseROCm records what a process holds on a card through ROCm's driver.
func (tree *Tree) UseROCm(pid int, card Card, bytes int) {
	minor := strings.TrimPrefix(card.Node, "renderD")
	tree.Write("sys/class/kfd/kfd", Files{
		"topology/nodes/0/gpu_id": 0, "topology/nodes/0/properties": "cpu_cores_count 16\ndrm_render_minor 0",
		"topology/nodes/" + minor + "/gpu_id": "40" + minor, "topology/nodes/" + minor + "/properties": "simd_count 144\ndrm_render_minor " + minor,
		fmt.Sprintf("proc/%d/vram_40%s", pid, minor): bytes,
	})
}

// Record returns a card's block in the client's coproc_info.xml. tag is ati_opencl, intel_gpu_opencl or other_opencl.
func Record(tag string, device int, name, vendor string, memory uint64) string {
	return fmt.Sprintf("   <%s>\n      <name>%s</name>\n      <vendor>%s</vendor>\n      <global_mem_size>%d</global_mem_size>\n"+
		"      <device_num>%d</device_num>\n      <opencl_device_index>%[5]d</opencl_device_index>\n   </%[1]s>\n", tag, name, vendor, memory, device)
}
