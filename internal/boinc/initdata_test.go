package boinc

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit"
	"allot/internal/testkit/seeded"
)

const initText = `<app_init_data>
<app_name>rl</app_name>
<user_name>Zo&#195;&#171;</user_name>
<project_preferences>%s</project_preferences>
<project_dir>/srv/R&D <1>/projects/p</project_dir>
<authenticator>hunter2</authenticator>
<client_pid>77</client_pid>
<gpu_type></gpu_type>
<gpu_device_num>1</gpu_device_num>
<ncpus>12.500000</ncpus>
<host_info>
    <p_ncpus>64</p_ncpus>
    <m_nbytes>8000000000.000000</m_nbytes>
    <coprocs><coproc_cuda><count>2</count>
<pci_info><bus_id>101</bus_id><device_id>0</device_id><domain_id>0</domain_id></pci_info>
<pci_info><bus_id>2</bus_id><device_id>31</device_id><domain_id>1</domain_id></pci_info>
    </coproc_cuda></coprocs>
</host_info>
<global_preferences><ram_max_used_busy_pct>50.000000</ram_max_used_busy_pct></global_preferences>
</app_init_data>
`

func TestProjectPreferencesNeverChangeTheGrant(t *testing.T) {
	pieces := []string{"<ncpus>", "</ncpus>", "99", "<", ">", "</project_preferences>", "<project_preferences>", "</app_init_data>", "<!--", "\n"}
	seeded.Check(t, func(t *rapid.T) {
		preferences := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "preferences"), "")
		d := ParseInitData(fmt.Sprintf(initText, preferences))
		if !d.Whole || d.CPUs != 12.5 || d.HostMemory != 8e9 || d.BusyMemory != 0.5 || d.ProjectDir != "/srv/R&D <1>/projects/p" {
			t.Fatalf("%+v", d)
		}
		if strings.Contains(fmt.Sprintf("%+v", d), "hunter2") {
			t.Fatal("the authenticator was kept")
		}
	})
}

func TestCutShortFileGivesTheTrueGrantOrNone(t *testing.T) {
	text := fmt.Sprintf(initText, "<ncpus>99</ncpus>")
	for length := range len(text) - 1 {
		if d := ParseInitData(text[:length]); d.Whole || (d.CPUs != 0 && d.CPUs != 12.5) {
			t.Fatalf("%d bytes: %+v", length, d)
		}
	}
}

func TestGrantThatIsNoAmountIsUnknown(t *testing.T) {
	for value, want := range map[string]float64{"nan": 0, "inf": 0, "-2": 0, "": 0, "1,5": 0, "1e999": 0, "1e9": 0, "\r\n .5 ": 0.5} {
		text := "\ufeff<?xml version=\"1.0\"?><app_init_data><!-- <ncpus>9</ncpus> --><ncpus>" + value + "</ncpus></app_init_data>"
		if got := ParseInitData(text).CPUs; got != want {
			t.Errorf("%q gives %g, want %g", value, got, want)
		}
	}
}

func TestGPUAddressFromInitDataOnlyWhenNoCardIsLeftOut(t *testing.T) {
	d := ParseInitData(fmt.Sprintf(initText, ""))
	if address, ok := d.GPUAddress(1, 2); !ok || address != "0001:02:1f.0" {
		t.Errorf("got %q", address)
	}
	if address, ok := d.GPUAddress(1, 3); ok {
		t.Errorf("guessed %q", address)
	}
}

func TestResolve(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		"<soft_link>../p/a b</soft_link>\n":                 "../p/a b",
		"<soft_link> a&amp;b&copy&#195;&#171; </soft_link>": "a&b&copyë",
		"data\n<soft_link>x</soft_link>":                    "name",
		"<soft_link>cut":                                    "name",
	} {
		testkit.Check(t, os.WriteFile("name", []byte(text), 0o600))
		if got := Resolve("name"); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestEndingFilesKeepTheirLines(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Check(t, Finish(195, "a\nnotice\n<b>"+strings.Repeat("é", 900)))
	text, _ := os.ReadFile(finishFile)
	if lines := strings.Split(string(text), "\n"); len(lines) != 4 || lines[0] != "195" || len(lines[1]) > 1022 || lines[2] != "" || strings.Contains(lines[1], "<") {
		t.Errorf("%q", text)
	}
}

func TestPreferencesMoveTheDeadlineAndTheCPUs(t *testing.T) {
	d := ParseInitData("<app_init_data><computation_deadline>1000000</computation_deadline><global_preferences>" +
		"<work_buf_min_days>0.5</work_buf_min_days><max_ncpus_pct>75</max_ncpus_pct><niu_max_ncpus_pct>50</niu_max_ncpus_pct></global_preferences>")
	if d.Deadline.Unix() != 1043200 || d.CPUPercent != 50 {
		t.Errorf("got %v and %v%%", d.Deadline.Unix(), d.CPUPercent)
	}
}
