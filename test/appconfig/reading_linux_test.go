package appconfig

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"allot/internal/appconfig"
	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

var (
	samples = flag.String("samples", "", "also compare every .xml file in this `folder`")
	files   = flag.Int("files", 150, "how many files to generate")
	seed    = flag.Uint64("seed", 1, "of the generated files")
)

// The client shows its limits only when it starts, which is too slow for every generated file.
const limitsFile = `<app_config>
<app><name>one</name><max_concurrent>2</max_concurrent></app><app><name>one</name></app>
<app><name>two</name><max_concurrent>010</max_concurrent><max_concurrent>3.0</max_concurrent></app>
<project_max_concurrent>5</project_max_concurrent><project_max_concurrent>0</project_max_concurrent>
</app_config>`

// reader is a real client that reads one file after another.
type reader struct {
	*realclient.Client
	t        *testing.T
	versions []appconfig.Version
	seen     int // the number of the last message
}

func TestOurReadingEqualsTheClients(t *testing.T) {
	t.Parallel()
	texts, versions := sampleFiles(t)
	texts = append(texts, limitsFile)
	withLimits := len(texts)
	random := rand.New(rand.NewPCG(*seed, 0))
	for range *files {
		texts = append(texts, generate(random))
	}
	r := startReader(t, versions)
	var refused, noticed, changed int
	for n, text := range texts {
		config := appconfig.Parse([]byte(text))
		r.load(r.resetFile(), false)
		limits, notice := r.load(text, n < withLimits)
		wantNotice := config.Refusal != nil ||
			slices.ContainsFunc(slices.Concat(config.Findings, config.CheckNames(versions)), func(f appconfig.Finding) bool { return f.Notice })
		if wantNotice != (notice != "") {
			t.Fatalf("the client's notices are %q, and we found %v, %v in:\n%s", notice, config.Refusal, config.Findings, text)
		}
		actual, differs := r.state(), false
		for i, v := range versions {
			ours := config.Apply(v)
			if got, want := describe(actual[i]), describe(ours.Version); got != want {
				t.Fatalf("the client has %s\nand we say   %s for:\n%s", got, want, text)
			}
			if n < withLimits && config.Refusal == nil && (ours.MaxConcurrent != limits[v.App] || ours.ProjectMaxConcurrent != limits[""]) {
				t.Fatalf("the client's limits are %v, and we say %+v for:\n%s", limits, ours, text)
			}
			differs = differs || ours.CPUsLine > 0
		}
		switch {
		case config.Refusal != nil:
			refused++
		case differs:
			changed++
		}
		if config.Refusal == nil && wantNotice {
			noticed++
		}
	}
	t.Logf("of %d files, %d were refused, %d applied with a notice, and %d set a grant", len(texts), refused, noticed, changed)
	if min(refused, noticed, changed) < *files/20 {
		t.Error("the generated files are too alike")
	}
}

func describe(v appconfig.Version) string {
	number := func(x float64) string {
		if math.IsNaN(x) {
			return "NaN"
		}
		return fmt.Sprintf("%f", x)
	}
	return fmt.Sprintf("%s/%s: cpus %s gpus %s cmdline %q", v.App, v.PlanClass, number(v.CPUs), number(v.GPUs), strings.TrimSpace(v.Cmdline))
}

// sampleFiles also returns versions for them and for the generated files to act on.
func sampleFiles(t *testing.T) (texts []string, versions []appconfig.Version) {
	add := func(app string, classes ...string) {
		for _, class := range append(classes, "", "card") {
			v := appconfig.Version{App: app, PlanClass: class, CPUs: 0.75, Cmdline: "--theirs"}
			if class == "card" {
				v.GPU, v.GPUs = true, 0.875
			}
			if !slices.Contains(versions, v) {
				versions = append(versions, v)
			}
		}
	}
	add("one", "mt")
	add("two")
	if *samples == "" {
		return nil, versions
	}
	paths, _ := filepath.Glob(filepath.Join(*samples, "*.xml"))
	if len(paths) == 0 {
		t.Fatalf("there is no .xml file in %s", *samples)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		testkit.Check(t, err)
		config := appconfig.Parse(data)
		for _, app := range config.Apps() {
			add(app, config.PlanClasses(app)...)
		}
		texts = append(texts, string(data))
	}
	return texts, versions
}

func startReader(t *testing.T, versions []appconfig.Version) *reader {
	c := realclient.Start(t, realclient.Setup{App: realclient.App{Program: testkit.FakeApp(t), GPU: true}})
	// After a contact with the project, the client applies even the part that it read of a refused file.
	c.Call("<set_network_mode><never/></set_network_mode>", nil)
	c.Stop()
	info := "<app_info>\n<file_info><name>main</name><executable/></file_info>\n"
	for i, v := range versions {
		if !slices.ContainsFunc(versions[:i], func(other appconfig.Version) bool { return other.App == v.App }) {
			info += "<app><name>" + v.App + "</name></app>\n"
		}
		info += "<app_version><app_name>" + v.App + "</app_name><version_num>100</version_num><plan_class>" + v.PlanClass + "</plan_class>"
		info += fmt.Sprintf("<avg_ncpus>%g</avg_ncpus><cmdline>%s</cmdline>", v.CPUs, v.Cmdline)
		if v.GPU {
			info += fmt.Sprintf("<coproc><type>declared</type><count>%g</count></coproc>", v.GPUs)
		}
		info += "<file_ref><file_name>main</file_name><main_program/></file_ref></app_version>\n"
	}
	testkit.Check(t, os.WriteFile(filepath.Join(c.ProjectDir(), "app_info.xml"), []byte(info+"</app_info>\n"), 0o644))
	c.Start()
	return &reader{Client: c, t: t, versions: versions}
}

// resetFile undoes the last file, whose values the client would keep.
func (r *reader) resetFile() string {
	text := "<app_config>"
	for _, v := range r.versions {
		text += fmt.Sprintf("<app><name>%s</name></app><app_version><app_name>%[1]s</app_name><plan_class>%s</plan_class>"+
			"<avg_ncpus>%g</avg_ncpus><ngpus>%g</ngpus><cmdline>%s</cmdline></app_version>", v.App, v.PlanClass, v.CPUs, v.GPUs, v.Cmdline)
	}
	return text + "</app_config>"
}

var limitMessage = regexp.MustCompile(`^(?:(\S+): )?Max (-?\d+) concurrent jobs`)

// load returns the client's notices and, after a restart, its limits by app, or "" for the project.
func (r *reader) load(text string, restart bool) (limits map[string]int, notices string) {
	testkit.Check(r.t, os.WriteFile(filepath.Join(r.ProjectDir(), appconfig.FileName), []byte(text), 0o644))
	if restart {
		r.Stop()
		r.Start()
		r.seen = 0
	} else {
		r.Call("<read_cc_config/>", nil)
	}
	var reply struct {
		Messages []struct {
			Number   int    `xml:"seqno"`
			Priority int    `xml:"pri"`
			Body     string `xml:"body"`
		} `xml:"msgs>msg"`
	}
	r.Call(fmt.Sprintf("<get_messages><seqno>%d</seqno></get_messages>", r.seen), &reply)
	const alert = 2
	limits = map[string]int{}
	for _, m := range reply.Messages {
		r.seen = m.Number
		if found := limitMessage.FindStringSubmatch(strings.TrimSpace(m.Body)); found != nil {
			limits[found[1]], _ = strconv.Atoi(found[2])
		} else if m.Priority == alert && strings.Contains(m.Body, appconfig.FileName) {
			notices += m.Body
		}
	}
	return limits, notices
}

func (r *reader) state() (versions []appconfig.Version) {
	var reply struct {
		Versions []struct {
			App     string `xml:"app_name"`
			Class   string `xml:"plan_class"`
			Cmdline struct {
				Raw string `xml:",innerxml"` // the client does not escape it
			} `xml:"cmdline"`
			CPUs string `xml:"avg_ncpus"`
			GPUs string `xml:"coproc>count"`
		} `xml:"client_state>app_version"`
	}
	r.Call("<get_state/>", &reply)
	if len(reply.Versions) != len(r.versions) {
		r.t.Fatalf("the client has the versions %v, want %v", reply.Versions, r.versions)
	}
	for _, v := range reply.Versions {
		cpus, _ := strconv.ParseFloat(v.CPUs, 64)
		gpus, _ := strconv.ParseFloat(v.GPUs, 64)
		versions = append(versions, appconfig.Version{App: v.App, PlanClass: v.Class, Cmdline: v.Cmdline.Raw, CPUs: cpus, GPUs: gpus})
	}
	return versions
}
