package seal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"allot/internal/atomicfile"
	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/slotnames"
)

// An output is moved in three steps: the file gets its new name as a second name, the client's link is changed, and
// the old name is removed. So whenever Allot is killed, the link leads to a whole file.

func (o output) staged() string       { return filepath.Join(slotnames.OutputsDir, o.File) }
func (s *Seal) final(o output) string { return filepath.Join(s.folders.Project, o.File) }

// Divert points the link of each output into the slot, and moves there what an earlier run has written. uploaded lists
// the outputs that have already been handed to the client.
func (s *Seal) Divert(uploaded []string) error {
	return s.eachOutput("keep %s in the slot", func(slot *os.Root, o output) error {
		if err := slot.MkdirAll(slotnames.OutputsDir, 0o777); err != nil || !leadsTo(o.Name, s.final(o)) {
			return err
		}
		if slices.ContainsFunc(uploaded, o.hasName) {
			return s.relink(slot, o.Name, o.staged())
		}
		if err := takeIn(slot, s.final(o), o.staged()); err != nil {
			return err
		}
		if err := s.relink(slot, o.Name, o.staged()); err != nil {
			return err
		}
		_ = os.Remove(s.final(o))
		return nil
	})
}

// Deliver moves the outputs to where the client looks for them. No program may be running.
// uploaded lists those for which an early upload was tried.
func (s *Seal) Deliver(uploaded []string) error {
	return s.eachOutput("hand %s to the client", func(slot *os.Root, o output) error {
		if _, err := os.Lstat(s.final(o)); slices.ContainsFunc(uploaded, o.hasName) && (err == nil || boinc.UploadHasEnded(o.Name)) {
			return nil // the client has it
		}
		if _, err := slot.Stat(slotnames.OutputsDir); err != nil && leadsTo(o.Name, o.staged()) {
			return fmt.Errorf("a step has removed %s, which holds it in the sandbox; have the step leave that folder alone", slotnames.OutputsDir)
		}
		if err := s.handOut(slot, o); err != nil || !leadsTo(o.Name, o.staged()) {
			return err
		}
		fromSlot, err := filepath.Rel(s.folders.Slot, s.final(o))
		if err == nil {
			err = s.relink(slot, o.Name, fromSlot)
		}
		if err == nil {
			_ = slot.Remove(o.staged())
		}
		return err
	})
}

// DeliverEarly gives the client one output to upload. The slot keeps it, since a later step may read it while the
// upload lasts. Those whose uploads have ended leave the slot now, to spare its disk bound. A nil seal has nothing to do.
func (s *Seal) DeliverEarly(name string) error {
	if s == nil {
		return nil
	}
	return s.eachOutput("hand %s to the client", func(slot *os.Root, o output) error {
		if o.hasName(name) {
			return s.handOut(slot, o)
		} else if boinc.UploadHasEnded(o.Name) {
			_ = slot.Remove(o.staged())
		}
		return nil
	})
}

func (o output) hasName(name string) bool { return o.Name == job.CleanName(name) }

func (s *Seal) eachOutput(action string, work func(slot *os.Root, o output) error) error {
	slot, err := os.OpenRoot(".")
	if err != nil {
		return err
	}
	defer slot.Close()
	for _, o := range s.Outputs {
		if err := work(slot, o); err != nil {
			return fmt.Errorf("cannot "+action+": %w", fmt.Sprintf("the output %.200q", o.Name), err)
		}
	}
	return nil
}

// leadsTo is false for a link that a step has written over.
func leadsTo(link, target string) bool { return followed(boinc.Resolve(link)) == followed(target) }

// relink keeps the kind of the client's link. target is relative to the slot.
func (s *Seal) relink(slot *os.Root, link, target string) error {
	if _, notSymlink := slot.Readlink(link); notSymlink != nil {
		return overwrite(slot, link, boinc.SoftLink(target))
	}
	draft := atomicfile.Draft(link)
	_ = slot.Remove(draft)
	if err := slot.Symlink(s.folders.Absolute(target), draft); err != nil {
		return err
	}
	return slot.Rename(draft, link)
}

// overwrite changes a soft link in place. A kill cannot split one short write, and readers ignore what follows
// the first line. Renaming a draft over the link would make ext4 write it to the disk before the first step.
func overwrite(slot *os.Root, link, text string) error {
	file, err := slot.OpenFile(link, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	if _, err = file.WriteString(text); err == nil {
		err = file.Truncate(int64(len(text)))
	}
	return errors.Join(err, file.Close())
}

// handOut takes only a plain file of the slot. The client would follow a link, and upload whatever that leads to.
func (s *Seal) handOut(slot *os.Root, o output) error {
	file, err := slot.OpenFile(o.staged(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%w; have the step write a plain file, and no link", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return errors.New("it is no plain file, and BOINC uploads only those")
	}
	_ = os.Remove(s.final(o))
	return linkOrCopy(file, s.final(o), os.Create)
}

func takeIn(slot *os.Root, from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return nil // no step has written it yet
	}
	defer file.Close()
	_ = slot.Remove(to)
	return linkOrCopy(file, to, slot.Create)
}

// linkOrCopy gives a file a second name. It copies if the slot is on another disk than the project's folder.
func linkOrCopy(from *os.File, name string, create func(name string) (*os.File, error)) error {
	if hardLink(from, name) == nil {
		return nil
	}
	to, err := create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err = errors.Join(err, to.Sync(), to.Close()); err != nil {
		_ = os.Remove(to.Name()) // or the client would upload a part
	}
	return err
}
