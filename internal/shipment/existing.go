package shipment

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"allot/internal/job"
	"allot/internal/textfile"
)

// listedFile is a <file> of version.xml.
type listedFile struct {
	Physical string  `xml:"physical_name"`
	Logical  string  `xml:"logical_name"`
	Main     *string `xml:"main_program"`
	Copy     *string `xml:"copy_file"`
}

func isSet(flag *string) bool { return flag != nil && strings.TrimSpace(*flag) != "0" }

// addExistingVersion is for a job that lies in an app version's folder. The app's files are then those that
// update_versions would take, but for the main program, which Allot replaces.
func (l *lister) addExistingVersion() error {
	path, self := filepath.Join(l.Folder, "version.xml"), filepath.Base(l.Job.File)
	if _, err := os.Stat(path); err != nil {
		return nil
	}
	text, err := textfile.Read(path, path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil || !strings.Contains(string(text), self) {
		return err
	}
	var version struct {
		Files        []listedFile `xml:"file"`
		Beta         *string      `xml:"beta"`
		DontThrottle *string      `xml:"dont_throttle"`
		NeedsNetwork *string      `xml:"needs_network"`
	}
	decoder := xml.NewDecoder(bytes.NewReader(text))
	// The declared encoding is passed over. A name that is not UTF-8 is then an error.
	decoder.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return in, nil }
	if err := decoder.Decode(&version); err != nil {
		return fmt.Errorf("cannot read %s: %w; correct it, or move the job to a folder of its own", path, err)
	}
	for flag, value := range map[string]*string{"beta": version.Beta, "dont_throttle": version.DontThrottle, "needs_network": version.NeedsNetwork} {
		if isSet(value) {
			l.VersionFlags = append(l.VersionFlags, flag)
		}
	}
	slices.Sort(l.VersionFlags)
	for _, tag := range []string{"file_prefix", "gzip", "url"} {
		if strings.Contains(string(text), "<"+tag) {
			l.warn(0, "<%s> of version.xml is not carried over; add it to the new version by hand if you need it", tag)
		}
	}
	entries, err := os.ReadDir(l.Folder)
	for _, entry := range entries {
		name := entry.Name()
		isListed := slices.ContainsFunc(version.Files, func(f listedFile) bool { return strings.TrimSpace(f.Physical) == name })
		if !isListed && !entry.IsDir() && name != "version.xml" && !strings.HasPrefix(name, ".") && !strings.HasSuffix(name, ".sig") &&
			!l.BelongsToTask(name) && !isLitter(filepath.Join(l.Folder, name)) {
			version.Files = append(version.Files, listedFile{Physical: name})
		}
	}
	for _, listed := range version.Files {
		physical := strings.TrimSpace(listed.Physical)
		file, found := describe(job.CleanName(cmp.Or(strings.TrimSpace(listed.Logical), physical)), filepath.Join(l.Folder, physical))
		switch {
		case physical == self || isSet(listed.Main):
		case !found:
			l.Problems = append(l.Problems, fmt.Errorf("%s lists %.200q, which is not in that folder; put it there", path, physical))
		default:
			file.Physical, file.Copy = physical, isSet(listed.Copy)
			err = cmp.Or(err, l.addFile(file, 0))
		}
	}
	return err
}
