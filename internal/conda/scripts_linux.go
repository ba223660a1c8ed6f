package conda

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"allot/internal/proc"
)

const scriptEnding = ".sh"

// sourceAll gets the name of a file, and then the scripts. Each script sees no arguments, as under conda.
// The file gets the name of each script as it starts, and in the end all the variables.
const sourceAll = `
readonly allot_result=$1 allot_scripts=("${@:2}")
for allot_script in "${allot_scripts[@]}"; do
	set --
	printf %s "$allot_script" >|"$allot_result"
	. "$allot_script"
done
exec /usr/bin/env -0 >|"$allot_result"`

// runScripts returns the variables that a shell has after it has read the scripts. It may overwrite scratchFile.
func runScripts(scripts []string, variables map[string]string, scratchFile string) (map[string]string, error) {
	// Many packages' scripts work in no other shell.
	bash, found := proc.Search("bash", variables["PATH"]+":/bin")
	if !found {
		return nil, errors.New("its scripts need bash, which this computer lacks; add the package bash to the environment")
	}
	shell := exec.Command(bash, append([]string{"--norc", "-c", sourceAll, "bash", scratchFile}, scripts...)...)
	shell.Env, shell.Stdout, shell.Stderr = listVariables(variables), os.Stderr, os.Stderr
	_ = os.Remove(scratchFile)
	runErr := shell.Run()
	data, err := os.ReadFile(scratchFile)
	_ = os.Remove(scratchFile)
	switch text := string(data); {
	case runErr == nil && strings.HasSuffix(text, "\x00"):
		return parseVariables(strings.Split(text, "\x00")), nil
	case err != nil || text == "" || strings.Contains(text, "\x00"):
		return nil, fmt.Errorf("bash did not list its variables: %w", cmp.Or(runErr, err, io.ErrUnexpectedEOF))
	default:
		return nil, fmt.Errorf("its script %s has ended the shell (%v); correct the script, or use activate = true and set the variables in [env]",
			text, shell.ProcessState)
	}
}
