package gpu

import (
	"fmt"
	"strings"
	"testing"

	"allot/internal/boinc"
	"allot/internal/job"
)

func seen(vendor, name string, bus int, gigabytes uint64) Card {
	address := fmt.Sprintf("0000:%02x:00.0", bus)
	return Card{Name: name, Vendor: vendor, UUID: "PCI-" + address, PCIAddress: address, TotalMemory: gigabytes << 30, FreeUnknown: gigabytes == 0}
}

func integrated(c Card) Card {
	c.Integrated, c.FreeUnknown = true, true
	return c
}

func TestARecordIsMatchedOnlyWhereItLeavesNoDoubt(t *testing.T) {
	xt, twin, plain := seen(AMD, "AMD Radeon RX 6800 XT", 1, 16), seen(AMD, "AMD Radeon RX 6800 XT", 2, 16), seen(AMD, "AMD Radeon RX 6800", 3, 16)
	unnamed, apu := seen(AMD, "AMD GPU [0x7550]", 4, 8), integrated(seen(AMD, "AMD Radeon Graphics", 5, 30))
	arc, iris := seen(Intel, "Intel Arc A380", 6, 0), integrated(seen(Intel, "Intel Iris Xe Graphics", 7, 0))
	const mesa = " (radeonsi, navi21, LLVM 15.0.6, DRM 3.49, 6.1.0-13-amd64)"
	for name, c := range map[string]struct {
		cards     []Card
		record    string
		gigabytes uint64
		bus       int // 0: none
		memory    uint64
		doubt     string
	}{
		"the only card":              {[]Card{xt}, "gfx1030", 15, 1, 16, ""},
		"by name":                    {[]Card{xt, plain, apu}, "AMD Radeon RX 6800", 16, 3, 16, ""},
		"by Mesa's name":             {[]Card{plain, xt}, xt.Name + mesa, 16, 1, 16, ""},
		"by memory":                  {[]Card{xt, unnamed}, "gfx1201", 8, 4, 8, ""},
		"one model in two sizes":     {[]Card{xt, seen(AMD, xt.Name, 2, 8)}, xt.Name, 8, 2, 8, ""},
		"an APU has what it is told": {[]Card{xt, apu}, "AMD Radeon Graphics", 2, 5, 2, ""},
		"Intel's discrete card":      {[]Card{arc, iris}, "Intel(R) Arc(TM) A380 Graphics", 6, 6, 6, ""},
		"Intel's integrated GPU":     {[]Card{arc, iris}, "Mesa Intel(R) Iris(R) Xe Graphics (TGL GT2)", 12, 7, 12, ""},
		"two equal cards":            {[]Card{xt, twin, apu}, xt.Name, 15, 0, 16, "0000:01:00.0 and 0000:02:00.0 cannot be told apart"},
		"the name of any new card":   {[]Card{unnamed, apu}, "AMD Radeon Graphics", 8, 0, 8, "cannot be told apart"},
		"Mesa's figure for memory":   {[]Card{xt, unnamed}, "NAVI48" + mesa, 16, 0, 16, "cannot be told apart"},
		"a card that Linux lacks":    {[]Card{xt}, "Hawaii", 4, 0, 4, "that the client recorded"},
		"no card in Linux":           {nil, "Hawaii", 4, 0, 4, "that the client recorded"},
	} {
		choice := matchRecord(c.cards, []boinc.RecordedGPU{{Type: "ATI", Device: 1, Name: c.record, Memory: c.gigabytes << 30}}, 1)
		got, uuid := choice.Card, seen(AMD, "", c.bus, 0).UUID
		if c.bus == 0 {
			uuid = ""
		}
		if got.UUID != uuid || got.TotalMemory != c.memory<<30 || got.Name != strings.TrimSuffix(c.record, mesa) || (uuid == "" && !got.FreeUnknown) ||
			!strings.Contains(choice.Doubt, c.doubt) || (choice.Doubt == "") != (c.doubt == "") || choice.Fence != "" {
			t.Errorf("%s: %+v", name, choice)
		}
	}

	records := []boinc.RecordedGPU{{Name: "Intel(R) Iris(R) Xe Graphics"}, {Device: 1, Name: "Intel(R) Graphics [0xe20b]"}}
	if choice := matchRecord([]Card{iris}, records, 1); choice.Card.UUID != "" {
		t.Errorf("it took another record's card: %+v", choice)
	}
	if choice := matchRecord([]Card{xt, twin}, nil, 0); choice.Card.UUID != "" || choice.Card.TotalMemory != 16<<30 || choice.Doubt == "" {
		t.Errorf("with no record: %+v", choice)
	}
	if choice := matchRecord([]Card{xt, unnamed}, nil, 0); choice.Card.Name != "" || choice.Card.TotalMemory != 0 {
		t.Errorf("of unlike cards with no record: %+v", choice)
	}
}

func TestAPersonCountsTheCardsOfAllMakersInOneRow(t *testing.T) {
	showAllCards(t)
	mixed := append(twoCards[:2:2], seen(AMD, "C", 3, 8), seen(AMD, "D", 4, 8), seen(Intel, "E", 5, 0))
	others, laptop := mixed[2:], []Card{integrated(seen(Intel, "F", 6, 0))}
	plain, needsGPU, xml := &job.Job{}, &job.Job{Steps: []job.Step{{GPUMemory: 1}}}, &job.Job{Format: job.XML}
	for name, c := range map[string]struct {
		request Request
		cards   []Card
		job     *job.Job
		want    string // the card, ${boinc_gpu}, ${gpu_vendor} and CUDA_VISIBLE_DEVICES; or the error
	}{
		"NVIDIA's first":          {Request{Device: 1}, mixed, plain, "B 1 nvidia GPU-b"},
		"then AMD's":              {Request{Device: 3}, mixed, plain, "D 1 amd "},
		"then Intel's":            {Request{Device: 4}, mixed, plain, "E 0 intel "},
		"beyond them":             {Request{Device: 5}, mixed, plain, "there is no GPU 5: the host has 5"},
		"a job.xml's number":      {Request{Device: 5}, others, xml, " 5  "},
		"needed":                  {Request{Device: -1}, others, needsGPU, "C 0 amd "},
		"needed, by CUDA":         {Request{Device: -1}, others, &job.Job{Steps: []job.Step{{GPUCapability: 700}}}, " -1  "},
		"needed, on a laptop":     {Request{Device: -1}, laptop, needsGPU, " -1  "},
		"needed there, by OpenCL": {Request{Device: -1}, laptop, jobOf(t, "gpus = 1", "env.A = '${opencl_device}'"), "F 0 intel "},
		"named there":             {Request{Device: 0}, laptop, plain, "F 0 intel "},
		"unasked for":             {Request{Device: -1}, others, plain, " -1  "},
		"two of one maker":        {Request{Device: 2, Devices: []int{2, 3}, Several: true}, mixed, plain, "C 0 amd "},
		"two of two makers":       {Request{Device: 3, Devices: []int{3, 4}, Several: true}, mixed, plain, "GPUs 3 and 4 are of different makers"},
		"a batch system's list":   {Request{Granted: "1"}, others, plain, " 0 amd "},
	} {
		m := &Monitor{request: c.request, cards: c.cards}
		err := m.Assign(c.job)
		var values job.Values
		environment := map[string]string{}
		m.assignment.FillIn(&values)
		m.assignment.Fence(environment)
		got := fmt.Sprintf("%s %d %s %s", m.assignment.Name, values.BoincGPU, values.GPUVendor, environment[visibleDevices])
		if err != nil {
			got = err.Error()[:min(len(c.want), len(err.Error()))]
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q; %s", name, got, c.want, m.assignment.Reason)
		}
	}
}
