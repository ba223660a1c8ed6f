package wine

import (
	"testing"

	"allot/internal/testkit"
)

func TestInputsOfACachedCondaEnvironment(t *testing.T) {
	s := newSlot(t)
	s.write("env.zip", testkit.Zip(t, map[string]string{
		"etc/conda/activate.d/a.bat": "@echo off\r\nset \"DATA=%CONDA_PREFIX%\\in\"\r\nset JOBS=script\r\n",
		"in/a b.txt":                 "first",
		"in/bad.txt":                 "second",
	}))
	s.write("unit.cmd", "@echo off\r\nif \"%ALLOT_INPUT_NAME%\"==\"bad\" exit 3\r\nif not exist \"%DATA%\\bad.txt\" exit 4\r\necho %JOBS%\r\ntype \"%ALLOT_INPUT%\"\r\n")
	s.write("job.toml", `env.JOBS = "job"
[[unpack]]
archive = "env.zip"
into = "env"
cache = true
activate = "conda"
[[step]]
[step.workers]
inputs = 'env\in\*.txt'
command = ["unit.cmd"]
stdout = "out/${input_name}.txt"
retries = 0
max_failed = 1`)
	s.expectExit(s.startTask(""), "0")
	s.expectIn(s.read("out/a b.txt"), "job\r\nfirst")
	s.expectIn(s.read("allot_failed.txt"), "bad.txt\tunit.cmd exited with code 3")
}
