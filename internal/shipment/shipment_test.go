package shipment

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot/internal/job"
	"allot/internal/testkit"
	"allot/internal/workunit"
)

// list makes a folder with a job and some files of 10 bytes each.
func list(t *testing.T, jobFile, text string, files ...string) (*Shipment, error) {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "job")
	for _, name := range append(files, jobFile) {
		content := map[bool]string{true: text, false: "0123456789"}[name == jobFile]
		if strings.HasSuffix(name, ".zip") {
			content = string(testkit.Zip(t, map[string]string{"tool": strings.Repeat("x", 1000)}))
		}
		testkit.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o755))
		testkit.Check(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
	}
	t.Chdir(folder)
	j, err := job.Load(jobFile, jobFile, nil)
	if err != nil {
		return nil, err
	}
	s, err := List(j, PlatformOf("windows", "amd64"))
	if err != nil {
		return nil, err
	}
	return s, errors.Join(s.Problems...)
}

// summary marks an input with <, an output with >, and a copied file with +.
func summary(s *Shipment) string {
	var words []string
	copied := map[bool]string{true: "+"}
	for _, file := range s.App[1:] {
		words = append(words, file.Name+copied[file.Copy])
	}
	for _, file := range s.Inputs {
		words = append(words, "<"+file.Name+copied[file.Copy])
	}
	for _, output := range s.Outputs {
		words = append(words, ">"+output.Name+copied[output.Copy])
	}
	return strings.Join(words, " ")
}

func TestWhatShipsAndWhatIsCopied(t *testing.T) {
	for _, c := range []struct{ job, files, want string }{
		{`step = [{command = ["./solve", "${file:a.dat}", "b.dat"], stdin = "c.dat"}]`, "solve a.dat b.dat c.dat d.dat", "a.dat c.dat solve"},
		{`step = [{command = ["python3", "run.py", "--data=${file:a.dat}", "--also=a.dat"]}]`, "run.py a.dat", "a.dat+ run.py+"},
		{`step = [{command = ["python3", "${file:run.py}"]}]`, "run.py", "run.py"},
		{`files = ["lib"]` + "\n" + `step = [{command = ["python3", "${file:run.py}", "${file:lib/big.bin}"]}]`,
			"run.py lib/a.py lib/big.bin lib/x/b.py lib/.hidden lib/__pycache__/a.pyc", "lib/a.py+ lib/big.bin lib/x/b.py+ run.py+"},
		{`files = ['..\pkg', "../*.cfg"]` + "\nstep = []", "../pkg/a.py ../b.cfg", "b.cfg+ pkg/a.py+"},
		// What a run at the desk has left stays there.
		{`files = ["*"]` + "\n" + `output = [{name = "./out"}]` + "\n" + `unpack = [{archive = "env.zip", into = "env"}]` + "\n" +
			`step = [{command = ["x", "${file:out}"], checkpoint_file = "s_*.cpt", stdout = "log", progress_file = "p"}]`,
			"keep env.zip env/tool out s_1.cpt log p allot_state.json", "env.zip keep+ >out+"},
		{`files = ["a", "in/*"]` + "\n" + `step = [{workers = {inputs = "in/*", command = ["x", "${input}", "${file:a}"]}}]`, "a in/b", "a+ in/b+"},
		{`files = ["./"]` + "\nstep = []", "a sub/b out/plan_class_spec.xml out/apps/x/y", "a+ sub/b+"},
		{`files = ["*"]` + "\nstep = []", "a plan_class_spec.xml plan_class_spec.xml.bak apps/x/y templates/x_in", "a+"},
		{`unpack = [{archive = "a.zip"}]` + "\n" + `step = [{command = ["./tool"]}]`, "a.zip tool", "a.zip"},
		{`input = [{name = "a"}, {name = "b"}, {name = "c"}, {name = "d.zip"}]` + "\n" + `output = [{name = "c"}]` + "\n" + `unpack = [{archive = "d.zip"}]` + "\n" +
			`step = [{command = ["x", "${file:a}", "${file:c}"]}]`, "a", "<a <b+ <c+ <d.zip >c+"},
		{`zip_output = {archive = "r.zip", patterns = ["x"]}` + "\n" + `output = [{name = "early"}]` + "\n" + `step = [{command = ["x"], upload = ["early"]}]`, "", ">early >r.zip"},
		{`step = [{workers = {inputs = "in/*.txt", command = ["x", "${input}"]}}]`, "in/a.txt in/b.dat", "in/a.txt"},
		{`step = [{command = ["sh", "run.sh"], dir = "work"}]`, "work/run.sh run.sh", "work/run.sh+"},
		{`files = ["*.dll"]` + "\n" + `step = [{command = ["solve"]}]`, "solve windows_x86_64/a.dll windows_x86_64/solve", "a.dll+ solve+"},
		{`step = [{image = "app.tar"}, {image = "app.tar", command = ["/opt/python", "run.py", "/opt/lib.py"]}]`, "app.tar run.py ${entry_point}", "app.tar run.py+"},
		{`step = [{image = "app.tar", dir = "/app", command = ["./run.sh"]}]`, "app.tar", "app.tar"},
		{`step = [{image = "app.tar", dir = "work", command = ["./run.sh"]}]`, "app.tar work/run.sh", "app.tar work/run.sh+"},
		{`files = ["*.tar"]` + "\n" + `input = [{name = "b.tar"}]` + "\n" + `step = [{image = "a.tar"}, {image = "b.tar"}]`, "a.tar b.tar", "a.tar <b.tar"},
		{`<job_desc><task><application>w</application><command_line>in boinc_resolve(big) 5</command_line><stdout_filename>log</stdout_filename></task></job_desc>`,
			"w in big log", "big in+ w"},
	} {
		name := map[bool]string{true: "job.xml", false: "job.toml"}[c.job[0] == '<']
		if s, err := list(t, name, c.job, strings.Fields(c.files)...); err != nil {
			t.Errorf("%s: %v", c.job, err)
		} else if got := summary(s); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", c.job, got, c.want)
		}
	}
}

func TestWhatCannotShipIsRefusedWithItsCause(t *testing.T) {
	var many []string
	for i := range MostAppFiles + 1 {
		many = append(many, fmt.Sprint("lib/", i))
	}
	for _, c := range []struct{ job, files, want string }{
		{`files = ["a",` + "\n" + `"*.PY"]`, "a b.py", `job.toml:2: files: "*.PY" matches nothing`},
		{`files = ["lib/**/*.py"]`, "", "job.toml:1: files: \"lib/**/*.py\" has **"},
		{`files = "a.py"`, "", "give a list"},
		{`files = ["lib"]`, strings.Join(many, " "), "more than 200 files"},
		{`files = ["o'brien"]`, "o'brien", `because of the "'"`},
		{`files = ["a", "../x/a"]`, "a ../x/a", `would both be "a"`},
		{`files = ["a"]` + "\n" + `input = [{name = "a"}]`, "a", "is an input or an output"},
		{`unpack = [{archive = "env.tar"}]`, "", `job.toml:1: the job needs "env.tar"`},
		{`unpack = [{archive = "env"}]`, "env/a", `needs a file "env", and that is a folder`},
		{`env = {A = "${file:../a}"}`, "../a", "outside the job's folder"},
		{`output = [{name = "a"},` + "\n" + `{name = "A"}]`, "", "job.toml:2: the output \"A\" is declared on line 1 too"},
		{`output = [{name = "../a"}]`, "", "outside the slot"},
		{`output = [{name = "*.csv"}]`, "", "[zip_output]"},
		{`output = [{name = "50%"}]`, "", `because of the "%"`},
		{`output = [{name = "a", max_size = "0B"}]`, "", "max_size is 0"},
		{`output = [{name = "init_data.xml"}]`, "", "BOINC or Allot keeps"},
		{`input = [{}]`, "", "name is missing in [[input]]"},
	} {
		if _, err := list(t, "job.toml", c.job+"\nstep = []", strings.Fields(c.files)...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.job, err, c.want)
		}
	}
}

func TestOnlyWhatLandsInTheSlotCountsThere(t *testing.T) {
	const text = `files = ["copied"]
output = [{name = "a", max_size = "5kB"}, {name = "b"}]
unpack = [{archive = "cached.zip", into = "env", cache = true}, {archive = "plain.zip", into = "data"}]
step = [{command = ["x", "${file:linked}"]}]`
	s, err := list(t, "job.toml", text, "copied", "linked", "cached.zip", "plain.zip")
	testkit.Check(t, err)
	zip, _ := s.Find("plain.zip")
	want := workunit.Sizes{Download: uint64(len(text)) + 20 + 2*zip.Size, Slot: 1010, Cache: 1000, Outputs: 5000}
	if got, _, err := s.Measure(true); got != want {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
}
