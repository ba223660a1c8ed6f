package realclient

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
)

const versionDir = "apps/demo/1.08/" + platform + "__demo_mt/"

// handWrittenTree owes nothing to "allot release", so that a fault here is the harness's own.
var handWrittenTree = map[string]string{
	versionDir + "main.sh": `#!/bin/sh
{ echo "$@"; ./tool; cat 'a & b'; grep -E '<(ncpus|app_version|rsc_disk_bound)>' init_data.xml; } >copied
[ -x data ] || echo "data is no program" >>copied
echo 0 >boinc_finish_called
`,
	versionDir + "tool.sh":  "#!/bin/sh\necho tool",
	versionDir + "data.txt": "data",
	versionDir + "version.xml": `<version>
<file><physical_name>main.sh</physical_name><main_program/></file>
<file><physical_name>tool.sh</physical_name><logical_name>tool</logical_name><copy_file/></file>
<file><physical_name>data.txt</physical_name><logical_name>data</logical_name><copy_file/></file>
<api_version>7.20.5</api_version><is_wrapper/>
</version>`,
	"apps/demo/1.08/" + platform + "__demo_wide/version.xml": "",
	"apps/demo/1.07/" + platform + "/version.xml":            "",
	"plan_class_spec.xml": `<plan_classes>
<plan_class><name>demo_mt</name><max_threads>8</max_threads><nthreads_cmdline/></plan_class>
<plan_class><name>demo_wide</name><min_ncpus>4</min_ncpus><avg_ncpus>4</avg_ncpus></plan_class>
</plan_classes>`,
	"templates/demo_in": `<input_template><file_info/><workunit>
<file_ref><open_name>a &amp;amp; b</open_name><copy_file/></file_ref><rsc_disk_bound>7e8</rsc_disk_bound>
</workunit></input_template>`,
	"templates/demo_out": `<output_template>
<file_info><name><OUTFILE_0/></name><generated_locally/><max_nbytes>1000</max_nbytes><url><UPLOAD_URL/></url></file_info>
<file_info><name><OUTFILE_1/></name><generated_locally/><max_nbytes>1000</max_nbytes><url><UPLOAD_URL/></url></file_info>
<result>
<file_ref><file_name><OUTFILE_0/></file_name><open_name>copied</open_name><copy_file/></file_ref>
<file_ref><file_name><OUTFILE_1/></file_name><open_name>absent</open_name><optional/></file_ref>
</result>
</output_template>`,
	"input.txt": "input\n",
}

func submission(t *testing.T, changes map[string]string, args ...string) Submission {
	tree, files := t.TempDir(), maps.Clone(handWrittenTree)
	maps.Copy(files, changes)
	for name, text := range files {
		path, mode := filepath.Join(tree, name), os.FileMode(0o644)
		if filepath.Base(name) == "tool.sh" {
			mode = 0o755
		}
		testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		testkit.Check(t, os.WriteFile(path, []byte(text), mode))
	}
	return Submission{
		Tree: tree, HostCPUs: 2, Staged: map[string]string{"staged": filepath.Join(tree, "input.txt")},
		CreateWork: slices.Concat([]string{"--appname", "demo", "--wu_name", "w"}, args, []string{"staged"}),
	}
}

func TestAReleasedTreeTravelsToTheClient(t *testing.T) {
	t.Parallel()
	c := Start(t, Setup{})
	task := c.Submit(submission(t, nil, "--command_line", "x&amp;y", "--rsc_disk_bound", "1"))
	if result := c.WaitForResult(task); !result.Succeeded() {
		t.Fatalf("the task gave %+v", result)
	}
	output, _ := c.Project.Upload(task, "copied")
	for _, want := range []string{"x&y --nthreads 2\ntool\ninput\n", "<ncpus>2.0", "<app_version>108<", "<rsc_disk_bound>700000000.0", "data is no program"} {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
	if got := slices.Sorted(slices.Values(c.Project.Downloaded())); !slices.Equal(got, []string{"data.txt", "main.sh", "staged", "tool.sh"}) {
		t.Errorf("the client downloaded %q", got)
	}
}

func TestTheMockRefusesWhatWouldFailOnAServer(t *testing.T) {
	for want, s := range map[string]Submission{
		"break the server's SQL":    submission(t, nil, "--command_line", "o'brien"),
		"no option --colour":        submission(t, nil, "--colour", "red"),
		"got 2 inputs":              submission(t, nil, "extra"),
		"but version.xml lists":     submission(t, map[string]string{versionDir + "stray": ""}),
		"has no class demo_mt":      submission(t, map[string]string{"plan_class_spec.xml": "<plan_classes/>"}),
		"another file of that name": submission(t, map[string]string{versionDir + "data.txt": "changed"}),
	} {
		p := newProject(t)
		_, err := p.submit(submission(t, nil))
		testkit.Check(t, err)
		if _, err := p.submit(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}
