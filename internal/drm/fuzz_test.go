package drm

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"allot/internal/testkit/fuzzing"
)

func FuzzFdinfo(f *testing.F) {
	f.Add("drm-client-id:\t7\ndrm-memory-vram:\t2 KiB\ndrm-resident-vram:\t1 MiB\ndrm-engine-gfx:\t5 ns\ngtt mem:\t4 kB\n", "drm-engine-gfx:\t3 ns\n")
	f.Add("drm-cycles-ccs:\t9\ndrm-total-cycles-ccs:\t10\ndrm-engine-capacity-ccs:\t4\n", "drm-cycles-ccs:\t19\ndrm-total-cycles-ccs:\t10\n")
	f.Fuzz(func(t *testing.T, first, second string) {
		var before client
		fuzzing.Proportionate(t, first, func() { before = parseClient(first) })
		if again := parseClient("pos:\t0\n" + first + "\nflags:\t02\n"); !reflect.DeepEqual(again, before) {
			t.Fatalf("among other lines, %+v became %+v", before, again)
		}
		for name, now := range parseClient(second).engines {
			share, next := now.shareSince(before.engines[name], 1e9)
			if !(share >= 0) || math.IsInf(share, 0) || next.busy < before.engines[name].busy {
				t.Fatalf("%q has the share %v, and goes on from %+v", name, share, next)
			}
		}
	})
}

func FuzzCardFiles(f *testing.F) {
	f.Add("DRIVER=amdgpu\nPCI_ID=1002:73BF\nPCI_SLOT_NAME=0000:03:00.0\n", "1002  AMD\n\t73bf  Navi [RX 6800]\n", "100\n", "45000\n")
	f.Add("DRIVER=xe\nPCI_ID=8086:56A5\nPCI_SLOT_NAME=0000:00:02.0\n", "8086  Intel\n\t56a5  [\n", "9223372036854775807", "-1")
	root := f.TempDir()
	const device = "sys/class/drm/card0/device/"
	f.Fuzz(func(t *testing.T, uevent, ids, first, second string) {
		write := func(text string, names ...string) {
			for _, name := range names {
				path := filepath.Join(root, name)
				if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
					t.Fatal(err)
				}
				fuzzing.Write(t, path, text)
			}
		}
		changing := []string{
			device + "mem_info_vram_used", device + "gpu_busy_percent", device + "tile0/gt0/gtidle/idle_residency_ms",
			device + "hwmon/hwmon0/temp1_input", device + "hwmon/hwmon0/energy1_input",
		}
		write(uevent, device+"uevent")
		write(pairs(uevent, "=")["DRIVER"], device+"hwmon/hwmon0/name")
		write(ids, "usr/share/pci.ids", "usr/share/libdrm/amdgpu.ids")
		write(second, device+"mem_info_vram_total")
		write(first, changing...)
		cards := append(Cards(root, AMD), Cards(root, Intel)...)
		for _, card := range cards {
			if len(cards) > 1 || card.Name == "" || card.Address == "" || card.Free > card.Memory {
				t.Fatalf("one card's files gave %+v", cards)
			}
			var reader sensorReader
			for i, text := range []string{first, second} {
				write(text, changing...)
				s := reader.read(&card, time.Unix(int64(1+i), 0))
				if !(s.Load >= 0 && s.Load <= 1 && s.Watts >= 0) || math.IsInf(s.Watts, 0) || s.Celsius < 0 || s.Celsius > impossibleCelsius {
					t.Fatalf("reading %d is %+v", i, s)
				}
			}
		}
	})
}
