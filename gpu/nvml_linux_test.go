//go:build cgo

package gpu

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
)

type detection struct {
	Cards     []Card
	Processes map[int]uint64 // on the last card
	Error     string
}

// The loader reads LD_LIBRARY_PATH once, and a missing function is fatal, so each case is a process.
func TestMain(m *testing.M) {
	if os.Getenv("ALLOT_TEST_DETECT") == "" {
		os.Exit(m.Run())
	}
	var result detection
	err := Watch(func(samples []Sample) bool {
		for _, sample := range samples {
			result.Cards, result.Processes = append(result.Cards, sample.Card), sample.Processes
		}
		return false
	})
	if err != nil {
		result.Error = err.Error()
	}
	if err := json.NewEncoder(os.Stdout).Encode(result); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

func detectWith(t *testing.T, libraryDir string) (result detection) {
	t.Helper()
	child := exec.Command(os.Args[0])
	child.Env = append(os.Environ(), "ALLOT_TEST_DETECT=1", "LD_LIBRARY_PATH="+libraryDir)
	child.Stderr = t.Output()
	output, err := child.Output()
	testkit.Check(t, err)
	testkit.Check(t, json.Unmarshal(output, &result))
	return result
}

func buildStub(t *testing.T, flags string) (dir string) {
	t.Helper()
	_, err := exec.LookPath("gcc")
	testkit.Need(t, err == nil, "install gcc")
	dir = t.TempDir()
	args := append(strings.Fields(flags), "-shared", "-fPIC", "-o", filepath.Join(dir, libraryName), "testdata/nvml_stub.c")
	if output, err := exec.Command("gcc", args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return dir
}

func TestDetectThroughTheRealLoader(t *testing.T) {
	large := Card{Name: "Stub 24G", UUID: "GPU-aaaa", PCIAddress: "0000:01:00.0", TotalMemory: 24 << 30, FreeMemory: 23 << 30}
	small := Card{Name: "Stub 8G", UUID: "GPU-bbbb", PCIAddress: "10000:c1:1f.0", TotalMemory: 8 << 30, FreeMemory: 1 << 30}
	unmeasured := Card{Name: small.Name, UUID: small.UUID, PCIAddress: small.PCIAddress}
	for _, c := range []struct {
		name, flags string
		cards       []Card
		cause       string
	}{
		{"two cards", "", []Card{large, small}, ""},
		{"old function names", "-DUNVERSIONED", []Card{large, small}, ""},
		{"a card without a memory figure", "-DUNMEASURED=1", []Card{large, unmeasured}, ""},
		{"no function for any figure", "-DNO_FIGURES", []Card{{}, {}}, ""},
		{"one card lost", "-DLOST=0", []Card{small}, ""},
		{"the only card lost", "-DLOST=0 -DCOUNT=1", nil, "GPU is lost"},
		{"no card", "-DCOUNT=0", nil, "lists no card"},
		{"no kernel module", "-DINIT=DRIVER_NOT_LOADED", nil, "Driver Not Loaded"},
		{"no function to explain an error", "-DINIT=DRIVER_NOT_LOADED -DNO_ERROR_STRING", nil, "error 9"},
		{"no init", "-DNO_INIT", nil, "lacks nvmlInit"},
		{"no shutdown", "-DNO_SHUTDOWN", nil, "lacks nvmlShutdown"},
		{"no count", "-DNO_COUNT", nil, "lacks nvmlDeviceGetCount"},
		{"no handle", "-DNO_HANDLE", nil, "lacks nvmlDeviceGetHandleByIndex"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := detectWith(t, buildStub(t, c.flags))
			if !slices.Equal(got.Cards, c.cards) || !strings.Contains(got.Error, c.cause) || (got.Error == "") != (c.cause == "") {
				t.Errorf("got %+v, want %+v and the cause %q", got, c.cards, c.cause)
			}
		})
	}
}

func TestProcessesInEachVersionsLayout(t *testing.T) {
	want := map[int]uint64{11: 1 << 30, 22: 0, 33: 5 << 30}
	for _, version := range []string{"1", "2", "3"} {
		if got := detectWith(t, buildStub(t, "-DPROCESSES="+version)); !maps.Equal(got.Processes, want) {
			t.Errorf("version %s: got %+v, want %v", version, got, want)
		}
	}
}

func TestNoDriver(t *testing.T) {
	// An empty library ends the loader's search, which hides a real driver on the test's host.
	dir := t.TempDir()
	testkit.Check(t, os.WriteFile(filepath.Join(dir, libraryName), nil, 0o644))
	if got := detectWith(t, dir); got.Cards != nil || !strings.Contains(got.Error, "no NVIDIA driver") {
		t.Errorf("with a library that cannot load: %+v", got)
	}
	if got := detectWith(t, ""); (len(got.Cards) == 0) == (got.Error == "") {
		t.Errorf("the host itself must give cards or a reason: %+v", got)
	}
}
