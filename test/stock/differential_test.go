//go:build linux

package stock

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"allot/internal/testkit"
	"allot/test/stock/record"
)

const recordedFile = "testdata/recorded.txt"

var recordedHeader = "version 1: what stock wrapper 26019 did, a line for each seed, as digests of: case " + strings.Join(aspects, " ")

func digest(value any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", value))
	return fmt.Sprintf("%x", sum[:3])
}

func (o observation) digests(c *testCase) []string {
	digests := []string{digest(*c)}
	for _, aspect := range aspects {
		digests = append(digests, digest(o[aspect]))
	}
	return digests
}

// together runs many subtests at once, since they mostly wait.
func together(t *testing.T, names []string, test func(t *testing.T, i int)) {
	width := 8
	if *stockPath != "" {
		width = 40 // the stock wrapper sleeps for seconds
	}
	var running sync.WaitGroup
	places := make(chan struct{}, width)
	for i, name := range names {
		places <- struct{}{}
		running.Go(func() {
			defer func() { <-places }()
			t.Run(name, func(t *testing.T) { test(t, i) })
		})
	}
	running.Wait()
}

func logOnFailure(t *testing.T, c *testCase) {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%v CPUs, GPU %d, arguments %q (new flags: %v), job.xml:\n%s", c.CPUs, c.GPU, c.Args, c.NewFlags, c.Job)
		}
	})
}

func seeds() (names []string) {
	count := *caseCount
	if testing.Short() {
		count /= 4
	}
	for seed := range count {
		names = append(names, fmt.Sprintf("seed=%d", seed))
	}
	return names
}

func TestGeneratedJobs(t *testing.T) {
	t.Parallel()
	testkit.Need(t, ownNice() < 10, "run the tests below nice 10, so that programs can get the priorities that they ask for")
	live, lines := *stockPath != "", make([]string, *caseCount)
	if !live {
		lines = readRecorded(t)
	}
	together(t, seeds(), func(t *testing.T, seed int) {
		c := generate(seed)
		logOnFailure(t, c)
		s := c.forAllot(t)
		got := s.run()
		if live {
			want := c.forStock(t).run()
			lines[seed] = strings.Join(want.digests(c), " ")
			s.expectSame(got, want)
		} else {
			expectRecorded(t, c, got, strings.Fields(lines[seed]))
		}
		if live || seed%3 == 0 { // a third keeps CI short
			expectConvertedSame(t, c, got)
		}
	})
	if *recording {
		if !live || slices.Contains(lines, "") {
			t.Fatal("-record needs the stock wrapper to run every case")
		}
		testkit.Check(t, os.WriteFile(recordedFile, []byte(recordedHeader+"\n"+strings.Join(lines, "\n")+"\n"), 0o644))
	}
}

func readRecorded(t *testing.T) []string {
	content, err := os.ReadFile(recordedFile)
	testkit.Check(t, err)
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	if lines[0] != recordedHeader || len(lines) <= *caseCount {
		t.Fatalf("%s does not cover these cases; give -stock PATH -record", recordedFile)
	}
	return lines[1:]
}

func expectRecorded(t *testing.T, c *testCase, got observation, recorded []string) {
	digests := got.digests(c)
	if digests[0] != recorded[0] {
		t.Fatal("the generator has changed; give -stock PATH -record")
	}
	for i, aspect := range aspects {
		if digests[1+i] != recorded[1+i] {
			t.Errorf("not the stock wrapper's %s (-stock PATH shows them):\n%s", aspect, strings.Join(got[aspect], "\n"))
		}
	}
}

// expectConvertedSame runs the job.toml that allot convert prints, in a slot of its own.
func expectConvertedSame(t *testing.T, c *testCase, asXML observation) {
	makesFolder := strings.Contains(c.Job, "<stdout_filename>") && strings.Contains(c.Job, "bsent/file") // as only a job.toml does
	if makesFolder || len(asXML["arguments"]) == 0 {
		return
	}
	s := c.forAllot(t)
	converted, err := s.allot("convert", "job.xml")
	if err != nil {
		if strings.Contains(err.Error(), "is not UTF-8") && strings.Contains(c.Job, "&#233;") {
			return
		}
		t.Fatal(err)
	}
	s.Write("job.toml", converted)
	if inputs := s.Read("initial_file_list"); inputs != "" {
		s.Write("initial_file_list", inputs+"job.toml\n")
	}
	s.WriteInit()
	if fromXML, fromTOML := s.plan("job.xml"), s.plan("job.toml"); !reflect.DeepEqual(fromXML, fromTOML) {
		t.Errorf("the plans differ:\n got: %v\nwant: %v", fromTOML, fromXML)
	}
	testkit.Check(t, os.Remove(s.Path("job.xml")))
	got := s.run()
	if asXML["status"][0] == "exit 1" && got["status"][0] == "exit 195" { // in a job.toml, a missing program is a failed step like any other
		asXML["status"], got["status"] = []string{"exit 195"}, got["status"][:1]
	}
	// Only a job.toml zips an input that a step has written to, which describe leaves out. A job.xml then finds nothing to zip.
	if asXML["status"][0] == "exit 1" && c.Slot["log"] != "" && strings.Contains(fmt.Sprint(got["outputs"]), "zip of map[]") {
		asXML["status"], asXML["outputs"] = got["status"], got["outputs"]
	}
	s.expectSame(got, asXML)
	if t.Failed() {
		t.Logf("as job.toml:\n%s", converted)
	}
}

// plan returns a job's plan, but for what names the file.
func (s *slot) plan(file string) (plan map[string]any) {
	output, err := s.allot("plan", "--json", file)
	testkit.Check(s.t, errors.Join(err, json.Unmarshal([]byte(output), &plan)))
	delete(plan, "job")
	delete(plan, "warnings")
	return plan
}

func (s *slot) allot(args ...string) (string, error) {
	var stderr strings.Builder
	command := exec.Command(testkit.Allot(s.t), args...)
	command.Dir, command.Stderr = s.Dir, &stderr
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("allot %s: %w: %s", args, err, &stderr)
	}
	return string(output), err
}

var (
	application = regexp.MustCompile(`<application>\s*([^<]*?)\s*</application>`)
	inputName   = regexp.MustCompile(`<stdin_filename>([\w.]+)<`)
	inputZip    = regexp.MustCompile(`<unzip_input>\s*<zipfilename>([\w.]+)<`)
	resolved    = regexp.MustCompile(`boinc_resolve\(([\w.]+)\)`)
)

// sampleCase puts the recorder in place of every program that a sample names, such as an installer.
func sampleCase(source string) *testCase {
	c := newCase()
	c.Job = application.ReplaceAllStringFunc(source, func(tag string) string {
		name := filepath.Base(application.FindStringSubmatch(tag)[1])
		c.link(name, name, program)
		c.Orders[name] = record.Orders{Write: map[string]string{"output_file.txt": name}}
		return "<application>" + name + "</application>"
	})
	for re, content := range map[*regexp.Regexp]string{
		inputName: "input\n", resolved: "input\n", inputZip: zipOf(map[string]string{"lib/data": "packed\n"}),
	} {
		for _, match := range re.FindAllStringSubmatch(source, -1) {
			c.link(match[1], "physical_"+match[1], content)
		}
	}
	c.GPU, c.Args = 1, []string{"--passthrough_child", "--extra", "1"}
	return c
}

func TestSamples(t *testing.T) {
	needStock(t)
	if *samplesDir == "" {
		t.Skip("give -samples DIR to compare job files from projects")
	}
	paths, err := filepath.Glob(filepath.Join(*samplesDir, "*.xml"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s holds no *.xml (%v)", *samplesDir, err)
	}
	together(t, paths, func(t *testing.T, i int) {
		source, err := os.ReadFile(paths[i])
		testkit.Check(t, err)
		c := sampleCase(string(source))
		logOnFailure(t, c)
		s := c.forAllot(t)
		got := s.run()
		s.expectSame(got, c.forStock(t).run())
		if len(got["arguments"]) == 0 {
			t.Error("no program ran")
		}
		expectConvertedSame(t, c, got)
	})
}
