package slotnames

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"allot/internal/testkit"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	testkit.Check(t, os.WriteFile(path, []byte(text), 0o666))
}

// inSlot enters a slot that is laid out as the client does it.
func inSlot(t *testing.T) Task {
	data := t.TempDir()
	write(t, data+"/slots/0/boinc_lockfile", "")
	write(t, data+"/projects/p/input", "")
	t.Chdir(data + "/slots/0")
	return Task{InSlot: true, Name: "wu_1", Data: data, Project: data + "/projects/p", Claims: []Claim{
		{"job.xml", JobFile}, {"res/all.zip", Output}, {"logs/" + AnyNumber + ".txt", Stream}, {"/dev/null", Stream}, {"stderr.txt", Stream},
	}}
}

func TestOwner(t *testing.T) {
	task := inSlot(t)
	rule := New(task)
	for path, want := range map[string]Owner{
		"allot_units.log": Allot, "./allot_units.log": Allot, "a/../allot_units.log": Allot, "../0/allot_units.log": Allot,
		task.Data + "/slots/0/allot_state.json": Allot, "allot_tmp/x/y": Allot, "allot_wrapper_checkpoint.txt.new": Allot,
		"init_data.xml": Client, "boinc_ufr_out": Client, "trickle_down_17": Client, "stderr.txt": Client,
		"job.xml": JobFile, "res/all.zip": Output, "res/all.zip/x": Output, "logs/12.txt": Stream,

		"env/allot_units.log": Nobody, "allot_train.py": Nobody, "boinc_app": Nobody, "stdout.txt": Nobody, "ca": Nobody,
		"INIT_DATA.XML": Nobody, "res": Nobody, "logs/a.txt": Nobody, "/dev/null": Nobody, ".": Nobody,
	} {
		if got := rule.Owner(path); got != want {
			t.Errorf("%s is %v, want %v", path, got, want)
		}
	}
	if rule.Beneath("res") != Output || rule.Beneath("logs") != Nobody {
		t.Error("only the folder of the zip must stay a folder")
	}
	if other := New(Task{Sporadic: true}); other.Owner("stderr.txt") != Nobody || other.Owner("ca") != Client {
		t.Error("a name is the client's where it does not use it, or the reverse")
	}
}

func TestOwnerWhereCaseIsIgnored(t *testing.T) {
	task := inSlot(t)
	testkit.Check(t, os.Link("boinc_lockfile", "BOINC_LOCKFILE")) // which is how such a disk looks
	rule := New(task)
	for path, want := range map[string]Owner{"INIT_DATA.XML": Client, "Allot_Units.log. ": Allot, "RES./All.zip": Output, "Logs/3.TXT": Stream} {
		if got := rule.Owner(path); got != want {
			t.Errorf("%q is %v, want %v", path, got, want)
		}
	}
}

func TestLinks(t *testing.T) {
	task := inSlot(t)
	write(t, task.Project+"/wu_1_r77_0", "from before a restart")
	for name, target := range map[string]string{"in": "input", "out": "result", "begun": "wu_1_r77_0"} {
		write(t, name, "<soft_link>../../projects/p/"+target+"</soft_link>\n")
		testkit.Check(t, os.Symlink("../../projects/p/"+target, name+".sym"))
	}
	targets := map[string]Owner{
		"init_data.xml": Client, "here/here/allot_reserve": Allot, "deep/../job.xml": Nobody, "out": Output, "out.sym": Output,
		"../../account_p.xml": Client, "../1/init_data.xml": Client, "in": Nobody, "in.sym": Nobody, "/usr/bin/absent": Nobody, "link": Nobody,
	}
	write(t, "a/b/file", "")
	testkit.Check(t, os.Symlink(".", "here"))
	testkit.Check(t, os.Symlink("a/b", "deep"))
	rule := New(task)
	for name, want := range map[string]bool{"in": false, "out": true, "begun": true} {
		if rule.IsOutputLink(name) != want || rule.IsOutputLink(name+".sym") != want {
			t.Errorf("%s is a link to an output: %v", name, !want)
		}
	}
	for target, want := range targets {
		testkit.Check(t, os.Symlink(target, "link"))
		if got, _ := rule.Target("link"); got != want {
			t.Errorf("a link to %s leads to %v, want %v", target, got, want)
		}
		testkit.Check(t, os.Remove("link"))
	}
}

func TestExistingNamesOfAClaim(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"w0/[a]_0.5", "w1/[a]_-1", "w1/[a]_x", "w/[a]_1", "w2/a_1"} {
		write(t, name, "")
	}
	if got := (Claim{Name: "w" + AnyNumber + "/[a]_" + AnyNumber}).Existing(); !slices.Equal(got, []string{"./w0/[a]_0.5", "./w1/[a]_-1"}) {
		t.Errorf("got %q", got)
	}
}

// This is what keeps a new file from being forgotten, on any system and however seldom it is written.
func TestEveryNameInTheSourceHasAnOwner(t *testing.T) {
	notFiles := []string{
		"allot_", "allot_credit", "allot_report: ", "boinc_gpu", "boinc_dir", "boinc_client", "boinc_resolve",
		"boinc_get_init_data", "boinc_get_opencl_ids",
	}
	looksLikeFile, seen := regexp.MustCompile(`^(allot_.*|boinc_[\w.]+)$`), 0
	testkit.Check(t, filepath.WalkDir(testkit.Root(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{"test", "testkit", "bench", "testdata", ".git"}, entry.Name()) {
			return fs.SkipDir
		} else if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		testkit.Check(t, err)
		for node := range ast.Preorder(file) {
			literal, isLiteral := node.(*ast.BasicLit)
			if !isLiteral {
				continue
			}
			if name, _ := strconv.Unquote(literal.Value); looksLikeFile.MatchString(name) && !slices.Contains(notFiles, name) {
				top, _, _ := strings.Cut(strings.NewReplacer("%d", "1", "%s", "x").Replace(name), "/")
				if seen++; Fixed(top) == Nobody && Fixed(top+"1") == Nobody {
					t.Errorf("%s names %q, which an archive could write; add it to fixed.go", path, name)
				}
			}
		}
		return nil
	}))
	if seen < 20 {
		t.Errorf("only %d names were found in the source", seen)
	}
}
