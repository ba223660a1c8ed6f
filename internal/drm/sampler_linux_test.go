package drm

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"allot/internal/testkit"
	"allot/internal/testkit/drmtree"
	"allot/internal/testkit/seeded"
)

const address, otherAddress = "0000:03:00.0", "0000:07:00.0"

// host has one card to begin with, and a clock that moves two seconds with each look.
type host struct {
	*drmtree.Tree
	card    drmtree.Card
	maker   Maker
	sampler *Sampler
	now     time.Time
}

func newHost(t *testing.T, m drmtree.Model, address string) *host {
	tree := drmtree.New(t)
	return &host{Tree: tree, card: tree.Add(m, address), maker: drivers[m.Driver], now: time.Unix(1e9, 0)}
}

func (h *host) look(pids []int, addresses ...string) []Reading {
	if h.sampler == nil {
		h.sampler = NewSampler(h.Root, h.maker)
	}
	h.now = h.now.Add(2 * time.Second)
	return h.sampler.Sample(h.now, pids, addresses)
}

func (h *host) sensors() Sensors { return h.look(nil, h.card.Address)[0].Sensors }

func (h *host) open(pid, descriptor int, card drmtree.Card, fdinfo string) {
	h.Open(pid, descriptor, "/dev/dri/"+card.Node, fdinfo)
}

func TestTheSensorsOfEachDriver(t *testing.T) {
	const hwmon = drmtree.Hwmon
	for name, c := range map[string]struct {
		model drmtree.Model
		later drmtree.Files // two seconds after the first look
		want  Sensors
	}{
		"amdgpu":       {drmtree.RX6800XT, nil, Sensors{0.87, true, 203, 62, false}},
		"an APU":       {drmtree.Radeon780M, nil, Sensors{0.05, true, 9, 45, false}},
		"radeon":       {drmtree.HD7870, nil, Sensors{Celsius: 27}},
		"no edge":      {drmtree.RX6800XT, drmtree.Files{hwmon + "temp1_input": ""}, Sensors{0.87, true, 203, 79, false}},
		"nonsense":     {drmtree.RX6800XT, drmtree.Files{hwmon + "temp1_input": 511000, hwmon + "power1_average": "N/A", "device/gpu_busy_percent": 65535}, Sensors{}},
		"no files":     {drmtree.Model{Driver: "amdgpu"}, nil, Sensors{}},
		"i915":         {drmtree.A380, drmtree.Files{"gt/gt0/rc6_residency_ms": 6500, hwmon + "energy1_input": 25_080_000_000}, Sensors{0.75, true, 40, 55, false}},
		"xe":           {drmtree.B580, drmtree.Files{"device/tile0/gt0/gtidle/idle_residency_ms": 7000, hwmon + "energy2_input": 25_300_000_000}, Sensors{0.5, true, 150, 46, false}},
		"an old i915":  {drmtree.UHD, drmtree.Files{"power/rc6_residency_ms": 8003}, Sensors{LoadKnown: true}},
		"never idle":   {drmtree.UHD, nil, Sensors{Load: 1, LoadKnown: true}},
		"no rest":      {drmtree.UHD, drmtree.Files{"power/rc6_enable": 0}, Sensors{}},
		"counts reset": {drmtree.A380, drmtree.Files{"gt/gt0/rc6_residency_ms": 10, hwmon + "energy1_input": 10}, Sensors{Celsius: 55}},
	} {
		h := newHost(t, c.model, address)
		if first := h.sensors(); first.Early != (h.maker == Intel) || (first.Early && (first.LoadKnown || first.Watts != 0)) {
			t.Errorf("%s, at first: %+v", name, first)
		}
		h.Write(h.card.Dir, c.later)
		if got := h.sensors(); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

// A driver refuses a read with EPERM or EBUSY during a reset. A folder fails in the same place, even for root.
func TestAnUnreadableSensorLeavesTheOthers(t *testing.T) {
	h := newHost(t, drmtree.RX6800XT, address)
	busy := filepath.Join(h.Root, h.card.Dir, "device/gpu_busy_percent")
	testkit.Check(t, os.Remove(busy))
	testkit.Check(t, os.Mkdir(busy, 0o755))
	if got := h.sensors(); got != (Sensors{Watts: 203, Celsius: 62}) {
		t.Errorf("%+v", got)
	}
	testkit.Check(t, os.RemoveAll(filepath.Join(h.Root, "sys")))
	if got := h.look(nil, address)[0]; got.Sensors != (Sensors{}) || got.FreeKnown {
		t.Errorf("once the card is unplugged: %+v", got)
	}
}

// opened returns a function that lists the files of these folders which were opened since its last call.
func opened(t *testing.T, root string, dirs ...string) func() string {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	testkit.Check(t, err)
	t.Cleanup(func() { unix.Close(fd) })
	for _, dir := range dirs {
		_, err := unix.InotifyAddWatch(fd, filepath.Join(root, dir), unix.IN_OPEN)
		testkit.Check(t, err)
	}
	return func() string {
		events := make([]byte, 1<<16)
		n, _ := unix.Read(fd, events)
		return string(events[:max(n, 0)])
	}
}

func TestACardIsNeitherWokenNorKeptAwakeUnlessTheTaskUsesIt(t *testing.T) {
	h := newHost(t, drmtree.RX6800XT, address)
	h.open(10, 345, h.card, "drm-client-id:\t1\ndrm-memory-vram:\t12 KiB") // as a library leaves it after listing the cards
	since := opened(t, h.Root, h.card.Dir+"/device", h.card.Dir+"/"+drmtree.Hwmon, "proc/10/fdinfo")
	for _, c := range []struct {
		status          string
		askedFor        []string
		sensors, fdinfo bool
	}{
		{"suspended", []string{address}, false, false}, {"suspending", nil, false, false}, {"active", nil, false, true},
		{"active", []string{address}, true, true}, {"unsupported", []string{address}, true, true},
	} {
		h.Write(h.card.Dir, drmtree.Files{drmtree.Status: c.status})
		reading, files := h.look([]int{10}, c.askedFor...)[0], since()
		for _, sensor := range []string{"gpu_busy_percent", "temp1_input", "power1_average"} {
			if strings.Contains(files, sensor) != c.sensors {
				t.Errorf("%+v: %s", c, sensor)
			}
		}
		if strings.Contains(files, "345") != c.fdinfo || (reading.Celsius > 0) != c.sensors || reading.InUse || reading.Free != 15<<30 {
			t.Errorf("%+v: %+v", c, reading)
		}
	}
}

func TestAProcessesMemoryInEachSpelling(t *testing.T) {
	const xe = "drm-total-system:\t0\ndrm-total-gtt:\t192 MiB\ndrm-resident-gtt:\t100 MiB\ndrm-total-vram0:\t900 MiB\ndrm-shared-vram0:\t16 MiB\n" +
		"drm-resident-vram0:\t307200 KiB\ndrm-cycles-rcs:\t28257900\ndrm-total-cycles-rcs:\t7655183225"
	for name, c := range map[string]struct {
		model           drmtree.Model
		address, fdinfo string
		mebibytes       uint64
	}{
		"amdgpu at first":    {drmtree.RX6800XT, address, "pdev:\t0000:03:00.0\npasid:\t32769\nvram mem:\t307200 kB\ngtt mem:\t2048 kB", 300},
		"amdgpu, older keys": {drmtree.RX6800XT, address, "drm-memory-vram:\t307200 KiB\ndrm-memory-gtt: \t2048 KiB\ndrm-memory-cpu: \t4096 KiB", 300},
		"amdgpu, both keys":  {drmtree.RX6800XT, address, "drm-total-vram:\t400 MiB\ndrm-resident-vram:\t300 MiB\ndrm-memory-vram:\t307200 KiB\namd-requested-vram:\t9 KiB", 300},
		"an APU":             {drmtree.Radeon780M, address, "drm-memory-vram:\t307200 KiB\ndrm-memory-gtt: \t2048 KiB", 302},
		"i915":               {drmtree.A380, address, "drm-total-system0:\t4 MiB\ndrm-total-local0:\t314572800", 300},
		"i915, integrated":   {drmtree.UHD, "0000:00:02.0", "drm-total-system0:\t400 MiB\ndrm-resident-system0:\t300 MiB\ndrm-resident-stolen-system0:\t0", 300},
		"xe":                 {drmtree.B580, address, xe, 300},
		"radeon":             {drmtree.HD7870, address, "", 0},
		"another card's":     {drmtree.RX6800XT, address, "drm-pdev:\t" + otherAddress + "\ndrm-memory-vram:\t307200 KiB", 0},
		"nonsense":           {drmtree.B580, address, "drm-resident-vram0:\t-5 MiB\ndrm-resident-vram1:\t5 parsecs\ndrm-resident-vram2:\t99999999999999999 MiB", 0},
	} {
		h := newHost(t, c.model, c.address)
		h.open(10, 3, h.card, c.fdinfo)
		if got := h.look([]int{10, 11})[0]; got.Held[10] != c.mebibytes<<20 || got.InUse != (c.mebibytes > 0) {
			t.Errorf("%s: %+v", name, got.Use)
		}
	}
}

func TestAClientCountsOnceAndOnlyOnItsOwnCard(t *testing.T) {
	h := newHost(t, drmtree.RX6800XT, address)
	twin := h.Add(drmtree.RX6800XT.With(drmtree.Files{drmtree.Hwmon + "temp1_input": 90000}), otherAddress)
	client := func(id, mebibytes int) string {
		return fmt.Sprintf("drm-driver:\tamdgpu\ndrm-client-id:\t%d\ndrm-resident-vram:\t%d MiB", id, mebibytes)
	}
	h.open(10, 3, twin, client(7, 100))
	h.open(10, 4, twin, client(7, 100))            // duplicated
	h.open(11, 3, twin, client(7, 100))            // inherited
	h.Open(11, 4, "/dev/dri/card1", client(8, 50)) // through the card's other node
	h.open(11, 5, h.card, client(7, 2))            // ids may repeat between cards
	h.Open(11, 6, "/tmp/renderD129", client(9, 999))
	h.open(99, 3, h.card, client(5, 999)) // not the task's
	readings := h.look([]int{11, 10})
	if first := readings[0]; first.InUse || first.Celsius != 0 || !maps.Equal(first.Held, map[int]uint64{11: 2 << 20}) {
		t.Errorf("the first card: %+v", first)
	}
	if second := readings[1]; !second.InUse || second.Celsius != 90 || !maps.Equal(second.Held, map[int]uint64{10: 100 << 20, 11: 50 << 20}) {
		t.Errorf("the second card: %+v", second)
	}
}

func TestATasksShareIsThatOfItsBusiestEngines(t *testing.T) {
	for name, c := range map[string]struct {
		before, after []string // for each client
		want          float64
	}{
		"nanoseconds": {[]string{"drm-engine-gfx:\t5 ns\ndrm-engine-compute:\t0 ns"}, []string{"drm-engine-gfx:\t200000005 ns\ndrm-engine-compute:\t1000000000 ns"}, 0.5},
		"two clients": {[]string{"drm-engine-render:\t0 ns", "drm-engine-render:\t0 ns"}, []string{"drm-engine-render:\t500000000 ns", "drm-engine-render:\t1000000000 ns"}, 0.75},
		"capacity":    {[]string{"drm-engine-compute:\t0 ns"}, []string{"drm-engine-compute:\t2000000000 ns\ndrm-engine-capacity-compute:\t4"}, 0.25},
		"cycles":      {[]string{"drm-cycles-ccs:\t100\ndrm-total-cycles-ccs:\t5000"}, []string{"drm-cycles-ccs:\t600\ndrm-total-cycles-ccs:\t6000"}, 0.5},
		"a newcomer":  {[]string{"drm-engine-gfx:\t0 ns"}, []string{"drm-engine-gfx:\t0 ns", "drm-engine-gfx:\t900000000000 ns"}, 0},
		"too much":    {[]string{"drm-engine-gfx:\t0 ns"}, []string{"drm-engine-gfx:\t9000000000 ns"}, 1},
	} {
		h := newHost(t, drmtree.B580, address)
		var use Use
		for look, clients := range [][]string{c.before, c.after} {
			for id, engines := range clients {
				h.open(10, id, h.card, fmt.Sprintf("drm-client-id:\t%d\n%s", id, engines))
			}
			if use = h.look([]int{10})[0].Use; use.ShareKnown != (look == 1) {
				t.Errorf("%s, look %d: %+v", name, look, use)
			}
		}
		if use.Share != c.want || use.InUse != (c.want > 0) {
			t.Errorf("%s: %+v", name, use)
		}
	}
}

func TestACountThatStepsBackAddsNoTime(t *testing.T) {
	h := newHost(t, drmtree.A380, address)
	seeded.Check(t, func(t *rapid.T) {
		h.sampler = nil
		counts := append([]int{0}, rapid.SliceOfN(rapid.IntRange(0, 2e9), 1, 6).Draw(t, "counts")...)
		var seconds float64
		for _, count := range counts {
			h.open(10, 3, h.card, fmt.Sprintf("drm-client-id:\t1\ndrm-engine-render:\t%d ns", count))
			seconds += 2 * h.look([]int{10})[0].Share
		}
		if math.Abs(seconds-float64(slices.Max(counts))/1e9) > 1e-6 {
			t.Errorf("counted %v s", seconds)
		}
	})
}

func TestROCmsMemoryCountsOnceAndItsTimeIsUnknown(t *testing.T) {
	h := newHost(t, drmtree.RX6800XT, address)
	h.open(10, 4, h.card, "drm-client-id:\t1\ndrm-memory-vram:\t204800 KiB\ndrm-engine-dma:\t5 ns")
	h.Open(10, 3, "/dev/kfd", "")
	h.UseROCm(10, h.card, 300<<20)
	h.UseROCm(11, h.card, 999<<20) // a process outside the task's container, with the pid of one inside
	h.look([]int{10, 11})
	if use := h.look([]int{10, 11})[0].Use; !use.InUse || use.ShareKnown || !maps.Equal(use.Held, map[int]uint64{10: 300 << 20}) {
		t.Errorf("%+v", use)
	}
}
