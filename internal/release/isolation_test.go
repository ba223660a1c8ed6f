package release

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/job"
	"allot/internal/shipment"
	"allot/internal/testkit"
	"allot/internal/testkit/images"
)

func TestWhichPlatformsTakeAnImageOrASandbox(t *testing.T) {
	folder := t.TempDir()
	for name, arch := range map[string]string{
		"pc.tar": "amd64", "arm.tar": "arm64", "both.tar": "amd64", "aarch64-unknown-linux-gnu/both.tar": "arm64", "bare.tar": "amd64",
	} {
		im := images.Image{Arch: arch, Layers: []images.Entries{{images.File("a", "")}}}
		if name != "bare.tar" {
			im.Config.Cmd = []string{"solve"}
		}
		testkit.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o755))
		testkit.Check(t, os.WriteFile(filepath.Join(folder, name), im.OCI().Tar(), 0o644))
	}
	v3 := images.Image{Arch: "amd64", Variant: "v3", Config: images.Config{Cmd: []string{"solve"}}}
	testkit.Check(t, os.WriteFile(filepath.Join(folder, "v3.tar"), v3.OCI().Tar(), 0o644))
	large := images.Image{Arch: "amd64", Config: v3.Config}
	for i := range 6 {
		large.Layers = append(large.Layers, images.Entries{images.File(fmt.Sprint(i), strings.Repeat("x", 2<<20))})
	}
	files := large.OCI()
	testkit.Check(t, os.WriteFile(filepath.Join(folder, "ordered.tar"), images.Compress("zstd", files.Tar()), 0o644))
	slices.Reverse(files)
	testkit.Check(t, os.WriteFile(filepath.Join(folder, "reversed.tar"), images.Compress("zstd", files.Tar()), 0o644))
	const (
		noImages = "refused: job.toml:2: Windows cannot run the image "
		shells   = "[[step]]\ncommand = ['sh']\nwindows.command = ['cmd']\n"
	)
	// Each job has what its answer must begin with, for x86-64, ARM64 and Windows.
	for text, want := range map[string][3]string{
		"[[step]]\nimage = 'pc.tar'": {
			"", "refused: cannot use the image pc.tar on aarch64-unknown-linux-gnu: the image is for linux/amd64, not for linux/arm64",
			noImages + "pc.tar; move image to [step.linux] and give [step.windows] a command",
		},
		"[[step]]\nimage = 'both.tar'\ncommand = ['solve']":        {"", "", noImages},
		"[[step]]\nimage = 'bare.tar'":                             {"refused: job.toml:1: the image bare.tar has no entry point", "refused", noImages},
		"[[step]]\nimage = 'arm.tar'\n[[input]]\nname = 'arm.tar'": {"refused: cannot use the image arm.tar on x86_64", "", noImages},
		"[[step]]\nimage = 'any.tar'\n[[input]]\nname = 'any.tar'": {"there is no sample of the image", "there is no sample of the image", noImages},

		"[[step]]\nimage = 'v3.tar'":       {`the image v3.tar is only for "amd64/v3"`, "refused", noImages},
		"[[step]]\nimage = 'ordered.tar'":  {"", "refused", noImages},
		"[[step]]\nimage = 'reversed.tar'": {"the image reversed.tar is compressed as a whole", "refused", noImages},

		"[[step]]\nlinux.amd64.image = 'pc.tar'\nlinux.arm64.image = 'arm.tar'\nwindows.command = ['cmd']": {},
		// An image brings no program for a step that does not run in it.
		"[[step]]\nimage = 'both.tar'\n[[step]]\ncommand = ['solve']": {"on x86_64-pc-linux-gnu, the program solve is not shipped", "on aarch64", noImages},

		shells + "[sandbox]":                  {"", "", "Windows has no sandbox, so on windows_x86_64 the steps run without one"},
		shells + "[sandbox]\nrequired = true": {"", "", "refused: job.toml:4: Windows has no sandbox, so every task there would fail on required = true; remove that"},
	} {
		file := filepath.Join(folder, "job.toml")
		testkit.Check(t, os.WriteFile(file, []byte(text), 0o644))
		for i, p := range shipment.Platforms {
			got := strings.ReplaceAll(answerFor(p, file), folder+string(filepath.Separator), "")
			if !strings.HasPrefix(got, want[i]) || want[i] == "" && got != "" {
				t.Errorf("%s\non %s: got %q, want %q", text, p.Name, got, want[i])
			}
		}
	}
}

// answerFor returns why a platform is refused, or else the warnings for it.
func answerFor(p shipment.Platform, file string) string {
	s, err := shipFor(p, Request{Ship: func(p shipment.Platform) (*shipment.Shipment, error) {
		j, err := job.LoadFor(p.System, p.Processor, file, file, nil)
		if err != nil {
			return nil, err
		}
		return shipment.List(j, p)
	}})
	if err != nil {
		return fmt.Sprint("refused: ", err)
	}
	return strings.Join(append(doubtsFor(p, s), isolationNotes(p, s)...), "\n")
}
