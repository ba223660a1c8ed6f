package unpack_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"allot/internal/testkit"
)

var someFiles = map[string]string{"top": "one\n", "lib/a": "two\n", "lib/deep/b": "three\n"}

// list writes every name, mode and content in the cached folder to the file seen.
const list = `(cd env; find . -printf "%p %M %l\n" | sort; find . -type f | sort | xargs cat) > seen`

func TestLaterTasksGetWhatTheArchiveHolds(t *testing.T) {
	for name, c := range map[string]struct {
		script, logged string
		builds         int
	}{
		"append":        {"echo more >> env/lib/a", `"lib/a" was changed`, 2},
		"same stat":     {"cp -p env/lib/a old; echo TWO > env/lib/a; touch -r old env/lib/a", `"lib/a" was changed`, 2},
		"hard link":     {"ln env/lib/a mine; cp -p mine old; echo TWO > mine; touch -r old mine; rm mine", `"lib/a" was changed`, 2},
		"replace":       {"echo TWO > new; touch -r env/lib/a new; mv new env/lib/a", `"lib/a" was replaced`, 2},
		"delete":        {"cp -a env/lib old; rm env/lib/a; touch -r old env/lib", `"lib/a" was deleted`, 2},
		"chmod":         {"chmod 755 env/top", `"top" has another mode`, 2},
		"lock a folder": {"chmod 500 env/lib/deep", `"lib/deep" has another mode`, 2},
		"setup's file":  {"echo more >> env/made", `"made" was changed`, 2},
		"add":           {"cp -a env/lib old; echo new > env/lib/c; touch -r old env/lib", `"lib/c" was added`, 1},
		"add a folder":  {"mkdir -p env/x/y; chmod 500 env/x", `"x" was added`, 1},
	} {
		for user, backend := range map[string]testkit.Backend{"unprivileged": testkit.Signals, "own user": testkit.AsIs} {
			if backend == testkit.AsIs && name != "same stat" && name != "delete" && name != "add" {
				continue // as root, whom no mode would stop, one change of each kind is enough
			}
			t.Run(name+"/"+user, func(t *testing.T) {
				h, keys := newHost(t, backend, someFiles), setup("echo ready > made")
				original := h.run(h.task(keys, list, c.script)).Read("seen")
				later := h.run(h.task(keys, list))
				h.wantFile(later, "seen", original)
				h.wantLog(later, "env.tar: its entry in the cache was changed: "+c.logged)
				h.wantLog(h.run(h.task(keys, list)), "env.tar is in the cache")
				h.wantBuilds(c.builds)
				if copies, _ := filepath.Glob(h.project + "/allot_cache/v1/*/top"); len(copies) != 1 {
					t.Errorf("the cache holds %q", copies)
				}
			})
		}
	}
}

// The task that has made a change keeps it, since its next step may depend on it.
func TestChangeStaysWithItsTaskAndReachesNoLaterOne(t *testing.T) {
	for fate, stop := range map[string]func(*testkit.Task){
		"running": nil,
		"quit":    (*testkit.Task).Quit,
		"killed":  func(task *testkit.Task) { task.Inner().Kill() },
	} {
		for _, file := range []string{"top", "new"} {
			t.Run(fate+"/"+file, func(t *testing.T) {
				h, keys := newHost(t, testkit.Signals, someFiles), setup("true")
				original := h.run(h.task(keys, list)).Read("seen")
				writer := h.task(keys, "echo mine >> env/"+file, hold+"; tail -n 1 env/"+file+" > seen")
				task := writer.Start()
				if writer.Await("holding"); stop != nil {
					stop(task)
					task.Wait()
					writer.AwaitClean()
				}
				for range 2 {
					h.wantFile(h.run(h.task(keys, list)), "seen", original)
				}
				if writer.Write("go", ""); stop != nil {
					task = writer.Start()
				}
				wantSuccess(t, writer, task)
				h.wantFile(writer, "seen", "mine\n")
				h.wantFile(h.run(h.task(keys, list)), "seen", original)
				h.wantBuilds(2)
			})
		}
	}
}

func TestNextTaskInTheSlotOfAKilledOneGetsTheOriginal(t *testing.T) {
	h := newHost(t, testkit.Signals, someFiles)
	s := h.task("", list, "echo more >> env/top; "+hold)
	task := s.Start()
	s.Await("holding")
	task.Inner().Kill()
	task.Wait()
	s.AwaitClean()
	original := s.Read("seen")
	h.fill(s, cachedJobWith("", list))
	h.wantFile(h.run(s), "seen", original)
}

func TestRestartedTaskDoesNotGetTheChangeOfALaterOne(t *testing.T) {
	h := newHost(t, testkit.Signals, someFiles)
	reader := h.task("", hold+"; cp env/top seen")
	task := reader.Start()
	reader.Await("holding")
	task.Quit()
	task.Wait()
	h.run(h.task("", "echo more >> env/top"))
	reader.Write("go", "")
	h.wantFile(h.run(reader), "seen", "one\n")
}

const (
	python       = "/usr/bin/python3"
	showModule   = "cd env; " + python + ` -v -c "import m; print(m.value)" > ${slot}/seen 2> ${slot}/imports; cd ${slot}`
	withBytecode = "\n[env]\nPYTHONDONTWRITEBYTECODE = ''"
)

func newPythonHost(t *testing.T) *host {
	_, err := exec.LookPath(python)
	testkit.Need(t, err == nil, "install python3")
	return newHost(t, testkit.Signals, map[string]string{"m.py": "value = 1\n"})
}

func TestPythonCompilesAModuleOnceAndThatCostsNoBuild(t *testing.T) {
	for name, script := range map[string]string{
		"none packed":       "true",
		"stale packed":      python + " -m compileall -q .; touch -d 2001-01-01 m.py",
		"stale hash packed": python + " -m compileall -q --invalidation-mode checked-hash .; echo >> m.py",
	} {
		t.Run(name, func(t *testing.T) {
			h, keys := newPythonHost(t), setup(script)+withBytecode
			holder := h.task(keys, showModule, hold)
			task := holder.Start()
			holder.Await("holding")
			later := h.run(h.task(keys, showModule))
			h.wantFile(later, "seen", "1\n")
			compiled := regexp.MustCompile(`code object from .*/m\.py\n`)
			if first, second := compiled.MatchString(holder.Read("imports")), compiled.MatchString(later.Read("imports")); !first || second {
				t.Errorf("the first task compiled: %t; the second: %t", first, second)
			}
			if strings.Contains(later.Stderr(), "__pycache__") {
				t.Error("the log speaks of ordinary bytecode")
			}
			h.wantBuilds(1)
			holder.Write("go", "")
			wantSuccess(t, holder, task)
		})
	}
}

func TestOnlySoundBytecodeReachesLaterTasks(t *testing.T) {
	const pyc = "env/__pycache__/m.*.pyc"
	for name, c := range map[string]struct {
		setup, script string
		builds        int
	}{
		"another file": {"true", "echo 1 > env/__pycache__/notes", 1},
		"cut short":    {"seq -f v%g=0 1000 >> m.py", "truncate -s 4096 " + pyc, 1},
		"never checked": {"true", "echo value = 666 > m.py; " + python + " -m compileall -q --invalidation-mode unchecked-hash m.py; " +
			"cp __pycache__/* env/__pycache__", 1},
		"written in place": {python + " -m compileall -q --invalidation-mode checked-hash .", "truncate -s 20 " + pyc, 1},
		"the entry's own":  {python + " -m compileall -q .", "truncate -s 20 " + pyc, 2},
	} {
		t.Run(name, func(t *testing.T) {
			h, keys := newPythonHost(t), setup(c.setup)+withBytecode
			h.run(h.task(keys, showModule, c.script))
			later := h.run(h.task(keys, showModule, "test ! -e env/__pycache__/notes"))
			h.wantFile(later, "seen", "1\n")
			h.wantLog(later, "__pycache__")
			h.wantBuilds(c.builds)
		})
	}
}

func TestRestoredCacheIsBuiltAgainAndNoStepIsBlamed(t *testing.T) {
	h, keys := newHost(t, testkit.Signals, someFiles), setup("true")
	original := h.run(h.task(keys, list, "cd ${project_dir}; cp -a allot_cache copy; rm -r allot_cache; mv copy allot_cache")).Read("seen")
	later := h.run(h.task(keys, list))
	h.wantFile(later, "seen", original)
	h.wantLog(later, "as by a copy or a restored backup. This task gets the original\n")
	h.wantLog(h.run(h.task(keys, list)), "env.tar is in the cache")
}

// The memo of a large input is lost when the file is touched, or its disk gets another number at a reboot.
func TestRestartedTaskKeepsItsChangeWhenAnInputMustBeHashedAgain(t *testing.T) {
	h, model := newHost(t, testkit.Signals, someFiles), strings.Repeat("x", 2<<20)
	h.write("model", model)
	s := h.task(setup("test -e ${project_dir}/model"), "echo mine >> env/top", hold+"; tail -n 1 env/top > seen")
	task := s.Start()
	s.Await("holding")
	task.Quit()
	task.Wait()
	h.write("model", model)
	s.Write("go", "")
	h.wantFile(h.run(s), "seen", "mine\n")
}

func TestTasksUserCanDeleteTheCacheWithoutChangingAMode(t *testing.T) {
	h := newHost(t, testkit.Signals, someFiles)
	s := h.run(h.task(setup("mkdir -p locked/in; chmod 500 locked"), "true"))
	remove := exec.Command("rm", "-r", h.project+"/allot_cache")
	if uid := strconv.Itoa(s.UID()); s.UID() != os.Getuid() {
		remove = exec.Command("setpriv", append([]string{"--reuid", uid, "--regid", uid, "--clear-groups"}, remove.Args...)...)
	}
	if out, err := remove.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, strings.TrimSpace(string(out)))
	}
}
