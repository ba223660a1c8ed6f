//go:build linux

package stock

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"allot/internal/testkit"
)

// failure runs a task that must fail, and returns the error that its log gives.
func (s *slot) failure() string {
	s.t.Helper()
	s.expectExit(s.Start(), 195)
	for line := range strings.Lines(s.Stderr()) {
		if _, message, found := strings.Cut(line, "allot: error: "); found {
			return strings.TrimSpace(message)
		}
	}
	s.t.Fatal("the log has no error")
	return ""
}

// elfNeeding returns the headers of a program, which is as far as the kernel reads before it opens the loader.
func elfNeeding(t *testing.T, class elf.Class, machine elf.Machine, loader string) string {
	ident := [16]byte{0x7f, 'E', 'L', 'F', byte(class), byte(elf.ELFDATA2LSB), 1}
	name := []byte(loader + "\x00")
	parts := []any{
		elf.Header64{Ident: ident, Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: 1},
		elf.Prog64{Type: uint32(elf.PT_INTERP), Off: 64 + 56, Filesz: uint64(len(name))},
	}
	if class == elf.ELFCLASS32 {
		parts = []any{
			elf.Header32{Ident: ident, Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Phoff: 52, Ehsize: 52, Phentsize: 32, Phnum: 1},
			elf.Prog32{Type: uint32(elf.PT_INTERP), Off: 52 + 32, Filesz: uint32(len(name))},
		}
	}
	var file bytes.Buffer
	for _, part := range append(parts, name, make([]byte, 256)) {
		testkit.Check(t, binary.Write(&file, binary.LittleEndian, part))
	}
	return file.String()
}

func TestAProgramThatCannotStartHasItsCauseNamed(t *testing.T) {
	t.Parallel()
	needsLoader := elfNeeding(t, elf.ELFCLASS64, elf.EM_X86_64, "/no/such/ld.so")
	const nothing = "run exited with code 127"
	for name, c := range map[string]struct{ program, want string }{
		"missing interpreter":            {"#!/no/such/python -u\n", `has a #! line that names "/no/such/python", which this computer lacks`},
		"missing behind env":             {"#!/usr/bin/env no-such-python\n", `names "no-such-python", which is not in PATH`},
		"missing behind env -S":          {"#!/usr/bin/env -S no-such-python -u\n", `names "no-such-python", which is not in PATH`},
		"arguments behind env":           {"#!/usr/bin/env sh -e\n", `one program named "sh -e"; write env -S`},
		"CRLF":                           {"#!/bin/sh\r\ntrue\r\n", "it has Windows line endings"},
		"CRLF after an option":           {"#!/bin/sh -e\r\ntrue\r\n", "it has Windows line endings"},
		"CRLF behind env":                {"#!/usr/bin/env sh\r\ntrue\r\n", "it has Windows line endings"},
		"byte order mark":                {"\ufeff#!/bin/sh\ntrue\n", "a byte order mark before its #! line"},
		"no #! line":                     {"true\n", "a script needs a #! line"},
		"missing loader":                 {needsLoader, `it is a program that needs the loader "/no/such/ld.so"`},
		"interpreter lacks loader":       {"#!./unloadable\n", `the interpreter "./unloadable" is a program that needs the loader`},
		"interpreter is a link":          {"#!./linked\n", `the interpreter "./linked" is only BOINC's soft link`},
		"32 bits":                        {elfNeeding(t, elf.ELFCLASS32, elf.EM_386, "/no/such/ld.so"), "it is a 32-bit program"},
		"another processor":              {elfNeeding(t, elf.ELFCLASS64, elf.EM_IA_64, "/no/such/ld.so"), "for ia_64, which this computer cannot run"},
		"a program that a script starts": {"#!/bin/sh\n./unloadable\n", `"./unloadable" is a program that needs the loader`},
		"a script that a script starts":  {"#!/bin/sh\n./inner.py\n", `"./inner.py" has a #! line that names "/no/such/python"`},

		// These exit as env does when it finds nothing, but their #! line is sound.
		"a missing command in the script": {"#!/usr/bin/env sh\nno-such-command\n", nothing},
		"the same with env -S":            {"#!/usr/bin/env -S sh -e\nno-such-command\n", nothing},
	} {
		t.Run(name, func(t *testing.T) {
			job := caseOf(task("run", ""), nil)
			job.link("run", "run", c.program)
			job.link("linked", "interpreter", program)
			job.Slot["unloadable"], job.Slot["inner.py"] = needsLoader, "#!/no/such/python\n"
			got := job.forAllot(t).failure()
			if !strings.Contains(got, c.want) || strings.Contains(got, "no such file") || (c.want == nothing && !strings.HasSuffix(got, nothing)) {
				t.Errorf("got %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestASetupCommandThatCannotStartHasItsCauseNamed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ command, program, want string }{
		{"prepare", "#!/no/such/python\n", `names "/no/such/python", which this computer lacks`},
		{"bin/prepare", "#!/bin/sh\r\n", "it has Windows line endings"},
		{"prepare", "#!/usr/bin/env no-such-python\n", `names "no-such-python", which is not in PATH`},
	} {
		job := newCase()
		job.Slot["env.zip"] = zipOf(map[string]string{"bin/prepare": c.program})
		job.Slot["job.toml"] = "step = []\n[[unpack]]\narchive = 'env.zip'\ninto = 'env'\nsetup = ['" + c.command + "']\n"
		s := job.forAllot(t)
		if s.expectExit(s.Start(), 1); !strings.Contains(s.Stderr(), c.want) {
			t.Errorf("the log lacks %s", c.want)
		}
	}
}

func TestAFileThatNeededCopyFileIsNamed(t *testing.T) {
	t.Parallel()
	const python = "/usr/bin/python3"
	_, err := os.Stat(python)
	testkit.Need(t, err == nil, "install python3")
	const follow = `cat "$(cut -d'>' -f2 input | cut -d'<' -f1)"; exit 3`
	line := func(s string) string { return "<command_line>" + s + "</command_line>" }
	for name, c := range map[string]struct {
		task, script string
		want         string // the link that is blamed, if any
		byAccessTime bool
	}{
		"an argument":                 {task: task("/bin/gzip", line("-t data.gz")), want: "data.gz"},
		"a script for Python":         {task: task(python, line("linked.py")), want: "linked.py"},
		"a script for the shell":      {task: task("/bin/sh", line("linked.sh")), want: "linked.sh"},
		"a module":                    {task: task(python, line("-c 'import linked'")), want: "linked.py"},
		"a program that a script has": {script: "./linked.sh", want: "linked.sh"},
		"the link's text is quoted":   {task: task(python, line(`-c 'int(open("input").read())'`)), want: "input"},
		"a name in the message":       {script: "gzip -t data.gz", want: "data.gz"},
		"in a folder":                 {task: task("/bin/gzip", line("-t deep.gz")+"<exec_dir>sub</exec_dir>"), want: "deep.gz"},
		"a silent program":            {script: `[ "$(cat input)" = 42 ]`, want: "input", byAccessTime: true},

		"no link is touched":           {script: "echo 'bad input' >&2; exit 3"},
		"a link is named but not read": {script: "echo 'skipping data.gz' >&2; exit 3", byAccessTime: true},
		"the job resolves it":          {task: task("/bin/gzip", line("-t boinc_resolve(data.gz)"))},
		"it is standard input":         {task: task("run", "<stdin_filename>input</stdin_filename>"), script: "echo 'input: bad' >&2; exit 3"},
		"the script resolves it":       {script: `cat "$(sed 's/<.\?soft_link>//g' input)"; echo 'input: bad' >&2; exit 3`},
		"it reads the real file too":   {script: follow},
		"an earlier task resolved it":  {task: task("/bin/cat", line("boinc_resolve(input)")) + task("/bin/false", "")},
		"a file that was read before":  {task: task("/bin/sh", line(`-c "sleep 0.05; cat $0; sleep 0.05" boinc_resolve(input)`)) + task("run", ""), script: follow},
		"a large program resolves it":  {script: "cat input; echo 'input: bad' >&2; exit 3\n#" + strings.Repeat("x", 1<<20) + "soft_link"},
		"it is an output":              {task: task("/bin/false", line("result"))},
	} {
		t.Run(name, func(t *testing.T) {
			if c.task == "" {
				c.task = task("run", "")
			}
			job := caseOf(c.task, nil)
			job.link("run", "run_1", "#!/bin/sh\n"+c.script+"\n")
			job.link("result", "result_1", "")
			for logical, content := range map[string]string{"input": "42", "data.gz": "x", "linked.py": "pass", "linked.sh": "true", "sub/deep.gz": "x"} {
				job.link(logical, strings.TrimPrefix(logical, "sub/")+"_1", content)
			}
			s := job.forAllot(t)
			testkit.Check(t, os.Chmod(s.Path("linked.sh"), 0o644))
			var disk unix.Statfs_t
			testkit.Check(t, unix.Statfs(s.Dir, &disk))
			if c.byAccessTime && disk.Flags&unix.ST_NOATIME != 0 {
				t.Skip("this file system keeps no access times")
			}
			got := s.failure()
			if blames := strings.Contains(got, "<copy_file/>"); blames != (c.want != "") || (blames && !strings.Contains(got, `"`+c.want+`"`)) {
				t.Errorf("got %s\nwant the blame on %q", got, c.want)
			}
		})
	}
}
