package science

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"allot/internal/testkit/realclient"
)

func variables(text string) map[string]string {
	all := map[string]string{}
	for entry := range strings.SplitSeq(strings.TrimSuffix(text, "\x00"), "\x00") {
		name, value, _ := strings.Cut(entry, "=")
		all[name] = value
	}
	return all
}

// GROMACS's gmx is a script with the environment's path in it, so it runs only if conda-unpack has had the right one.
const activated = `
[[unpack]]
archive = "env.tar.gz"
into = "env"
setup = ["conda-unpack"]
activate = "conda"
CACHE

[[step]]
command = ["env", "-0"]
clear_env = true
stdout = "variables"

[[step]]
command = ["${dir:env}/bin/gmx", "--version"]
stdout = "version"
`

func TestActivationGivesWhatCondaGives(t *testing.T) {
	for _, cache := range []string{"cache = true", "cache = false"} {
		t.Run(cache, func(t *testing.T) {
			s := newSlot(t)
			t.Parallel()
			conda := filepath.Join(realclient.Installed(t, "packer"), "bin", "conda")
			s.Env = []string{"PATH=/usr/bin:/bin", "LD_LIBRARY_PATH=", "PKG_CONFIG_PATH=", "MANPATH=", "XML_CATALOG_FILES="}
			run(t, "install", "-m", "644", packed(t, "gromacs"), s.Link("env.tar.gz", "env.tar.gz"))
			s.Write("job.toml", strings.Replace(activated, "CACHE", cache, 1))
			if exit := s.Start().Wait(); exit.Code != 0 {
				t.Fatalf("the exit is %+v", exit)
			}
			got := variables(s.Read("variables"))
			prefix := got["CONDA_PREFIX"]
			if isInSlot := prefix == s.Path("env"); isInSlot != (cache == "cache = false") {
				t.Errorf("the environment is in %s", prefix)
			}
			expectMention(t, s.Read("version"), "Data prefix:  "+prefix+"\n")

			want := variables(run(t, "env", "-i", "PATH=/usr/bin:/bin", "HOME="+t.TempDir(),
				"bash", "-c", `eval "$("$0" shell.posix activate "$1")"; exec env -0`, conda, prefix))
			// Allot also puts the folder itself on PATH. Conda also adds itself, and the shell has its own variables.
			got["PATH"] = strings.Replace(got["PATH"], ":"+prefix+":", ":", 1)
			want["PATH"] = strings.Replace(want["PATH"], filepath.Dir(filepath.Dir(conda))+"/condabin:", "", 1)
			others := []string{"CONDA_EXE", "_CONDA_EXE", "_CONDA_ROOT", "CONDA_PYTHON_EXE", "_CE_M", "_CE_CONDA", "HOME", "PWD", "SHLVL", "PS1", "_"}
			maps.DeleteFunc(want, func(name, _ string) bool { return slices.Contains(others, name) })
			if want["GMXDATA"] == "" {
				t.Fatalf("conda has run no script: %q", want)
			}
			for name, value := range want {
				if got[name] != value {
					t.Errorf("%s is %q, and conda makes it %q", name, got[name], value)
				}
			}
		})
	}
}
