package limits

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/binary"
	"os"
	"strings"
	"syscall"
	"testing"

	"allot/internal/testkit"
)

const terabyte = 1 << 40

// The kinds of file that have no end, or as good as none.
func (f *folder) sparse(name string) {
	f.write(name, "")
	testkit.Check(f, os.Truncate(f.path(name), terabyte))
}

func (f *folder) zeros(name string) { testkit.Check(f, os.Symlink("/dev/zero", f.cleared(name))) }
func (f *folder) pipe(name string)  { testkit.Check(f, syscall.Mkfifo(f.cleared(name), 0o600)) }

func (f *folder) cleared(name string) string {
	testkit.Check(f, os.RemoveAll(f.path(name)))
	return f.path(name)
}

func TestFileSize(t *testing.T) {
	for name, text := range map[string]string{
		"job.toml":       oneStep,
		"job.xml":        xmlHead + "</task></job_desc>",
		"host.toml":      "cpus = 1\nmemory = '1GB'\n",
		"app_config.xml": "<app_config></app_config>",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, full := newFolder(t), text+strings.Repeat("\n", 1<<20-len(text))
			f.write(name, full)
			f.accepts(planning(name)...)
			for _, enlarge := range []func(string){func(string) { f.write(name, full+"\n") }, f.sparse, f.zeros} {
				enlarge(name)
				f.refuses("limit of 1 MiB", planning(name)...)
			}
			f.pipe(name)
			f.refuses("a pipe that nothing writes to", planning(name)...)
		})
	}
}

func TestResultsAndTimelines(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.sparse("huge")
	f.refuses("limit of 256 MB", "summary", "huge")
	f.refuses("limit of 256 MB", "summary", "/dev/zero")
	for _, endless := range []func(string){f.sparse, f.zeros, f.pipe} {
		endless("allot_timeline.json")
		if status, output := f.allot("report"); status != 2 || !strings.Contains(output, "at most 4 MB") {
			t.Errorf("exit %d: %.500s", status, output)
		}
	}
}

func TestEndlessFilesOfOtherProgramsArePassedOver(t *testing.T) {
	for name, env := range map[string][]string{"nodes": {"PBS_JOBID=1", "PBS_NODEFILE=nodes"}, "init_data.xml": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFolder(t)
			f.env = env
			for want, endless := range map[string]func(string){"above the limit": f.zeros, "a pipe": f.pipe} {
				endless(name)
				if output := f.accepts("plan"); !strings.Contains(output, want) {
					t.Errorf("no warning says %q: %.1000s", want, output)
				}
			}
		})
	}
}

func tarOf(t *testing.T, header tar.Header) string {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	testkit.Check(t, archive.WriteHeader(&header))
	_ = archive.Close() // which finds that a file lacks its content
	return out.String()
}

// zipIndexOf repeats the one record of a small zip's index.
func zipIndexOf(t *testing.T, entries int) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	_, err := archive.Create("a")
	testkit.Check(t, err)
	testkit.Check(t, archive.Close())
	text := out.String()
	start, end := strings.Index(text, "PK\x01\x02"), strings.Index(text, "PK\x05\x06")
	index := strings.Repeat(text[start:end], entries)
	tail := []byte(text[end:])
	binary.LittleEndian.PutUint32(tail[12:], uint32(len(index)))
	return text[:start] + index + string(tail)
}

func TestArchives(t *testing.T) {
	text := func(content func(*testing.T) string) func(*folder, string) {
		return func(f *folder, name string) { f.write(name, content(f.T)) }
	}
	for name, c := range map[string]struct {
		make    func(*folder, string)
		refusal string
	}{
		"pipe":      {(*folder).pipe, "a pipe or a device"},
		"zeros":     {(*folder).zeros, "a pipe or a device"},
		"sparse":    {(*folder).sparse, "only zeros"},
		"entries":   {text(func(t *testing.T) string { return zipIndexOf(t, 1_100_000) }), "more than 1,000,000 entries"},
		"long name": {text(func(t *testing.T) string { return tarOf(t, tar.Header{Name: strings.Repeat("a/", 2048) + "a"}) }), "longer than 4096 bytes"},
		"size":      {text(func(t *testing.T) string { return tarOf(t, tar.Header{Name: "a", Size: 1 << 60}) }), "more than 1 PB"},
		"window":    {text(func(*testing.T) string { return "\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00" }), "more than 128 MiB"}, // a zstd frame that asks for 2 GiB
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFolder(t)
			f.write("job.toml", oneStep+"[[unpack]]\narchive = 'archive'\n")
			c.make(f, "archive")
			f.exits(1, c.refusal, "run")
		})
	}
}

func TestAJobMayComeFromAPipe(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.stdin = strings.NewReader(oneStep + strings.Repeat("\n", 500_000) + "name = 'piped'") // more than a pipe holds at once
	if output := f.accepts(planning("/dev/stdin")...); !strings.Contains(output, "piped") {
		t.Errorf("got %.500s", output)
	}
}

func TestTheClientsState(t *testing.T) {
	t.Parallel()
	const name, tooLarge = "client_state.xml", "above the limit of 128 MiB"
	f := newFolder(t)
	command := queuedTasks(f, 1)
	for size, isRefused := range map[int64]bool{128 << 20: false, 128<<20 + 1: true, terabyte: true} {
		testkit.Check(t, os.Truncate(f.path(name), size))
		if output := f.accepts(command...); strings.Contains(output, tooLarge) != isRefused {
			t.Errorf("with %d bytes: %.1000s", size, output)
		}
	}
}

func TestTheVolunteersSettings(t *testing.T) {
	testkit.Heavy(t, "each run of doctor keeps a CPU busy for three seconds")
	t.Parallel()
	const name = "allot.toml"
	f := newFolder(t)
	f.write("client_state.xml", "<client_state/>")
	for want, write := range map[string]func(string){
		"limit of 80 C":  func(string) { f.write(name, "max_temperature = 80"+strings.Repeat("\n", 1<<20-20)) },
		"limit of 1 MiB": f.zeros,
	} {
		f.cleared(name)
		write(name)
		if _, output := f.allot("doctor", "--boinc-dir", ".", "--confine", "signals"); !strings.Contains(output, want) {
			t.Errorf("doctor does not say %q: %.2000s", want, output)
		}
	}
}

// A million results do not fit under the cap, so only the refusal is tried.
func TestTooManyResultsInOneFile(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	for _, n := range []int{1_000_001, 3_000_000} {
		f.write("results.xml", repeated("<archive>", "<result_archive></result_archive>", "</archive>")(n))
		f.refuses("limit of 1000000 results", "summary", "results.xml")
	}
}
