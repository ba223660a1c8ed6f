package shipment

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/textfile"
)

// ScriptHead begins the script that a release prints.
const ScriptHead = "#!/bin/bash\n# What remains to do after 'allot release'.\n"

// isLitter reports whether a file that a pattern or a folder takes in was made by Python, or by a release.
func isLitter(path string) bool {
	name, _, _ := strings.Cut(filepath.Base(path), ".bak")
	isOfRelease := slices.Contains([]string{"apps", "templates", "plan_class_spec.xml", "project_entries.xml"}, name) && holdsRelease(filepath.Dir(path))
	return name == "__pycache__" || isOfRelease || isOwnOutput(path) || textfile.Head(path, int64(len(ScriptHead))) == ScriptHead
}

func holdsRelease(folder string) bool {
	_, noClasses := os.Stat(filepath.Join(folder, "plan_class_spec.xml"))
	_, noApps := os.Stat(filepath.Join(folder, "apps"))
	return noClasses == nil && noApps == nil
}

// isOwnOutput reports whether the shell has made a file for this very command's output, as with ">commands.sh".
func isOwnOutput(path string) bool {
	info, _ := os.Stat(path)
	stdout, _ := os.Stdout.Stat()
	stderr, _ := os.Stderr.Stat()
	return os.SameFile(info, stdout) || os.SameFile(info, stderr)
}

// StaysBehind lists what lies at the top of the job's folder and has no part in a task.
func (s *Shipment) StaysBehind() (names []string) {
	entries, _ := os.ReadDir(s.Folder)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(s.Folder, entry.Name())
		isShipped := slices.ContainsFunc(s.Incoming(), func(file File) bool {
			return strings.HasPrefix(file.Source+string(filepath.Separator), path+string(filepath.Separator))
		})
		if !isShipped && !strings.HasPrefix(name, ".") && !s.BelongsToTask(name) && !isLitter(path) && !holdsRelease(path) {
			names = append(names, name)
		}
	}
	return names
}
