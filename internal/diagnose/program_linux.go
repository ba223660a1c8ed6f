package diagnose

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"allot/internal/proc"
	"allot/internal/textfile"
)

const (
	crlfCause = "has Windows line endings (CRLF); save it with LF"
	// mostInterpreters is how far Linux follows an interpreter that is itself a script.
	mostInterpreters = 5
)

// refusalCause looks into a program that the kernel has refused. For a file that is there, "no such file"
// means the interpreter or the loader that it names. subject is what the message calls the program.
func refusalCause(spec proc.Spec, subject string, err error) string {
	if !slices.ContainsFunc([]error{syscall.ENOENT, syscall.ENOEXEC, syscall.EACCES}, func(e error) bool { return errors.Is(err, e) }) {
		return ""
	}
	path := spec.Path
	for range mostInterpreters {
		head := textfile.Head(path, 256) // as much as the kernel reads
		interpreter, _, isScript := shebang(head)
		if !isScript {
			return binaryCause(path, subject, head, err)
		}
		path = inFolder(spec.Dir, interpreter)
		switch _, errStat := os.Stat(path); {
		case errStat == nil:
			subject = fmt.Sprintf("the interpreter %q", interpreter)
		case strings.HasSuffix(interpreter, "\r"):
			return subject + " " + crlfCause
		case interpreter == "":
			return subject + " has a #! line that names no interpreter; add one, as in #!/bin/sh"
		case errors.Is(err, syscall.ENOENT):
			return fmt.Sprintf("%s has a #! line that names %q, which this computer lacks; ship that interpreter with the app, or name another", subject, interpreter)
		default:
			return ""
		}
	}
	return ""
}

// binaryCause is refusalCause for a file with no #! line.
func binaryCause(path, subject, head string, err error) string {
	if _, isLink := readSoftLink(path); isLink {
		return subject + " " + softLinkRemedy
	}
	switch {
	case errors.Is(err, syscall.EACCES) && subject != "it" && !isExecutable(path):
		return subject + " is not executable; make it so (chmod +x, or <executable/> in the app version)"
	case errors.Is(err, syscall.EACCES):
		return ""
	case strings.HasPrefix(head, "\ufeff#!"):
		return subject + " has a byte order mark before its #! line; save it as UTF-8 without one"
	case strings.HasPrefix(head, "MZ"):
		return subject + " is a Windows program; ship one that is built for Linux"
	}
	binary, errELF := elf.Open(path)
	if errELF != nil {
		return ""
	}
	defer binary.Close()
	kind, loader := "a program", loaderOf(binary)
	if binary.Class == elf.ELFCLASS32 {
		kind = "a 32-bit program"
	}
	if _, errStat := os.Stat(loader); loader != "" && errStat != nil && errors.Is(err, syscall.ENOENT) {
		return fmt.Sprintf("%s is %s that needs the loader %q, which this computer lacks; link it statically, or build it for this system", subject, kind, loader)
	}
	if own, known := ownMachine[runtime.GOARCH]; known && binary.Machine != own && errors.Is(err, syscall.ENOEXEC) {
		return fmt.Sprintf("%s is %s for %s, which this computer cannot run; build it for %s", subject, kind, machineName(binary.Machine), machineName(own))
	}
	return ""
}

var ownMachine = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

func machineName(machine elf.Machine) string {
	return strings.ToLower(strings.TrimPrefix(machine.String(), "EM_"))
}

// loaderOf returns "" for a static program.
func loaderOf(binary *elf.File) string {
	for _, segment := range binary.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(io.LimitReader(segment.Open(), 256))
			return strings.TrimRight(string(name), "\x00")
		}
	}
	return ""
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o111 != 0
}

var shells = []string{"sh", "bash", "dash", "ash", "ksh", "zsh"}

// scriptCause looks into a script that the kernel has started, and that has then exited with an error.
func scriptCause(spec proc.Spec, code int) string {
	interpreter, argument, isScript := shebang(textfile.Head(spec.Path, 256))
	switch name := filepath.Base(interpreter); {
	case !isScript:
		if len(spec.Args) < 2 || !slices.Contains(shells, filepath.Base(spec.Path)) {
			return ""
		}
		if line, _, _ := strings.Cut(textfile.Head(inFolder(spec.Dir, spec.Args[1]), 256), "\n"); strings.HasSuffix(line, "\r") {
			return fmt.Sprintf("%q %s", spec.Args[1], crlfCause)
		}
	case name == "env":
		if code == notFound || code == 126 { // env found no such program; with 126, a folder of PATH was closed to it
			return envCause(spec, argument)
		}
	case strings.HasSuffix(argument, "\r") && (slices.Contains(shells, name) || strings.HasPrefix(name, "python")): // Perl and Ruby skip it
		return "it " + crlfCause
	}
	return ""
}

// envCause explains "#!/usr/bin/env NAME" if there is no such program.
func envCause(spec proc.Spec, argument string) string {
	name := argument
	if rest, splits := strings.CutPrefix(argument, "-S"); splits {
		name = append(strings.Fields(rest), "")[0]
	}
	if name == "" || strings.HasPrefix(name, "-") || strings.ContainsAny(name, `=/"'$\`) { // more than a plain search
		return ""
	}
	searchPath := "/bin:/usr/bin" // the C library's default
	for _, entry := range spec.Env {
		if value, found := strings.CutPrefix(entry, "PATH="); found {
			searchPath = value
		}
	}
	for dir := range strings.SplitSeq(searchPath, ":") {
		if _, err := os.Stat(inFolder(spec.Dir, filepath.Join(cmp.Or(dir, "."), name))); err == nil {
			return ""
		}
	}
	switch {
	case strings.HasSuffix(name, "\r"):
		return "it " + crlfCause
	case strings.ContainsAny(name, " \t"):
		return fmt.Sprintf("its #! line makes env look for one program named %q; write env -S, or leave out the arguments", name)
	}
	return fmt.Sprintf("its #! line names %q, which is not in PATH on this computer; ship that interpreter with the app, or name another", name)
}
