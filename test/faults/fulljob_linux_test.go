package faults

import (
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"allot/internal/testkit"
)

const jobUnits, jobWorkers, jobCredit = 6, 2, 125

func (s slot) writeFullJob() {
	s.Init.NCPUs = jobWorkers
	s.Write(s.Link("input.zip", "input_1.zip"), zipOf(s.t, "input.txt", "from the slot\n"))
	s.Write(s.Link("env.zip", "env_1.zip"), zipOf(s.t, "tool.txt", "from the cache\n"))
	s.Link("early", "early_1")
	s.Link("result", "result.zip")
	s.job("[[unpack]]\narchive = 'input.zip'\nremove = true",
		"[[unpack]]\narchive = 'env.zip'\ninto = 'env'\ncache = true\nsetup = "+testkit.Command(s.t, "write setup.txt ready"),
		s.step("append starts 0 write news hello fork 1 [ setsid pause ] count 3 [ rest 0.25 ] write ${file:early} first",
			"checkpoint_file = 'checkpoint'", "upload = ['early']"),
		s.queue(jobUnits, "append starts 1 append units ${unit} write out-${unit} ${unit}"),
		shell("echo 2 >>starts; cat input.txt env/tool.txt env/setup.txt >out-joined"),
		fmt.Sprintf("[credit]\nwork = %d\nper_unit = 1\ntrickle = '200ms'", jobCredit),
		"[[trickle]]\nvariety = 'news'\nfile = 'news'",
		"[zip_output]\narchive = 'result'\npatterns = ['^out-']")
}

func (s slot) checkFullJob(runs ...*testkit.Task) {
	s.t.Helper()
	var trickles, uploads []string
	for _, run := range runs {
		trickles, uploads = append(trickles, run.Trickles()...), append(uploads, run.Uploads()...)
	}
	want := map[string]string{"out-joined": "from the slot\nfrom the cache\nready"}
	for unit := range jobUnits {
		want[fmt.Sprint("out-", unit)] = fmt.Sprint(unit)
	}
	if got := unzip(s.t, filepath.Join(s.ProjectDir, "result.zip")); !maps.Equal(got, want) {
		s.t.Errorf("the result holds %q", got)
	}
	s.expectFile(filepath.Join(s.ProjectDir, "early_1"), "first")
	if starts := strings.Fields(s.Read("starts")); !slices.IsSorted(starts) {
		s.t.Errorf("the steps started in the order %v", starts)
	}
	_, message, _ := s.Finish()
	if expectMention(s.t, message, fmt.Sprintf("credit estimate %d.00", jobCredit)); math.Abs(testkit.Sum(trickles, "credit")-jobCredit) > 0.001 {
		s.t.Errorf("the trickles do not pay %d: %q", jobCredit, trickles)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(trickles)))) != len(trickles) || strings.Count(strings.Join(trickles, ""), "hello") != 1 {
		s.t.Errorf("a trickle is missing or went twice: %q", trickles)
	}
	if !slices.Contains(uploads, "early") {
		s.t.Error("the early upload was never asked for")
	}
	s.expectNoStrays()
}

var expected = regexp.MustCompile(`^(slots/0/(` +
	`job.toml|input.txt|env(/tool.txt|/setup.txt)?|env.zip|early|result|starts|units|news|checkpoint|out-\w+|` + // the job's
	`init_data.xml|stderr.txt|boinc_mmap_file|boinc_finish_called|boinc_ufs_early|wrapper_checkpoint.txt|initial_file_list|` +
	`allot_(inputs|state.json|sent.json|units.log|report.json|timeline.json|\w+.html)` +
	`)|allot_ledger/(admission.lock|notices|notices.lock|results/\w+.json(.new)?)|projects/example.test/(` +
	`input_1.zip|env_1.zip|early_1|result.zip|` +
	// These two folders outlive the task, and a later one clears a draft from them.
	`allot_profiles/(lock|\w+.json|\w+.json.new)|allot_cache/v1/(swept|seen/\w+|abandoned/\w+-\d|` +
	`\w+-\d(.whole|.files|.use|.build|.beat|.task-\w+|/tool.txt|/setup.txt))` +
	`))$`)

func (s slot) expectNoStrays() {
	s.t.Helper()
	root := s.Path("../..")
	testkit.Check(s.t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(path, root+"/"); err == nil && !entry.IsDir() && !expected.MatchString(name) {
			s.t.Errorf("%s is left", name)
		}
		return err
	}))
}
