package limits

import (
	"os"
	"strings"
	"testing"

	"allot/internal/testkit"
)

func TestTheAppsFiles(t *testing.T) {
	t.Parallel()
	checkStated(t, 200)
	f := newFolder(t)
	f.accepts(appFiles(f, 200)...)
	for _, n := range []int{201, 5000} {
		f.refuses("more than 200 files", appFiles(f, n)...)
		f.exits(1, "more than 200 files", "rehearse")
	}
}

func TestTheAppsFolders(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	command := appFiles(f, 2)
	f.write("data/"+strings.Repeat("a/", 16)+"file", "")
	f.accepts(command...)
	f.write("data/"+strings.Repeat("a/", 17)+"file", "")
	f.refuses("more than 16 folders deep", command...)
	testkit.Check(t, os.Symlink(".", f.cleared("data/a")))
	f.refuses("more than 16 folders deep", command...)
}

func TestTheAppsName(t *testing.T) {
	t.Parallel()
	checkStated(t, 48)
	f := newFolder(t)
	f.accepts(releasing("-o", "release", "--app", strings.Repeat("a", 48))...)
	for _, n := range []int{49, 100_000} {
		f.refuses("48", releasing("-o", "release", "--app", strings.Repeat("a", n))...)
	}
}

// Each file is filled with what costs most to read.
func TestTheProjectsFiles(t *testing.T) {
	for name, c := range map[string]struct{ head, piece, tail string }{
		"project/plan_class_spec.xml": {"<plan_classes>", "<plan_class><name>b</name></plan_class><!---->", "</plan_classes>"},
		"project/project.xml":         {"<boinc>", "<app><name>b</name></app>", "</boinc>"},
		"project/templates/a_in":      {"", "\n", ""},
		"version.xml":                 {"<version><!-- job.toml -->", "<a/>", "</version>"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFolder(t)
			command := planClasses(f, 0)
			full := repeated(c.head, c.piece, c.tail)((1<<20 - len(c.head+c.tail)) / len(c.piece))
			full += strings.Repeat("\n", 1<<20-len(full))
			for _, enlarge := range []func(string){func(string) { f.write(name, full+"\n") }, f.sparse, f.zeros} {
				enlarge(name)
				f.refuses("limit of 1 MiB", command...)
			}
			f.cleared(name)
			f.write(name, full)
			f.accepts(command...)
		})
	}
}
