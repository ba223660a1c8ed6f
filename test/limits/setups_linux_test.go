package limits

import (
	"fmt"
	"strings"

	"allot/internal/report"
	"allot/internal/testkit/images"
)

// A setup fills a folder with n of something, and returns the command that reads it.
type setup func(f *folder, n int) (command []string)

func (f *folder) files(folder string, n int) {
	for i := range n {
		f.write(fmt.Sprintf("%s/%d.txt", folder, i), "")
	}
}

// answering is a queue with one persistent worker, which gives the same answer for each unit.
func answering(answer string) string {
	return "[[step]]\n[step.workers]\nmax = 1\npersistent = true\nretries = 0\n" +
		`command = ['sh', '-c', 'while read unit; do echo "$unit"; echo allot ` + answer + "; done']\nstdout = 'rows'\n"
}

func inputFiles(f *folder, n int) []string {
	f.files("in", n)
	f.write("job.toml", answering("done")+"inputs = 'in/*.txt'")
	return []string{"run"}
}

func finishedUnits(f *folder, n int) []string {
	f.write("job.toml", answering("done")+fmt.Sprint("units = ", n))
	return []string{"run"}
}

func failedUnits(f *folder, n int) []string {
	f.write("job.toml", answering("failed")+fmt.Sprintf("units = %d\nmax_failed = %[1]d", n))
	return []string{"run"}
}

func checkpointFiles(f *folder, n int) []string {
	f.files("made", n)
	f.write("job.toml", "[[step]]\ncommand = ['sh', '-c', 'mv made saved; sleep 3']\ncheckpoint_file = 'saved/*.txt'\n")
	return []string{"run"}
}

const followingLog = "[[step]]\ncommand = ['sh', '-c', 'mv written log; sleep 1']\nprogress_log = 'log'\n" +
	`progress_pattern = 'step (?P<done>\d+) of (?P<total>\d+)'` + "\n"

func logMegabytes(f *folder, n int) []string {
	f.write("written", strings.Repeat("step 1 of 2, E = -5\n", n*50_000))
	f.write("job.toml", followingLog)
	return []string{"run"}
}

// withImage runs BusyBox's "true" in an image that has these layers on top.
func withImage(f *folder, layers ...images.Entries) []string {
	base := images.Entries{images.Program("bin/true", f.read(images.BusyBox(f)))}
	f.write("app.tar", string(images.Image{Layers: append([]images.Entries{base}, layers...)}.OCI().Tar()))
	f.write("job.toml", "[[step]]\nimage = 'app.tar'\ncommand = ['/bin/true']\n")
	return []string{"run"}
}

func entries(folder string, n int) (files images.Entries) {
	for i := range n {
		files = append(files, images.File(fmt.Sprintf("%s/%d/%d", folder, i/100, i), "text"))
	}
	return files
}

func imageFiles(f *folder, n int) []string { return withImage(f, entries("usr", n)) }

// Each layer removes the folder of the one before, and adds its own.
func imageLayers(f *folder, n int) []string {
	var layers []images.Entries
	for i := range n - 1 {
		layers = append(layers, append(entries(fmt.Sprint(i+1), 20), images.File(fmt.Sprint(".wh.", i), "")))
	}
	return withImage(f, layers...)
}

func releasing(where ...string) []string {
	return append([]string{"release", "--app", "a", "--version", "1.00"}, where...)
}

// The job is one of the app's files.
func appFiles(f *folder, n int) []string {
	f.files("data", n-1)
	f.write("job.toml", "files = ['data']\n"+oneStep)
	return releasing("-o", "release")
}

func rehearsedFiles(f *folder, n int) []string {
	appFiles(f, n)
	return []string{"rehearse", "--grants", "1"}
}

func planClasses(f *folder, n int) []string {
	const class = "  <!-- another app's -->\n  <plan_class>\n    <name>class_#</name>\n    <min_ncpus>1</min_ncpus>\n  </plan_class>\n"
	f.write("project/plan_class_spec.xml", repeated("<plan_classes>\n", class, "</plan_classes>\n")(n))
	f.write("job.toml", oneStep+"threads = 4\n")
	return releasing("--project", "project")
}

const clientsConfig = "projects/p/app_config.xml"

// A client keeps about a kilobyte for each task in its queue.
func queuedTasks(f *folder, n int) []string {
	task := "<workunit>\n<name>w#</name>\n</workunit>\n<result>\n<name>w#_0</name>\n" +
		strings.Repeat("<file_ref>\n<file_name>w#_0_r1</file_name>\n<open_name>out</open_name>\n</file_ref>\n", 11) + "</result>\n"
	f.write("client_state.xml", repeated("<client_state>\n", task, "</client_state>\n")(n))
	f.write(clientsConfig, "<app_config></app_config>")
	return []string{"plan", "--app-config", clientsConfig, "--host", "host.toml"}
}

func archivedResults(f *folder, n int) []string {
	done := report.Report{Version: 1, EndReason: report.Done, CPUs: 2, CPUSeconds: 3600, WallSeconds: 1900, Credit: 10}
	result := "<result_archive>\n<id>#</id>\n<name>r#</name>\n<stderr_out>\n" + done.Line() + "\n</stderr_out>\n</result_archive>\n"
	f.write("results.xml", repeated("<archive>\n", result, "</archive>\n")(n))
	return []string{"summary", "results.xml"}
}
