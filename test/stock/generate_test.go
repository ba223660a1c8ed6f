//go:build linux

package stock

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"allot/test/stock/record"
)

// generator makes jobs that the stock wrapper understands. It stays clear of the differences that
// docs/migration.md lists, which differences_test.go covers.
type generator struct {
	*rand.Rand
	*testCase
	sloppy  bool // damage the XML in ways that the stock parser survives
	daemons []string
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func generate(seed int) *testCase {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), testCase: newCase()}
	g.grant()
	g.link("in", "in_1", "first input\n")
	g.link("data/in 2", "in_2", "second input\n")
	g.link("out", "result_0", "")
	g.Slot["plain"] = "a copied input\n"
	g.Slot["log"] = "from an earlier run\n"
	g.Slot["sub/keep"] = "\n"

	var parts []string
	tasks := 1 + g.IntN(3)
	switch seed % 10 {
	case 0, 1, 2:
		g.sloppy = true
		parts = g.tasks(tasks)
	case 3:
		parts = append(g.tasks(tasks-1), g.failingTask(), g.task("never"))
	case 4:
		parts = append(g.tasks(tasks), g.archives()...)
		g.resume(g.IntN(tasks + 2))
	case 5:
		for i := range 1 + g.IntN(2) {
			parts = append(parts, g.daemon(fmt.Sprint("daemon", i)))
		}
		parts = append(parts, g.tasks(tasks)...)
		g.shuffle(parts)
	case 6, 7:
		parts = append(g.tasks(tasks), g.archives()...)
		g.shuffle(parts)
	case 8:
		parts = g.tasks(g.IntN(4))
		if g.oneIn(4) {
			parts = append(parts, g.timedOutTask(), g.task("last"))
		}
	default:
		parts = g.tasks(tasks)
	}
	g.document(parts, seed%20 == 9)
	return g.testCase
}

func (g *generator) shuffle(parts []string) {
	g.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
}

// grant keeps --nthreads within the CPU grant, where both wrappers give $NTHREADS the same value.
func (g *generator) grant() {
	g.CPUs = []float64{0.5, 1, 1.9}[g.IntN(3)]
	if g.oneIn(2) {
		g.Threads = 1 + g.IntN(4)
		g.CPUs = float64(g.Threads + g.IntN(2))
		if g.oneIn(4) {
			g.Args = append(g.Args, "--nthreads", "9")
		}
		g.Args = append(g.Args, "--nthreads", fmt.Sprint(g.Threads, g.pick("", "", ".000000", "x")))
	}
	if g.oneIn(3) {
		g.GPU = g.IntN(3)
	}
	if g.oneIn(3) {
		g.Args = append(g.Args, "--device", g.pick("0", "5"))
	}
	if g.oneIn(8) {
		g.Args = append(g.Args, g.pick("--use_tstp", "--use_tstp", "--use_tstp", "--unknown"))
	}
	g.NewFlags = g.oneIn(3)
	if g.oneIn(2) {
		g.Args = append(g.Args, "--passthrough_child")
		for range g.IntN(4) {
			g.Args = append(g.Args, g.pick("--nthreads", "--device", "7", "--", "-v", "$PWD", "${slot}", "plan", "a=b"))
		}
	}
}

func (g *generator) tasks(n int) (tasks []string) {
	for i := range n {
		tasks = append(tasks, g.task(fmt.Sprint("app", i)))
	}
	return tasks
}

func (g *generator) task(name string, more ...string) string {
	orders := record.Orders{After: g.daemons, Write: map[string]string{name + g.pick(".csv", ".txt", "_csv"): name}}
	var tags []string
	application, hasDir := name, !g.sloppy && g.oneIn(5)
	switch {
	case hasDir:
		// From another folder the stock wrapper finds only a program with an absolute path.
		tags = append(tags, g.tag("exec_dir", g.pick("sub", "./sub/", "$PWD/sub", "$PROJECT_DIR", ".")))
		fallthrough
	case g.oneIn(5):
		application = "$PROJECT_DIR/" + name
		g.Project[name] = program
	case g.oneIn(4):
		application = g.pick("", "./", "bin/") + name
		g.Slot[application] = program
	default:
		g.link(name, name, program)
	}
	g.Orders[name] = orders
	if !g.oneIn(6) {
		tags = append(tags, g.tag("command_line", g.commandLine(!hasDir)))
	}
	for range max(0, g.IntN(7)-3) {
		tags = append(tags, g.tag("setenv", g.pick("A", "B_2", "PATH", "OMP_NUM_THREADS", "NTHREADS", "x.y")+"="+g.value()))
	}
	for _, optional := range [][]string{
		{"stdin_filename", "in", "plain", "data/in 2", ""},
		{"stdout_filename", "out", "log", "new.txt", "sub/new.txt", "$NTHREADS.txt"},
		{"stderr_filename", "out", "log", "new.txt", "err.log"},
		{"checkpoint_filename", "state"},
		{"fraction_done_filename", "fraction", "sub/keep"},
		{"weight", "2", "0.5", "1e3", "0x10"},
		{"time_limit", "0", "3600", ""},
		{"priority", "1", "2", "3", "0x2", "0", "7"},
	} {
		if g.oneIn(3) {
			tags = append(tags, g.tag(optional[0], g.pick(optional[1:]...)))
		}
	}
	for _, name := range []string{"append_cmdline_args", "multi_process", "forward_slashes"} {
		if g.oneIn(2) {
			tags = append(tags, g.flag(name))
		}
	}
	return g.taskOf(application, append(tags, more...)...)
}

func (g *generator) taskOf(application string, tags ...string) string {
	g.shuffle(tags)
	end := "</task>"
	if g.sloppy && g.oneIn(12) {
		end = "" // the next task's tags then count as this one's
	}
	return "<task>\n<application>" + application + "</application>\n" + strings.Join(tags, "\n") + "\n" + end
}

func (g *generator) daemon(name string) string {
	g.link(name, name, program)
	g.Orders[name] = record.Orders{Linger: g.oneIn(2), Exit: g.IntN(2)}
	g.daemons = append(g.daemons, name)
	g.Daemons = g.daemons
	return g.taskOf(name, g.pick("<daemon/>", "<daemon>1</daemon>"), g.flag("append_cmdline_args"),
		g.tag("command_line", g.pick("", "-q 'a b'", "boinc_resolve(in)")), g.tag("stdout_filename", g.pick("", name+".out")))
}

func (g *generator) timedOutTask() string {
	g.link("slow", "slow", program)
	g.Orders["slow"] = record.Orders{Linger: true, Exit: 1}
	return g.taskOf("slow", g.tag("time_limit", "4"), g.tag("stdout_filename", "out"))
}

func (g *generator) failingTask() string {
	g.link("bad", "bad", program)
	g.Project["bad"] = program
	g.Orders["bad"] = record.Orders{}
	switch g.IntN(7) {
	case 0:
		return g.taskOf(g.pick("absent", "$PROJECT_DIR/absent", "$PWD/bad", "sh"))
	case 1:
		return g.taskOf("plain") // not executable
	case 2:
		return g.taskOf("$PROJECT_DIR/bad", g.tag("exec_dir", "absent"))
	case 3:
		return g.taskOf("bad", g.tag(g.pick("stdin_filename", "stdout_filename"), "absent/file"))
	case 4:
		g.Orders["bad"] = record.Orders{Crash: true}
	default:
		g.Orders["bad"] = record.Orders{Exit: []int{1, 2, 148, 255}[g.IntN(4)]}
	}
	return g.taskOf("bad", g.tag("stdout_filename", "out"))
}

func (g *generator) archives() (parts []string) {
	if !g.oneIn(3) {
		archive := zipOf(map[string]string{"tools/unzipped": script, "plain": "from the archive\n", "old.csv": "old\n"})
		if g.oneIn(12) {
			archive = archive[:len(archive)/2]
		}
		if g.oneIn(2) {
			g.link("inputs.zip", "inputs_7", archive)
		} else {
			g.Slot["inputs.zip"] = archive
		}
		names := g.tag("zipfilename", "inputs.zip") + g.pick("", g.tag("zipfilename", "absent.zip"))
		g.Orders["unzipped"] = record.Orders{}
		parts = append(parts, "<unzip_input>"+names+"</unzip_input>", g.taskOf("tools/unzipped"))
	}
	if !g.oneIn(3) {
		switch g.IntN(6) {
		case 0: // a name that is no link
		case 1:
			g.link("all.zip", "result_1", zipOf(map[string]string{"earlier": "made before a restart"}))
		default:
			g.link("all.zip", "result_1", "")
		}
		g.link("maker", "maker", program)
		g.Orders["maker"] = record.Orders{Write: map[string]string{"made.dat": "1", "tmp.csv": "2", "a b.csv": "3"}}
		tags := []string{g.tag("zipfilename", "all.zip"), g.tag("filename", g.pick("made", `^made\.dat$`, ".", "made", "absent"))}
		for range g.IntN(3) {
			tags = append(tags, g.tag("filename", g.pick(".csv", `\.csv$`, `^(?!tmp).*\.csv`, "[[:digit:]]", `(p)\1`, "plain|log", "txt")))
		}
		g.shuffle(tags)
		parts = append(parts, g.taskOf("maker"), "<zip_output>"+strings.Join(tags, "\n")+"</zip_output>")
	}
	return parts
}

// resume leaves the slot as the stock wrapper does after some tasks.
func (g *generator) resume(finished int) {
	g.Slot["initial_file_list"] = strings.Join(append(g.topNames(), "wrapper_checkpoint.txt"), "\n") + "\n"
	g.Slot["earlier.csv"] = "made before the restart\n"
	g.Slot["wrapper_checkpoint.txt"] = fmt.Sprintf("%d 12.500000 14.000000\n", finished)
	if g.oneIn(6) {
		g.Slot["wrapper_checkpoint.txt"] = g.pick("", "1 12.5", "junk\n")
	}
}
