package proc

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/windows"

	"allot/internal/lazy"
)

var (
	scriptExtensions  = []string{".bat", ".cmd"}
	programExtensions = append([]string{".exe", ".com"}, scriptExtensions...)

	plainToCmd        = lazy.Regexp(`^[\pL\pN_.:/\\+@#$-]+$`)
	backslashesAtEdge = lazy.Regexp(`(\\+)("|$)`)
)

// cmd.exe has no escape for "%" on its command line, but it does not expand a variable's value again.
const percentVariable = "ALLOT_PERCENT"

func hasExtension(path string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// Quote writes an argument so that it reaches this program as one word, and as text.
func Quote(program, arg string) string {
	switch {
	case !hasExtension(program, scriptExtensions):
		return windows.EscapeArg(arg)
	case plainToCmd().MatchString(arg):
		return arg
	}
	// A doubled quote leaves cmd.exe inside quotes. The backslashes are for a program that the script calls.
	arg = backslashesAtEdge().ReplaceAllString(arg, "$1$1$2")
	return `"` + strings.NewReplacer(`"`, `""`, "%", "%"+percentVariable+"%").Replace(arg) + `"`
}

// CommandFor returns what CreateProcess takes. A script runs through the system's own cmd.exe, and spec
// gets a variable for it.
func CommandFor(spec *Spec) (path, line string, err error) {
	path, line = filepath.FromSlash(spec.Path), spec.CommandLine
	if line == "" {
		var words []string
		for _, arg := range spec.Args[1:] {
			words = append(words, Quote(path, arg))
		}
		line = strings.Join(words, " ")
	}
	if line != "" {
		line = " " + line
	}
	if !hasExtension(path, scriptExtensions) {
		return path, `"` + filepath.FromSlash(spec.Args[0]) + `"` + line, nil
	}
	if strings.ContainsAny(line, "\r\n") {
		return "", "", errors.New("cmd.exe would cut its arguments at a line break; pass that text in a file")
	}
	system, err := windows.GetSystemDirectory()
	spec.Env = append(slices.Clip(spec.Env), percentVariable+"=%")
	// No AutoRun commands, no expansion of "!", and only the outer quotes are taken off.
	return filepath.Join(system, "cmd.exe"), `cmd.exe /d /v:off /s /c "` + Quote(path, path) + line + `"`, err
}

// Program returns the file that a program's path stands for, with or without its extension.
func Program(path string) (file string, ok bool) {
	if hasExtension(path, programExtensions) && isFile(path) {
		return path, true
	}
	for _, extension := range programExtensions {
		if isFile(path + extension) {
			return path + extension, true
		}
	}
	return "", false
}

// Search finds a program in the folders of a PATH, which need not be our own.
func Search(name, searchPath string) (path string, ok bool) {
	for _, dir := range filepath.SplitList(searchPath) {
		if path, ok = Program(filepath.Join(dir, name)); ok {
			break
		}
	}
	return path, ok
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// Writable reports whether this user can make files in a folder. It makes one to find out.
func Writable(dir string) bool {
	if dir == "" {
		return false
	}
	file, err := os.CreateTemp(dir, "allot_")
	if err == nil {
		file.Close()
		_ = os.Remove(file.Name())
	}
	return err == nil
}
