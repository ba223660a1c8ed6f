package boinc

import (
	"bytes"
	"debug/elf"
	"debug/pe"
	"io"
	"os"
	"slices"
)

// cardWords are the tags of init_data.xml that name the task's card, and the calls of BOINC's shared libraries that read them.
var cardWords = []string{"gpu_device_num", "gpu_opencl_dev_index", "boinc_get_init_data", "boinc_get_opencl_ids"}

// MentionsCard reports whether a script or a program's constants name what gives the task's card in init_data.xml.
func MentionsCard(text []byte) bool {
	return slices.ContainsFunc(cardWords, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// ProgramText returns up to limit bytes of the part of a program that holds its constants and the names that it imports.
// Of a script it returns the start. A program's code and GPU kernels, which can be gigabytes, are not read.
func ProgramText(file *os.File, limit int64) []byte {
	var parts []io.Reader
	if program, err := elf.NewFile(file); err == nil {
		for _, name := range []string{".dynstr", ".rodata"} {
			if section := program.Section(name); section != nil {
				parts = append(parts, section.Open())
			}
		}
	} else if program, err := pe.NewFile(file); err == nil {
		for _, name := range []string{".idata", ".rdata"} {
			if section := program.Section(name); section != nil {
				parts = append(parts, section.Open())
			}
		}
	}
	if parts == nil {
		const longestScript = 1 << 20
		parts = append(parts, io.NewSectionReader(file, 0, longestScript))
	}
	text, _ := io.ReadAll(io.LimitReader(io.MultiReader(parts...), limit)) // what was read before an error still counts
	return text
}
