package summary

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"allot/internal/lazy"
	"allot/internal/report"
	"allot/internal/textfile"
)

// In 2023 sample_assimilator still wrote each output under its workunit's name alone, into the folder
// sample_results, and a line for each failed workunit into the file errors there.
var oldErrorLine = lazy.Regexp(`(?m)^(\S+): (0x[0-9a-f]{1,8})\r?$`)

const maxOldErrorsBytes = 32 << 20

// readOldAssimilated reports whether a folder is of that kind, and if so returns its workunits.
func (c *collector) readOldAssimilated(dir string, entries []os.DirEntry) (results []Result, isSuch bool) {
	text, _ := textfile.ReadUpTo(filepath.Join(dir, "errors"), maxOldErrorsBytes)
	lines := oldErrorLine().FindAllStringSubmatch(string(text), -1)
	if absolute, _ := filepath.Abs(dir); filepath.Base(absolute) != "sample_results" && (len(lines) == 0 || !strings.HasPrefix(string(text), lines[0][0])) {
		return nil, false
	}
	seen := map[string]bool{}
	add := func(name string, ending assimilated) {
		if !seen[name] {
			seen[name] = true
			results = append(results, Result{Source: filepath.Join(dir, name), Problem: noReport, server: serverRecord{workunit: &ending}})
		}
	}
	for _, line := range lines {
		mask, _ := strconv.ParseUint(line[2], 0, 32)
		add(line[1], assimilated{failed: true, errorMask: mask})
	}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case entry.IsDir() || name == report.File || strings.Contains(name, "__file_"):
			return nil, false
		case name != "errors" && !strings.HasPrefix(name, "."):
			add(strings.TrimSuffix(name, "_no_output_files"), assimilated{})
		}
	}
	c.note("the names in %s do not say which outputs belong together, so a workunit with several counts once for each", dir)
	return results, true
}
