package diagnose

import (
	"strings"
	"syscall"
	"testing"

	"allot/internal/proc"
	"allot/internal/testkit/fuzzing"
)

// Whatever a program's file holds, a cause is one safe line with a remedy, and CRLF is blamed only where there is a CR.
func FuzzProgramFile(f *testing.F) {
	for _, text := range []string{
		"#!/bin/sh\r\n", "#! /usr/bin/env -S none -u\n", "#!/usr/bin/env a b\n", "#!program\n", "\ufeff#!/bin/sh\n", "MZ",
		"<soft_link>../a</soft_link>\n", fuzzing.ELF("/none/ld.so\x00"),
	} {
		f.Add(text)
	}
	dir := f.TempDir()
	spec := proc.Spec{Path: dir + "/program", Dir: dir}
	f.Fuzz(func(t *testing.T, text string) {
		fuzzing.Write(t, spec.Path, text)
		for _, cause := range []string{Refusal(spec, syscall.ENOENT), Refusal(spec, syscall.ENOEXEC), Refusal(spec, syscall.EACCES), Script(spec, notFound)} {
			if cause == "" {
				continue
			}
			fuzzing.Readable(t, cause, text)
			if !strings.Contains(cause, "; ") || strings.Contains(cause, crlfCause) && !strings.Contains(text, "\r") {
				t.Fatalf("the cause is %q", cause)
			}
		}
	})
}
