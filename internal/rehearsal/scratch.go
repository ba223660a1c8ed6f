package rehearsal

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"allot/internal/fspath"
	"allot/internal/notice"
	"allot/internal/shipment"
	"allot/internal/slotnames"
)

// scratch is a client's data directory with one project and one slot.
type scratch struct {
	root, project, slot string
	allot               string            // the main program
	links               map[string]string // the path of each link to an incoming file, and that of the file
	user                int               // who runs the task; 0: this process's own user
}

const (
	projectFolder = "projects/rehearsal"
	taskName      = "rehearsal_0"
)

func makeScratch() (*scratch, error) {
	root, err := os.MkdirTemp("", "allot-rehearsal-")
	if err == nil {
		root, err = filepath.Abs(root)
	}
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder with room for the task", err)
	}
	s := &scratch{root: root, project: filepath.Join(root, projectFolder), slot: filepath.Join(root, "slots", "0"), links: map[string]string{}}
	s.allot = filepath.Join(s.project, "allot"+programEnding)
	return s, errors.Join(os.MkdirAll(s.project, 0o755), os.MkdirAll(s.slot, 0o755), os.Mkdir(s.temp(), 0o755), notice.Silence(root))
}

// temp stands in for the volunteer's folder for temporary files, so that they go with the rest.
func (s *scratch) temp() string { return filepath.Join(s.root, "tmp") }

// emptyTemp does what a reboot may do between two starts of a task.
func (s *scratch) emptyTemp() {
	entries, _ := os.ReadDir(s.temp())
	for _, entry := range entries {
		_ = os.RemoveAll(filepath.Join(s.temp(), entry.Name()))
	}
}

// fill copies each file, and never links one, so that no step can change the scientist's own.
func (s *scratch) fill(files *shipment.Shipment) error {
	self, err := os.Executable()
	if err == nil {
		err = copyFile(shipment.File{Source: self, Executable: true}, s.allot)
	}
	for i, file := range files.Incoming() {
		// As in a release, the name in the project's folder is not the logical one, but has its ending.
		physical := cmp.Or(file.Physical, fmt.Sprintf("%d_%s", i, strings.ReplaceAll(path.Base(file.Name), " ", "_")))
		entry, target := filepath.Join(s.slot, file.Name), filepath.Join(s.project, physical)
		if file.Copy {
			err = cmp.Or(err, copyFile(file, entry))
		} else {
			s.links[entry] = target
			err = cmp.Or(err, writeLink(entry, physical))
		}
		if !file.Copy || file.Physical != "" {
			err = cmp.Or(err, copyFile(file, target))
		}
	}
	for i, output := range files.Outputs {
		entry := filepath.Join(s.slot, output.Name)
		if err = cmp.Or(err, os.MkdirAll(filepath.Dir(entry), 0o755)); !output.Copy {
			err = cmp.Or(err, writeLink(entry, outputName(i)))
		}
	}
	return err
}

func outputName(index int) string { return fmt.Sprintf("%s_r1_%d", taskName, index) }

// uploadedFrom returns the file that the client would upload as an output.
func (s *scratch) uploadedFrom(index int, output shipment.Output) string {
	if output.Copy {
		return filepath.Join(s.slot, output.Name)
	}
	return filepath.Join(s.project, outputName(index))
}

// writtenTo is uploadedFrom, except for an output that a sandboxed task still keeps in its slot because it is not done.
func (s *scratch) writtenTo(index int, output shipment.Output) string {
	if kept := filepath.Join(s.slot, slotnames.OutputsDir, outputName(index)); !output.Copy && fspath.Exists(kept) {
		return kept
	}
	return s.uploadedFrom(index, output)
}

func writeLink(entry, physical string) error {
	text := fmt.Sprintf("<soft_link>../../%s/%s</soft_link>\n", projectFolder, physical)
	return cmp.Or(os.MkdirAll(filepath.Dir(entry), 0o755), os.WriteFile(entry, []byte(text), 0o644))
}

func copyFile(file shipment.File, to string) error {
	in, err := os.Open(file.Source)
	if err != nil {
		return err
	}
	defer in.Close()
	mode := fs.FileMode(0o644)
	if file.Executable {
		mode = 0o755
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return cmp.Or(err, out.Close())
}
