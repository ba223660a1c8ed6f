package host

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"allot/gpu"
	"allot/internal/testkit/saved"
)

func TestLoadShippedHosts(t *testing.T) {
	paths, _ := filepath.Glob("../../configs/hosts/*.toml")
	hosts := map[string]Host{}
	for _, path := range paths {
		h, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		hosts[filepath.Base(path)] = h
	}
	large := gpu.Card{Name: "GeForce RTX 3080", TotalMemory: 10 << 30, FreeMemory: 10 << 30, Capability: 806, Vendor: "nvidia"}
	small := gpu.Card{Name: "GeForce GTX 1060", TotalMemory: 3 << 30, FreeMemory: 3 << 30, Capability: 601, Vendor: "nvidia"}
	want := Host{
		CPUs: 48, CPUsSource: "workstation.toml", Memory: 64 << 30, MemorySource: "workstation.toml",
		GPUs: []gpu.Card{large, large, small},
	}
	if got := hosts["workstation.toml"]; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if got := hosts["mixed.toml"].GPUs; len(got) != 2 || got[0].Vendor != "amd" || got[1].Vendor != "intel" {
		t.Errorf("got %+v", got)
	}
}

func TestLoadRefusesABadHostFile(t *testing.T) {
	t.Chdir(t.TempDir())
	const base, card = "cpus = 4\nmemory = '8GB'\n", "[[gpu]]\nname = 'a'\nmemory = '1GB'\n"
	for text, want := range map[string]string{
		"":                         "h.toml:1: cpus is missing",
		"cpus = 4":                 "h.toml:1: memory is missing",
		"cpu = 4":                  `h.toml:1: unknown key "cpu" at the top of the file; did you mean "cpus"?`,
		"\ncpus = 0":               "h.toml:2: cpus is 0",
		"\ncpus = nan":             "h.toml:2: cpus is NaN",
		"cpus = 4\nmemory = 64":    `h.toml:2: memory: "64" has no unit`,
		"cpus = 4\nmemory = '0GB'": "h.toml:2: memory is 0",
		card + "cpus = 4":          `h.toml:4: unknown key "cpus" in [[gpu]]; it belongs at the top`,
		base + card + "compute_capability = 'sm_86'":               "h.toml:6: compute_capability cannot be",
		base + card + "vendor = 'ATI'":                             `h.toml:6: vendor is "ati"; give`,
		base + card + "vendor = 'AMD'\ncompute_capability = '8.6'": "h.toml:7: only NVIDIA's cards have",
		base + "[gpu]":                      "h.toml:3: gpu is a list of tables",
		base + "[[gpu]]\nname = 'a'\n":      "h.toml:3: memory is missing in [[gpu]]",
		base + card + "count = -1\n" + card: "h.toml:6: count is negative",
		base + card + "count = 1e12":        "h.toml:6: count is",
		base + card + "count = 64\n" + card: "h.toml:7: the host has more than 64 cards",
	} {
		if err := os.WriteFile("h.toml", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load("h.toml"); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", text, err, want)
		}
	}
}

func TestAHostMeansTheSameHoweverItWasSaved(t *testing.T) {
	t.Chdir(t.TempDir())
	want := Host{CPUs: 2.5, CPUsSource: "h.toml", Memory: 8e9, MemorySource: "h.toml"}
	for form, text := range saved.Forms("CPUs = 2.5 # Größe\nMemory = '8\u00a0gb'\n") {
		if err := os.WriteFile("h.toml", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Load("h.toml"); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v, %v", form, got, err)
		}
	}
}
