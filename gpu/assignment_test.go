package gpu

import (
	"os"
	"strings"
	"testing"

	"allot/internal/job"
)

var twoCards = []Card{{Name: "A", UUID: "GPU-a", PCIAddress: "0000:01:00.0"}, {Name: "B", UUID: "GPU-b", PCIAddress: "0000:02:00.0"}}

func showAllCards(t *testing.T) {
	t.Setenv(visibleDevices, "") // so that it is restored
	os.Unsetenv(visibleDevices)
}

func TestATaskSeesOnlyItsCardUnlessItMayGoByTheClientsNumbers(t *testing.T) {
	showAllCards(t)
	plain, needsGPU, xml := &job.Job{}, &job.Job{Steps: []job.Step{{GPUMemory: 1}}}, &job.Job{Format: job.XML}
	byNumber := &job.Job{Steps: []job.Step{{Workers: &job.Workers{Command: []job.Text{"${boinc_gpu}"}}}}}
	at := func(address string) func(int, int) (string, bool) {
		return func(int, int) (string, bool) { return address, address != "" }
	}
	const all = "all"
	for name, c := range map[string]struct {
		request       Request
		job           *job.Job
		card, visible string
		appNumber     int
		inUse         bool
	}{
		"none from the client":    {Request{Device: -1, OnlyIfGiven: true}, needsGPU, "", "", -1, false},
		"none, to a job.xml":      {Request{Device: -1, OnlyIfGiven: true}, xml, "", all, -1, false},
		"unasked for":             {Request{Device: -1}, plain, "A", all, 0, false},
		"needed":                  {Request{Device: -1}, needsGPU, "A", "GPU-a", 0, true},
		"given":                   {Request{Device: 1}, plain, "B", "GPU-b", 0, true},
		"given to a job.xml":      {Request{Device: 1}, xml, "B", all, 1, true},
		"passed by a macro":       {Request{Device: 1}, byNumber, "B", all, 1, true},
		"passed by --device":      {Request{Device: 1, KeepNumbers: true}, plain, "B", all, 1, true},
		"one of several":          {Request{Device: 1, Several: true}, plain, "B", all, 1, true},
		"from a batch system":     {Request{Device: 0, Granted: "1"}, plain, "B", "GPU-b", 0, true},
		"at the client's address": {Request{Device: 0, Address: at("0000:02:00.0")}, plain, "B", "GPU-b", 0, true},
		"at an unknown address":   {Request{Device: 1, Address: at("")}, plain, "", all, 1, true},
		"of another maker":        {Request{Device: 1, Vendor: "ATI"}, plain, "", all, 1, true},
	} {
		a, err := assign(c.request, c.job, twoCards, "")
		environment := map[string]string{visibleDevices: all}
		a.Fence(environment)
		if err != nil || a.Name != c.card || environment[visibleDevices] != c.visible || a.AppNumber != c.appNumber || a.InUse() != c.inUse {
			t.Errorf("%s: %+v sees %v; %v", name, a, environment, err)
		}
	}
}

func TestAJobMayStillChooseToSeeNoCard(t *testing.T) {
	for _, none := range []string{"", "-1"} {
		environment := map[string]string{visibleDevices: none}
		if (Assignment{fence: new("GPU-a")}).Fence(environment); environment[visibleDevices] != none {
			t.Errorf("%q became %v", none, environment)
		}
	}
}

func TestAMissingCardIsAnErrorOnlyIfItWasGivenAndTheDriverWorks(t *testing.T) {
	showAllCards(t)
	if _, err := assign(Request{Device: 2}, &job.Job{}, twoCards, ""); err == nil || !strings.Contains(err.Error(), "no GPU 2") {
		t.Errorf("a third card: %v", err)
	}
	for device, want := range map[int]string{-1: "sees no GPU", 0: "sees no GPU: no driver"} {
		if a, err := assign(Request{Device: device}, &job.Job{}, nil, "no driver"); err != nil || a.Reason != want || a.AppNumber != device {
			t.Errorf("device %d: %+v, %v", device, a, err)
		}
	}
}
