package campaign

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/images"
)

const (
	solverPoints = 7 // two in each of app.c's rounds, and one before the result
	queueUnits   = 4
	badUnit      = 1
	jobCredit    = 120

	archiveName, imageName = "env.tar.gz", "image.tar"
)

// job is a small job. Its programs pass numbered points: 0 is in the archive's set-up, and the steps' follow.
type job struct {
	steps                   []string // "solver" and "queue"
	archive                 string   // "", "slot" or "cache"
	setup, image, sandbox   bool
	trickles, stray         bool
	naming, stopSignal      string // of the solver
	persistent, inputs      bool   // of the queue, as are the rest
	sharedOutput, maxFailed bool
	retries                 int
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func oneIn(random *rand.Rand, n int) bool { return random.IntN(n) == 0 }

func newJob(number int) job {
	random := rand.New(rand.NewPCG(uint64(number), 0))
	j := job{
		steps:   strings.Fields(oneOf(random, "solver", "solver", "queue", "queue", "queue", "solver queue", "queue solver")),
		archive: oneOf(random, "", "slot", "cache", "cache"), image: oneIn(random, 4), sandbox: oneIn(random, 4),
		trickles: oneIn(random, 3), stray: oneIn(random, 3),
	}
	j.setup = j.archive != "" && oneIn(random, 2)
	if j.has("solver") {
		j.naming, j.stopSignal = oneOf(random, "renamed", "numbered", "alternating"), oneOf(random, "TERM", "USR1")
	}
	if j.has("queue") {
		j.persistent, j.inputs, j.sharedOutput, j.maxFailed = !oneIn(random, 3), oneIn(random, 2), oneIn(random, 2), oneIn(random, 3)
		// With max_failed and no retry, a unit that a fault kills would rightly be left out of a success.
		if j.maxFailed || !oneIn(random, 4) {
			j.retries = 1
		}
	}
	return j
}

func (j job) has(step string) bool { return slices.Contains(j.steps, step) }

func (j job) features() (names []string) {
	for name, has := range map[string]bool{
		"persistent queue": j.persistent, "queue of processes": j.has("queue") && !j.persistent, "inputs": j.inputs,
		"max_failed": j.maxFailed, "resume_command": j.has("solver"), "stop_signal": j.stopSignal == "USR1",
		"several checkpoint files": j.has("solver") && j.naming != "renamed", "sandbox": j.sandbox, "image": j.image,
		"cached archive": j.archive == "cache", "archive in the slot": j.archive == "slot", "setup": j.setup,
		"credit trickles": j.trickles, "detached processes": j.stray,
	} {
		if has {
			names = append(names, name)
		}
	}
	return names
}

// firstPoint returns the number of a step's first point.
func (j job) firstPoint(index int) int {
	point := 1
	for _, step := range j.steps[:index] {
		point += map[string]int{"solver": solverPoints, "queue": queueUnits}[step]
	}
	return point
}

func (j job) lastPoint() int { return j.firstPoint(len(j.steps)) - 1 }

func (j job) lastSolverPoint() int { return j.firstPoint(slices.Index(j.steps, "solver")+1) - 1 }

func app(t *testing.T) string {
	return testkit.CProgram(t, "ALLOT_TEST_CAMPAIGN_APP", "test/campaign/testdata/app")
}

// head is the part of job.toml that decides which entries of the cache the job needs.
func (j job) head(t *testing.T) string {
	text := "grace = '10s'\n"
	if j.sandbox {
		text += fmt.Sprintf("[sandbox]\nread = [%q]\n", filepath.Dir(app(t)))
	}
	if j.archive != "" {
		text += fmt.Sprintf("[[unpack]]\narchive = %q\ninto = 'env'\ncache = %t\n", archiveName, j.archive == "cache")
	}
	if j.setup {
		text += fmt.Sprintf("setup = [%q, 'setup']\n", app(t))
	}
	return text
}

// stepHead returns a step's first keys, and its program.
func (j job) stepHead(t *testing.T, name string) (text, program string) {
	data := []string{"data"}
	if j.archive != "" {
		data = append(data, "${dir:env}/data")
	}
	if j.setup {
		data = append(data, "${dir:env}/made")
	}
	text, program = fmt.Sprintf("[[step]]\nname = %q\n", name), app(t)
	if j.image {
		text, program, data = text+fmt.Sprintf("image = %q\n", imageName), "/bin/app", append(data, "/data")
	}
	if j.stray {
		text += "env.STRAY = 1\n"
	}
	return text + fmt.Sprintf("env.DATA = %q\n", strings.Join(data, ":")), program
}

func (j job) solver(program string, first int) string {
	files := map[string]string{"renamed": "'state_a.cpt'", "numbered": "'state_*.cpt'", "alternating": "['state_a.cpt', 'state_b.cpt']"}
	command := fmt.Sprintf("%q, 'solve', '%d', %q, %q, '${file:solution}'", program, first, j.naming, j.stopSignal)
	return fmt.Sprintf("command = [%s]\nresume_command = [%[1]s, '${checkpoint}']\ncheckpoint_file = %s\nstop_signal = %q\n",
		command, files[j.naming], j.stopSignal)
}

func (j job) queue(program string, first int) string {
	verb, bad, stdout := "unit", -1, "out-${unit}"
	text := fmt.Sprintf("[step.workers]\ncpu = 0.9\nretries = %d\n", j.retries)
	switch {
	case !j.inputs:
		text += fmt.Sprintf("units = %d\n", queueUnits)
	case j.archive != "":
		text, stdout = text+"inputs = 'env/in/*.txt'\n", "out-${input_name}"
	default:
		text, stdout = text+"inputs = 'in/*.txt'\n", "out-${input_name}"
	}
	if j.persistent {
		text, verb = text+"persistent = true\n", "serve"
	}
	if j.maxFailed {
		text, bad = text+"max_failed = 1\n", badUnit
	}
	if j.sharedOutput {
		stdout = "out-all"
	}
	return text + fmt.Sprintf("command = [%q, %q, '%d', '%d']\nstdout = %q\n", program, verb, first, bad, stdout)
}

func (j job) toml(t *testing.T) string {
	text := j.head(t)
	for index, step := range j.steps {
		head, program := j.stepHead(t, step)
		if step == "solver" {
			text += head + j.solver(program, j.firstPoint(index))
		} else {
			text += head + j.queue(program, j.firstPoint(index))
		}
	}
	if j.has("queue") {
		text += "[zip_output]\narchive = 'result'\npatterns = ['^out-', '^allot_failed']\n"
	}
	text += fmt.Sprintf("[credit]\nwork = %d\nper_unit = 1\n", jobCredit)
	if j.trickles {
		text += "trickle = '200ms'\n"
	}
	return text
}

// fillerTOML is a job that only puts this job's archive and image into the cache.
func (j job) fillerTOML(t *testing.T) string {
	j.stray = false
	head, program := j.stepHead(t, "filler")
	return j.head(t) + head + fmt.Sprintf("command = [%q, 'nothing']\n", program)
}

// input returns the name and the text of a unit's file.
func input(unit int) (name, text string) {
	return fmt.Sprintf("in/%d.txt", unit), fmt.Sprintln("input", unit)
}

// downloads returns the job's archive and image by their names.
func (j job) downloads(t *testing.T) map[string]string {
	files := map[string]string{}
	if j.archive != "" {
		entries := images.Entries{images.File("data", "from the archive\n")}
		for unit := range queueUnits {
			entries = append(entries, images.File(input(unit)))
		}
		files[archiveName] = string(images.Compress("gzip", entries.Tar()))
	}
	if j.image {
		program, err := os.ReadFile(app(t))
		testkit.Check(t, err)
		files[imageName] = string(images.Image{Layers: []images.Entries{
			{images.Program("bin/app", string(program)), images.File("data", "replaced\n")}, {images.File("data", "from the image\n")},
		}}.OCI().Tar())
	}
	return files
}

// fillSlot does what the client does before a task's first start.
func (j job) fillSlot(s *testkit.Slot, toml string, downloads map[string]string) {
	s.Write("job.toml", toml)
	s.Write("data", "from the slot\n")
	for name := range downloads {
		s.Link(name, name)
	}
	if j.has("solver") {
		s.Link("solution", "solution")
	}
	if j.has("queue") {
		s.Link("result", "result.zip")
	}
	if j.inputs && j.archive == "" {
		for unit := range queueUnits {
			s.Write(input(unit))
		}
	}
}
