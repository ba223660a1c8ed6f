package conda

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
	"golang.org/x/text/encoding/unicode"
)

const scriptEnding = ".bat"

// pathVariable carries a path to cmd.exe, which then takes none of its characters for an operator.
const pathVariable = "ALLOT_ACTIVATE_"

// runScripts returns the variables that cmd.exe has after it has called the scripts. It may overwrite scratchFile.
func runScripts(scripts []string, variables map[string]string, scratchFile string) (map[string]string, error) {
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return nil, err
	}
	shell := exec.Command(filepath.Join(system, "cmd.exe"))
	shell.Env, shell.Stderr = append(listVariables(variables), pathVariable+"RESULT="+scratchFile), os.Stderr
	line := ""
	for i, script := range scripts {
		shell.Env = append(shell.Env, fmt.Sprintf("%s%d=%s", pathVariable, i, script))
		line += fmt.Sprintf(`call "%%%s%d%%" & `, pathVariable, i)
	}
	// With /u, "set" writes UTF-16, and so keeps every character.
	shell.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /v:off /u /s /c "` + line + `set >"%` + pathVariable + `RESULT%""`}
	_ = os.Remove(scratchFile)
	runErr := shell.Run()
	data, err := os.ReadFile(scratchFile)
	if _ = os.Remove(scratchFile); err != nil {
		return nil, fmt.Errorf("one of its scripts has ended cmd.exe (%w); correct the script, or use activate = true and set the variables in [env]",
			cmp.Or(runErr, err))
	}
	text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(data) // it replaces what it cannot read
	after := parseVariables(strings.Split(string(text), "\r\n"))
	for name := range after {
		if strings.HasPrefix(name, pathVariable) {
			delete(after, name)
		}
	}
	return after, nil
}
