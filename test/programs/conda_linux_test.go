package programs

import (
	"strings"
	"testing"
)

const conda = "[[unpack]]\narchive = 'env.zip'\ninto = 'my env'\nactivate = 'conda'"

func TestActivationSetsWhatTheEnvironmentAsksFor(t *testing.T) {
	for _, cache := range []string{"cache = false", "cache = true"} {
		t.Run(cache, func(t *testing.T) {
			s := newSlot(t)
			s.Env = []string{"DROPPED=host", "PATH=/usr/bin:/bin"}
			s.writeZip("env.zip", map[string]string{
				"etc/conda/env_vars.d/a.json": "\ufeff{\"DECLARED\": \"package\",\r\n\"BOTH\": \"package\"}",
				"conda-meta/state":            `{"env_vars": {"BOTH": "user", "GONE": "***unset***"}}`,
				"etc/conda/activate.d/a.sh":   `function f { export LINES2=$'a\nb=c' OMP_NUM_THREADS=64 ARGS=$#; }; f; export JOBS=script; unset DROPPED; echo chatter; false`,
				"etc/conda/activate.d/b.sh":   `export DATA="$CONDA_PREFIX/share/$DECLARED" PATH="$CONDA_PREFIX/simd:$PATH:/last"; cd /`,
				"etc/conda/activate.d/c.csh":  "exit 1",
				"simd/tool":                   "#!/bin/sh\nexec env",
				"bin/tool":                    "#!/bin/sh\nexit 1",
			})
			s.job("[env]\nJOBS = 'job'", conda, cache, "[[step]]\ncommand = ['tool']\nstdout = 'variables'\nenv.PREFIX = '${dir:my env}'")
			s.finish()
			_, prefix, _ := strings.Cut(s.Read("variables"), "\nPREFIX=")
			prefix, _, _ = strings.Cut(prefix, "\n")
			s.expectIn("variables", "CONDA_PREFIX="+prefix+"\n", "DATA="+prefix+"/share/package\n", "BOTH=user\n", "LINES2=a\nb=c\n", "ARGS=0\n",
				"JOBS=job\n", "OMP_NUM_THREADS=1\n", "PATH="+prefix+"/simd:"+prefix+"/bin:"+prefix+":/usr/bin:/bin:/last\n")
			if got := s.Read("variables"); strings.Contains(got, "DROPPED") || strings.Contains(got, "GONE") || strings.Contains(got, "chatter") {
				t.Errorf("the variables are %s", got)
			}
		})
	}
}

func TestARestartActivatesAgainAndTrueDoesNot(t *testing.T) {
	s := newSlot(t)
	s.writeZip("env.zip", map[string]string{"etc/conda/activate.d/a.sh": "export FIRST=set$HOSTS"})
	s.Env = []string{"FIRST=set_host", "HOSTS=_host"}
	s.writeZip("plain.zip", map[string]string{"etc/conda/activate.d/a.sh": "export SECOND=set"})
	s.job(conda, "remove = true", "[[unpack]]\narchive = 'plain.zip'\ninto = 'plain'\nactivate = true",
		step("echo $FIRST,$SECOND >>seen; "+await("end")), "clear_env = true")
	task := s.Start()
	s.Await("seen")
	s.quit(task)
	s.Write("end", "")
	s.finish()
	s.expectFile("seen", "set,\nset,\n")
}

func TestAnEnvironmentInAFolderThatHasMovedGetsItsNewPrefix(t *testing.T) {
	s := newSlot(t)
	s.writeZip("first/env.zip", map[string]string{"bin/conda-unpack": "#!/bin/sh\nsed -i \"s,PLACEHOLDER,$PWD,\" prefix", "bin/python": "", "prefix": "PLACEHOLDER\n"})
	s.Write("first/job.toml", conda+"\nsetup = ['conda-unpack']\n"+step(`cat "$CONDA_PREFIX/prefix" >>../seen; echo >>saved; sleep 0.2; exit 1`)+"\ncheckpoint_file = 'saved'")
	for _, moved := range []string{"true", "mv first second", "true"} {
		s.atDesk("run")
		s.Args[1] = moved + "; cd first || cd second; " + s.Args[1]
		s.expectExit(s.Start(), 1)
	}
	s.expectFile("seen", s.Path("first/my env\n")+strings.Repeat(s.Path("second/my env\n"), 2))
	if count := strings.Count(s.Stderr(), "unpacking env.zip took"); count != 2 {
		t.Errorf("it was unpacked %d times", count)
	}
}

func TestABrokenActivationNamesItsFile(t *testing.T) {
	for file, text := range map[string]string{"etc/conda/activate.d/b.sh": "exit 0", "etc/conda/env_vars.d/b.json": "{"} {
		t.Run(file, func(t *testing.T) {
			s := newSlot(t)
			s.writeZip("env.zip", map[string]string{"etc/conda/activate.d/a.sh": "true", file: text})
			s.job(conda, step("echo >ran"))
			if s.Start().Wait().Code == 0 || s.Exists("ran") {
				t.Error("the step ran")
			}
			s.expectLog("cannot activate env.zip", file)
		})
	}
}

func TestAnEnvironmentThatWorksOnlyAtTheDeskIsNamedThere(t *testing.T) {
	const unpacker, setup = "#!/bin/sh\n", "setup = ['conda-unpack']"
	for name, c := range map[string]struct {
		files         map[string]string
		keys, warning string
	}{
		"no Python": {map[string]string{"bin/conda-unpack": unpacker}, setup, "add the package python to the environment"},
		"no setup":  {map[string]string{"bin/conda-unpack": unpacker, "bin/python": ""}, "", `add setup = ["conda-unpack"]`},
		"whole":     {map[string]string{"bin/conda-unpack": unpacker, "bin/python": ""}, setup, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSlot(t)
			s.writeZip("env.zip", c.files)
			s.job(conda, "cache = true", c.keys, step("true"))
			for _, command := range []string{"plan", "workunit --app a", "run", "run"} { // the second run finds it in the cache
				s.atDesk(command + " >said 2>&1")
				s.expectExit(s.Start(), 0)
				if s.expectIn("said", c.warning); c.warning == "" && strings.Contains(s.Read("said"), "conda-unpack needs") {
					t.Errorf("%s warns without cause", command)
				}
			}
		})
	}
}
