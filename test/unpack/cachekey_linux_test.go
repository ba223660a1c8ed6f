package unpack_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/testkit"
)

var oneFile = map[string]string{"data": "packed\n"}

// Each case has a set-up command that copies one input to "model". The tasks share a slot, since the
// slot's path is in some of the commands.
func TestChangedInputOfSetupGivesANewEntry(t *testing.T) {
	large := strings.Repeat("x", 2<<20)
	inProject := func(name string) func(*host, *testkit.Slot, string) {
		return func(h *host, s *testkit.Slot, text string) {
			h.link(s, "model.bin", name)
			h.write(name, large+text)
		}
	}
	inSlot := func(name string) func(*host, *testkit.Slot, string) {
		return func(_ *host, s *testkit.Slot, text string) { s.Write(name, large+text) }
	}
	inArchive := func(_ *host, s *testkit.Slot, text string) {
		s.Write("data.tar", tarOf(t, map[string]string{"deep/model.bin": large + text}))
	}
	const earlierArchive = "[[unpack]]\narchive = 'data.tar'\n"
	for name, c := range map[string]struct {
		before, script string
		provide        func(h *host, s *testkit.Slot, text string)
	}{
		"file":                    {"", "cp ${file:model.bin} model", inProject("model_1")},
		"copied file":             {"", "cp ${file:model.bin} model", inSlot("model.bin")},
		"folder named as a file":  {"", "cp ${file:models}/one model", inSlot("models/one")},
		"path in the slot":        {"", "cat <${slot}/model.bin >model", inSlot("model.bin")},
		"path with a space":       {"", `cp "${slot}/my model" model`, inSlot("my model")},
		"path in the project":     {"", "cp ${project_dir}/model_1 model", inProject("model_1")},
		"wildcard":                {"", "cp ${project_dir}/models/*.bin model", inProject("models/a.bin")},
		"uncached folder":         {earlierArchive + "into = 'data'\n", "cd ${dir:data}; cp deep/model.bin ${dir:env}/model", inArchive},
		"archive in the slot":     {earlierArchive, "cp ${dir:.}/deep/model.bin model", inArchive},
		"cached folder":           {earlierArchive + "into = 'data'\ncache = true\n", "cp ${dir:data}/deep/model.bin model", inArchive},
		"input of a cached setup": {"[[unpack]]\narchive = 'env.tar'\ninto = 'data'\ncache = true\nsetup = ['cp', '${project_dir}/model_1', 'm']\n", "cp ${dir:data}/m model", inProject("model_1")},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, testkit.Signals, oneFile)
			for _, text := range []string{"1", "1", "2"} {
				h.fill(h.first, c.before+cachedJobWith(setup(c.script), "tail -c 1 env/model > seen"))
				c.provide(h, h.first, text)
				h.wantFile(h.run(h.first), "seen", text)
			}
			h.wantBuilds(2)
		})
	}
}

func TestChangedSetupProgramGivesANewEntry(t *testing.T) {
	h := newHost(t, testkit.Signals, oneFile)
	for _, text := range []string{"1", "1", "2"} {
		h.write("tools/prepare", "#!/bin/sh\nprintf x >> "+h.project+"/builds; printf "+text+" > model")
		h.wantFile(h.run(h.task("setup = ['prepare']\n[env]\nPATH = '"+h.project+"/tools:/usr/bin:/bin'", "cp env/model seen")), "seen", text)
	}
	h.wantBuilds(2)
}

func TestChangedParameterOrVariableGivesANewEntry(t *testing.T) {
	h := newHost(t, testkit.Signals, oneFile)
	const script = `setup = ['sh', '-c', 'echo "$1 $2 $A" > model', 'sh', '${param:p}'`
	for _, c := range [][2]string{
		{"]\n[params]\np = 'a'", "a  \n"},
		{"]\n[params]\np = 'b'", "b  \n"},
		{"]\n[params]\np = 'b'\n[env]\nA = '1'", "b  1\n"},
		{", 'A=1']\n[params]\np = 'b'", "b A=1 \n"},
	} {
		h.wantFile(h.run(h.task(script+c[0], "cp env/model seen")), "seen", c[1])
	}
}

func TestChangedVariableOfTheHostGivesANewEntryIfSetupNamesIt(t *testing.T) {
	h := newHost(t, testkit.Signals, oneFile)
	for i, text := range []string{"1", "1", "2"} {
		s := h.task(setup("printf $MODEL > model"), "cp env/model seen")
		s.Env = append(s.Env, "MODEL="+text, fmt.Sprint("JOB_ID=", i))
		h.wantFile(h.run(s), "seen", text)
	}
	h.wantBuilds(2)
}

func TestSetupsOwnLogIsNoInput(t *testing.T) {
	h := newHost(t, testkit.Signals, oneFile)
	for range 2 {
		h.run(h.task(setup("true </dev/null || echo failed >/dev/stderr"), "true"))
	}
	h.wantBuilds(1)
}

func TestSetupThatNamesTheWholeSlotRunsForEachTask(t *testing.T) {
	h := newHost(t, testkit.Signals, oneFile)
	for _, text := range []string{"1", "2"} {
		h.fill(h.first, cachedJobWith(setup("cd ${slot}; cp model.bin ${dir:env}/model"), hold+"; cp env/model seen"))
		h.first.Write("model.bin", text)
		task := h.first.Start()
		h.first.Await("holding")
		task.Quit()
		task.Wait()
		h.first.Write("go", "")
		h.wantFile(h.run(h.first), "seen", text)
		h.wantLog(h.first, "no other task can share it")
	}
	h.wantBuilds(2)
}

func TestSetupWithAWildcardInTheProjectsFolderRunsForEachTask(t *testing.T) {
	h := newHost(t, testkit.Signals, oneFile)
	for _, text := range []string{"1", "2"} {
		h.write("model_"+text, text)
		h.wantFile(h.run(h.task(setup("cat ${project_dir}/model_* > model"), "tail -c 1 env/model > seen")), "seen", text)
	}
}

func TestSetupThatWritesToAnotherFolderRunsForEachTask(t *testing.T) {
	for _, cached := range []string{"true", "false"} {
		t.Run("cached "+cached, func(t *testing.T) {
			h := newHost(t, testkit.Signals, oneFile)
			for range 2 {
				h.fill(h.first, "[[unpack]]\narchive = 'env.tar'\ninto = 'base'\ncache = "+cached+"\n"+
					cachedJobWith(setup("cp data ${dir:base}/plugin"), "cp base/plugin seen"))
				h.wantFile(h.run(h.first), "seen", "packed\n")
			}
		})
	}
}

func TestFileThatIsMissingOrUnreadableIsAnInputToo(t *testing.T) {
	h := newHost(t, testkit.Signals, oneFile)
	path := filepath.Join(h.project, "model_1")
	run := func(want string) {
		t.Helper()
		s := h.task(setup("cat ${file:model.bin} > model || ls ${file:model.bin} | wc -l > model"), "cp env/model seen")
		h.link(s, "model.bin", "model_1")
		h.wantFile(h.run(s), "seen", want)
	}
	run("0\n")
	h.write("model_1", "text")
	testkit.Check(t, os.Chmod(path, 0))
	run("1\n")
	run("1\n")
	testkit.Check(t, os.Chmod(path, 0o644))
	run("text")
	h.wantBuilds(3)
}
