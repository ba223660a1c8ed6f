package job

import (
	"bytes"
	"fmt"
	"slices"

	"allot/internal/lazy"
	"allot/internal/tomlfile"
	"allot/internal/typo"
)

// The keys of the job.toml that BOINC's docker_wrapper reads. An app might well use the common ones too.
var (
	dockerOnlyKeys   = []string{"project_dir_mount", "image_name", "portmap", "build_args", "create_args", "web_graphics_guest_port"}
	dockerCommonKeys = []string{"workdir", "use_gpu", "mount", "verbose"}
)

// stepLine finds the start of a step in text that cannot be parsed.
var stepLine = lazy.Regexp(`(?im)(^|\r)[^\w#]*(\[[\s"']*step\b|step\s*=\s*\[)`)

// Foreign says why a file named job.toml is no job for Allot, or returns "" if it has a step.
// A file with a step may still have mistakes.
func Foreign(data []byte) (why string) {
	_, top, err := tomlfile.Parse("job.toml", data, sections...)
	switch {
	case err != nil && stepLine().Match(bytes.ReplaceAll(data, []byte{0}, nil)): // UTF-16 has a NUL beside each letter
		return ""
	case err != nil:
		return fmt.Sprintf("it has no [[step]], and cannot be read (%v)", err)
	case top.Get("step").Exists():
		return ""
	}
	if key, found := dockerKey(top); found {
		return fmt.Sprintf("it has no [[step]], and %s is a key of BOINC's docker_wrapper", key.Key)
	}
	for _, entry := range top.Entries() {
		if _, near := typo.Nearest(entry.Key, []string{"step"}); near && isTables(entry.Raw()) {
			return fmt.Sprintf("it has no [[step]]; if it is a job for Allot, write \"step\" for %q on line %d", entry.Key, entry.Line)
		}
	}
	return "it has no [[step]]"
}

// isTables reports whether a value was written under a [header] or a [[header]].
func isTables(value any) bool {
	switch value.(type) {
	case map[string]any, []map[string]any:
		return true
	}
	return false
}

// dockerKey returns a key that shows the file to be docker_wrapper's.
func dockerKey(top tomlfile.Table) (key tomlfile.Value, found bool) {
	if top.Get("step").Exists() {
		return key, false
	}
	allCommon := true
	for _, entry := range top.Entries() {
		if slices.Contains(dockerOnlyKeys, entry.Key) {
			return entry, true
		}
		allCommon = allCommon && slices.Contains(dockerCommonKeys, entry.Key)
		if !found && entry.Key != "verbose" { // alone, that could be any program's
			key, found = entry, true
		}
	}
	return key, found && allCommon
}

// refuseDockerJob names docker_wrapper's job.toml as such, since advice on its unknown keys would mislead.
func refuseDockerJob(name string, top tomlfile.Table) error {
	key, found := dockerKey(top)
	if !found {
		return nil
	}
	return fmt.Errorf("%s:%d: %s is a key of BOINC's docker_wrapper, whose jobs Allot cannot run; "+
		`use docker_wrapper, or save the image with "docker save -o app.tar" and write a [[step]] with image = "app.tar"`,
		name, key.Line, key.Key)
}
