package limits

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit"
	"allot/internal/testkit/images"
)

// links makes a folder with n links to another. A pattern then matches a million names with only two thousand files.
func (f *folder) links(folder, target string, n int) {
	testkit.Check(f, os.Mkdir(f.path(folder), 0o700))
	for i := range n {
		testkit.Check(f, os.Symlink("../"+target, f.path(fmt.Sprint(folder, "/", i))))
	}
}

func matching(t *testing.T, pattern string) *folder {
	f := newFolder(t)
	f.files("thousand", 1000)
	f.links("million", "thousand", 1000)
	f.links("billion", "million", 1000)
	f.write("job.toml", "[[step]]\n[step.workers]\ncommand = ['false', '${input}']\nretries = 0\nmax = 1\nstdout = 'out/${unit}'\ninputs = '"+pattern+"'")
	return f
}

func TestInputsAtTheLimitAndPastIt(t *testing.T) {
	testkit.Heavy(t, "it lists a million files twice")
	t.Parallel()
	checkStated(t, 1_000_000)
	f := matching(t, "million/*/*")
	f.exits(1, "unit 0", "run")
	f = matching(t, "million/*/*")
	f.files("million/more", 1)
	f.exits(2, "matches 1000001 files, and the limit is 1000000", "run")
}

func TestAPatternThatMatchesABillionNames(t *testing.T) {
	t.Parallel()
	checkStated(t, 2_000_000)
	matching(t, "billion/*/*/*").exits(2, "more than 2,000,000 names", "run")
}

func TestAProgressLogOfAnySizeIsReadFromItsEnd(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.sparse("written")
	f.write("job.toml", strings.Replace(followingLog, "sleep 1", `printf "\nstep 1 of 4\n" >>log; exit 3`, 1))
	f.exits(1, `"fraction_done":0.25`, "run")
}

func TestAWorkersLineMayBeLargerThanTheMemory(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("job.toml", "[[step]]\n[step.workers]\nunits = 1\npersistent = true\nstdout = '/dev/null'\n"+
		`command = ['sh', '-c', 'read unit; head -c 600M /dev/zero; echo allot done']`)
	f.accepts("run")
}

func TestACondaEnvironmentsVariables(t *testing.T) {
	t.Parallel()
	for size, check := range map[int]func(*folder){
		1 << 20:   func(f *folder) { f.accepts("run") },
		1<<20 + 1: func(f *folder) { f.exits(1, "limit of 1 MiB", "run") },
	} {
		f := newFolder(t)
		f.write("env.zip", string(testkit.Zip(t, map[string]string{"conda-meta/state": "{}" + strings.Repeat("\n", size-2)})))
		f.write("job.toml", oneStep+"[[unpack]]\narchive = 'env.zip'\ninto = 'env'\nactivate = 'conda'\n")
		check(f)
	}
}

func TestImages(t *testing.T) {
	// The image is for Windows, so a task that has read the archive's lists then fails for that, on any host.
	const taken = "windows"
	foreign := images.Image{Layers: []images.Entries{{}}, OS: taken}
	for name, c := range map[string]struct {
		limit, far int
		make       func(n int) images.Entries
		refusal    string
	}{
		"layers": {256, 5000, func(n int) images.Entries {
			return images.Image{Layers: make([]images.Entries, n), OS: taken}.Docker()
		}, "at most 256"},
		"images": {256, 5000, func(n int) images.Entries {
			var layout images.Layout
			return layout.Finish(slices.Repeat([]images.Object{layout.AddImage(foreign)}, n)...)
		}, "more than 256 images"},
		"files": {10_000, 100_000, func(n int) images.Entries {
			files := foreign.OCI()
			return append(files, entries("blobs", n-len(files))...)
		}, "more than 10000 files"},
		"MiB of JSON": {2, 50, func(n int) images.Entries {
			files := foreign.Docker()
			manifest := &files[len(files)-1]
			manifest.Body += strings.Repeat(" ", n<<20-len(manifest.Body))
			return files
		}, "at most 2.0 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkStated(t, c.limit)
			for n, want := range map[int]string{c.limit: taken, c.limit + 1: c.refusal, c.far: c.refusal} {
				f := newFolder(t)
				f.write("app.tar", string(c.make(n).Tar()))
				f.write("job.toml", oneStep+"image = 'app.tar'\n")
				f.exits(1, want, "run")
			}
		})
	}
}
