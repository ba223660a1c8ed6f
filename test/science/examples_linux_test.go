package science

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

const resultZip = "result.zip"

// example is one of them, released to a client that has no root.
type example struct {
	*realclient.Client
	t       *testing.T
	cpus    float64
	release release
}

func serve(f folder, cpus float64) example {
	return example{realclient.Start(f.t, realclient.Setup{}), f.t, cpus, f.release("1.00")}
}

func (e example) submit(workunit string) (task string) {
	return e.release.submit(e.Client, workunit, e.cpus)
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

// runWithRestart shuts the client down in the middle of a sandboxed task, which makes that quit.
func (e example) runWithRestart() (result realclient.Result, outputs map[string]string) {
	task := e.submit("restarted")
	e.follow(task, 0.25)
	e.Stop()
	e.Start()
	e.follow(task, 0.75)
	result, outputs = e.collect(task)
	realclient.ExpectSandbox(e.t, result)
	if r := realclient.FullReport(e.t, result); r.Starts != 2 || r.Confinement != "signals" {
		e.t.Errorf("want 2 starts with no cgroup, got %+v", r)
	}
	return result, outputs
}

func (e example) collect(task string) (result realclient.Result, outputs map[string]string) {
	result, _ = e.WaitForSuccess(task)
	data, _ := e.Project.Upload(task, resultZip)
	return result, unzip(e.t, data)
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
	e := serve(copyExample(t, "gromacs", packed(t, "gromacs")).sandboxed(), 1)
	result, restarted := e.runWithRestart()
	expectMention(t, result.Stderr, "with its resume_command and the checkpoint md.cpt")
	from := numberAfter(`continuing from step `, result.Stderr)
	if t.Logf("it went on from step %d of 20,000", from); from < 5000 {
		t.Error("work was lost")
	}
	// The other run has no sandbox either.
	e.release = copyExample(t, "gromacs", packed(t, "gromacs")).release("1.01")
	if _, unbroken := e.collect(e.submit("unbroken")); strings.Count(unbroken["md.gro"], "\n") != 1533 || restarted["md.gro"] != unbroken["md.gro"] {
		t.Errorf("the coordinates differ:\n%.300s\n%.300s", restarted["md.gro"], unbroken["md.gro"])
	}
}

// It is not parallel, since its ranks need a CPU each.
func TestLAMMPSGoesOnFromItsRestartFile(t *testing.T) {
	_, outputs := serve(copyExample(t, "lammps", packed(t, "lammps")).sandboxed(), 2).runWithRestart()
	expectMention(t, outputs["melted.data"], "timestep = 20000", "2048 atoms")
	printed := outputs["log.lammps"] // of the last start
	from := numberAfter(`Step +Temp +PotEng\s+`, printed)
	if t.Logf("it went on from step %d of 20,000", from); from < 4000 || numberAfter(`Loop time of \S+ on `, printed) != 2 {
		t.Errorf("want 2 ranks that lose at most 1,000 steps:\n%s", printed)
	}
}

// writeFiftyLigands replaces the example's ligands with several copies of each, and cuts some of those short.
func writeFiftyLigands(f folder, broken ...int) {
	paths, err := filepath.Glob(filepath.Join(testkit.Root(), "examples", "vina", "ligands", "*.pdbqt"))
	testkit.Check(f.t, err)
	testkit.Check(f.t, os.RemoveAll(filepath.Join(f.dir, "ligands")))
	testkit.Check(f.t, os.Mkdir(filepath.Join(f.dir, "ligands"), 0o755))
	for i := range 50 {
		text, err := os.ReadFile(paths[i%len(paths)])
		testkit.Check(f.t, err)
		if slices.Contains(broken, i) {
			text = text[:len(text)/2]
		}
		f.write(fmt.Sprintf("ligands/ligand_%02d.pdbqt", i), string(text))
	}
}

func TestVinaDocksAllButTheBrokenLigands(t *testing.T) {
	t.Parallel()
	f := copyExample(t, "vina", packed(t, "vina")).sandboxed()
	writeFiftyLigands(f, 1, 3)
	e := serve(f, 1)
	result, outputs := e.runWithRestart()
	docked := 0
	for name, text := range outputs {
		if strings.HasSuffix(name, ".pdbqt") && strings.Contains(text, "VINA RESULT") {
			docked++
		}
	}
	r, from := realclient.FullReport(t, result), numberAfter(`starts with `, result.Stderr)
	if t.Logf("it went on with %d units finished; %s", from, outputs["allot_failed.txt"]); docked != 48 || r.FailedUnits != 2 || from < 13 {
		t.Errorf("%d are docked, and the report is %+v", docked, r)
	}
	for _, text := range []string{outputs["allot_failed.txt"], fmt.Sprint(r.FirstFailed)} {
		expectMention(t, text, "ligands/ligand_01.pdbqt", "ligands/ligand_03.pdbqt")
	}

	writeFiftyLigands(f, 0, 1, 3)
	e.release = f.release("1.01")
	if result = e.WaitForResult(e.submit("three_broken")); result.ExitStatus != 195 {
		t.Errorf("with three broken ligands the exit status is %d", result.ExitStatus)
	}
	expectMention(t, result.Stderr, "more failed units than the 2 that max_failed allows")
}
