package job

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// releasedDigests were computed by the code of commit 399d91f. Running tasks store their digest, so if
// one of these changes, a new release would throw their work away. Add rows, and never edit one.
var releasedDigests = []struct {
	file    string // in testdata/digests
	set     map[string]string
	command []string // in place of a file
	want    string
}{
	{file: "every_key.toml", want: "60f7a34a14c322d8cf653d48520387c9"},
	{file: "every_key.toml", set: map[string]string{"steps": "1e3", "game": "Go"}, want: "dbf9cf0b7b96c65d7643d7ed701c3f54"},
	{file: "systems.toml", want: "d2df1be241d41a971f3e5a6fac83cd7d"},
	{file: "defaults.toml", want: "f3cdbb02f43e4a33db0389ee7c19c305"},
	{file: "odd_values.toml", want: "12b8fa09bca08bb903844d181ca8de37"},
	{file: "no_steps.toml", want: "e3b0c44298fc1c149afbf4c8996fb924"},
	{file: "every_tag.xml", want: "9bc9bed0e8159d6fd77e44ac9870dcfa"},
	{file: "defaults.xml", want: "3b866e9d220c68c2c5877072732b7690"},
	{command: []string{"train"}, want: "9d0c851b48606ed2b76864ec6ab39aa2"},
	{command: []string{"bin/train", "", "${cpus}", "$HOME", "\xff \"é\""}, want: "2c8ad0b879272a6219cd884d6e6742c6"},

	// Keys that came after that commit.
	{file: "thread_variables.toml", want: "8522f59bf980fe0d89b3adfdcd773eaa"},
	{file: "whole_grant.toml", want: "da455a92ab2a3e093e3ac2b5af174193"},
	{file: "programs.toml", want: "eb3b22952f285e78b93cb82f6c52a865"},
	{file: "files.toml", want: "e3b0c44298fc1c149afbf4c8996fb924"},
	{file: "sandbox.toml", want: "e3b0c44298fc1c149afbf4c8996fb924"},
	{file: "images.toml", want: "824636b6dc6ca04570de89ae684e69eb"},
	{file: "gpus.toml", want: "46ecf65d71baa34b1df2abfd48cb59ff"},
}

func TestDigestsAreThoseOfTheRelease(t *testing.T) {
	for _, c := range releasedDigests {
		var j *Job
		var err error
		if c.file == "" {
			j = Command(c.command)
		} else if j, err = Load(filepath.Join("testdata", "digests", c.file), c.file, c.set); err != nil {
			t.Fatal(err)
		}
		if j.Digest != c.want {
			t.Errorf("%s %v %q: got %s, want %s", c.file, c.set, c.command, j.Digest, c.want)
		}
	}
}

// A new key needs a job of its own here, or nothing would notice a later change to how it is hashed.
func TestThePinnedJobsSetEveryKey(t *testing.T) {
	var all strings.Builder
	for _, c := range releasedDigests {
		if c.file != "" {
			text, err := os.ReadFile(filepath.Join("testdata", "digests", c.file))
			if err != nil {
				t.Fatal(err)
			}
			all.Write(text)
		}
	}
	for _, section := range sections {
		for _, key := range section.Keys {
			if !regexp.MustCompile(`\b` + key + `( =|\])`).MatchString(all.String()) {
				t.Errorf("no job in testdata/digests sets %s %s", key, section.Name)
			}
		}
	}
	for tag := range new(xmlTask).fields(nil) {
		if !strings.Contains(all.String(), "<"+tag) {
			t.Errorf("no job in testdata/digests has <%s>", tag)
		}
	}
}
