package science

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"allot/internal/report"
	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

const resultZip = "result.zip"

// example is one of them, installed as it stands in a client that has no root.
type example struct {
	*realclient.Client
	t    *testing.T
	cpus float64
}

func readExample(t *testing.T, name, file string) string {
	text, err := os.ReadFile(filepath.Join(testkit.Root(), "examples", name, file))
	testkit.Check(t, err)
	return string(text)
}

func install(t *testing.T, name string, cpus float64, job string, files ...string) example {
	testkit.Heavy(t, "it needs a packed environment")
	app := realclient.Wrapped(t, job, realclient.File{Name: "env.tar.gz", Path: packed(t, name)})
	for _, file := range files {
		app.Files = append(app.Files, realclient.File{Name: file, Text: readExample(t, name, file)})
	}
	app.CPUs = cpus
	return example{realclient.Start(t, realclient.Setup{App: app}), t, cpus}
}

// follow waits until a task has come this far. Its progress must move with every few seconds of its own CPU time,
// which unlike the clock does not depend on what else the host does. The client reads a status once a second.
func (e example) follow(task string, until float64) (last realclient.Status) {
	const mostSeconds = 8
	var longest float64
	moves, stored := 0, e.Status(task).Reported()
	e.WaitWhileRunning(task, fmt.Sprint("the fraction ", until), func(now realclient.Status) bool {
		if now.Reported() > 0 && now.FractionDone != last.FractionDone {
			if moves++; moves > 1 && last.FractionDone != stored { // before that it unpacks or loads
				longest = max(longest, (now.CPUSeconds-last.CPUSeconds)/e.cpus)
			}
			last = now
		}
		return now.Reported() >= until
	})
	if e.t.Logf("up to %.2f the progress moved %d times, at most %.1f s of its grant apart", until, moves, longest); longest > mostSeconds || moves < 2 {
		e.t.Errorf("the progress of %s moves too seldom", task)
	}
	return last
}

// runWithRestart shuts the client down in the middle of a task, which makes that quit.
func (e example) runWithRestart(task realclient.Task) (result realclient.Result, outputs map[string]string) {
	task.Outputs = []string{resultZip}
	e.Send(task)
	e.follow(task.Name, 0.25)
	e.Stop()
	e.Start()
	e.follow(task.Name, 0.75)
	result, outputs = e.collect(task.Name)
	if r := reportOf(e.t, result); r.Starts != 2 || r.Confinement != "signals" {
		e.t.Errorf("want 2 starts with no cgroup, got %+v", r)
	}
	return result, outputs
}

func (e example) collect(task string) (result realclient.Result, outputs map[string]string) {
	result, _ = e.WaitForSuccess(task)
	data, _ := e.Project.Upload(task, resultZip)
	archive, err := zip.NewReader(strings.NewReader(data), int64(len(data)))
	testkit.Check(e.t, err)
	outputs = map[string]string{}
	for _, entry := range archive.File {
		file, err := entry.Open()
		testkit.Check(e.t, err)
		text, err := io.ReadAll(file)
		testkit.Check(e.t, err)
		outputs[entry.Name] = string(text)
	}
	return result, outputs
}

func reportOf(t *testing.T, result realclient.Result) (r report.Report) {
	line := result.Stderr[strings.LastIndex(result.Stderr, report.LinePrefix)+len(report.LinePrefix):]
	testkit.Check(t, json.Unmarshal([]byte(line), &r))
	return r
}

// numberAfter returns the number that follows the last match of a pattern, or 0.
func numberAfter(pattern, text string) (number int) {
	if matches := regexp.MustCompile(pattern+`(\d+)`).FindAllStringSubmatch(text, -1); matches != nil {
		number, _ = strconv.Atoi(matches[len(matches)-1][1])
	}
	return number
}

func TestGROMACSEndsAsIfItHadNeverStopped(t *testing.T) {
	t.Parallel()
	e := install(t, "gromacs", 1, readExample(t, "gromacs", "job.toml"), "md.mdp", "topol.top")
	result, restarted := e.runWithRestart(realclient.Task{Name: "restarted"})
	expectMention(t, result.Stderr, "with its resume_command and the checkpoint md.cpt")
	from := numberAfter(`continuing from step `, result.Stderr)
	if t.Logf("it went on from step %d of 20,000", from); from < 5000 {
		t.Error("work was lost")
	}
	e.Send(realclient.Task{Name: "unbroken", Outputs: []string{resultZip}})
	if _, unbroken := e.collect("unbroken"); strings.Count(unbroken["md.gro"], "\n") != 1533 || restarted["md.gro"] != unbroken["md.gro"] {
		t.Errorf("the coordinates differ:\n%.300s\n%.300s", restarted["md.gro"], unbroken["md.gro"])
	}
}

// It is not parallel, since its ranks need a CPU each.
func TestLAMMPSGoesOnFromItsRestartFile(t *testing.T) {
	job := strings.Replace(readExample(t, "lammps", "job.toml"), "launcher = true", "launcher = true\nstdout = 'melted.data.log'", 1)
	e := install(t, "lammps", 2, strings.Replace(job, `data$`, "data", 1), "melt.lmp")
	_, outputs := e.runWithRestart(realclient.Task{Name: "melt"})
	expectMention(t, outputs["melted.data"], "timestep = 20000", "2048 atoms")
	printed := outputs["melted.data.log"]
	from := numberAfter(`Current step +: `, printed)
	if t.Logf("it went on from step %d of 20,000", from); from < 4000 || numberAfter(`Loop time of \S+ on `, printed) != 2 {
		t.Errorf("want 2 ranks that lose at most 1,000 steps:\n%s", printed)
	}
}

// fiftyLigands are the example's, each several times, and two that are cut short.
func fiftyLigands(t *testing.T) (ligands []realclient.File) {
	paths, err := filepath.Glob(filepath.Join(testkit.Root(), "examples", "vina", "ligands", "*.pdbqt"))
	testkit.Check(t, err)
	for i := range 50 {
		text := readExample(t, "vina", "ligands/"+filepath.Base(paths[i%len(paths)]))
		if i == 1 || i == 3 {
			text = text[:len(text)/2]
		}
		ligands = append(ligands, realclient.File{Name: fmt.Sprintf("ligands/ligand_%02d.pdbqt", i), Text: text})
	}
	return ligands
}

func TestVinaDocksAllButTheBrokenLigands(t *testing.T) {
	t.Parallel()
	job := strings.Replace(readExample(t, "vina", "job.toml"), "max_failed = 2", "max_failed = '${param:most}'", 1)
	e := install(t, "vina", 1, "params = {most = 2}\n"+job, "box.txt", "pocket.pdbqt")
	result, outputs := e.runWithRestart(realclient.Task{Name: "two", Inputs: fiftyLigands(t)})
	docked := 0
	for name, text := range outputs {
		if strings.HasSuffix(name, ".pdbqt") && strings.Contains(text, "VINA RESULT") {
			docked++
		}
	}
	r, from := reportOf(t, result), numberAfter(`starts with `, result.Stderr)
	if t.Logf("it went on with %d units finished; %s", from, outputs["allot_failed.txt"]); docked != 48 || r.FailedUnits != 2 || from < 13 {
		t.Errorf("%d are docked, and the report is %+v", docked, r)
	}
	for _, text := range []string{outputs["allot_failed.txt"], fmt.Sprint(r.FirstFailed)} {
		expectMention(t, text, "ligands/ligand_01.pdbqt", "ligands/ligand_03.pdbqt")
	}

	e.Send(realclient.Task{Name: "one", CommandLine: "--allot-set most=1", Inputs: fiftyLigands(t), Outputs: []string{resultZip}})
	if result = e.WaitForResult("one"); result.ExitStatus != 195 {
		t.Errorf("with max_failed = 1 the exit status is %d", result.ExitStatus)
	}
	expectMention(t, result.Stderr, "more failed units than the 1 that max_failed allows")
}
