package unpack

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"allot/internal/job"
	"allot/internal/slotnames"
	"allot/internal/state"
)

type output struct {
	path string
	info fs.FileInfo
}

// outputFinder chooses what goes into the zip, and remarks on all else that a pattern matches.
type outputFinder struct {
	req      ZipRequest // with Skip sorted
	rule     *slotnames.Rule
	reserved []fs.FileInfo // files that are no outputs under any other name either
	outputs  []output
	remarks  remarks
}

func newOutputFinder(req ZipRequest) *outputFinder {
	req.Skip = slices.Sorted(slices.Values(req.Skip))
	f := &outputFinder{req: req, rule: slotnames.New(req.Names)}
	for _, dir := range []string{".", req.Names.Data} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); entry.Type().IsRegular() && (dir != "." || isReserved(f.rule.Owner(path)) && path != state.FailedFile) {
				if info, err := os.Stat(path); err == nil {
					f.reserved = append(f.reserved, info)
				}
			}
		}
	}
	return f
}

func isReserved(owner slotnames.Owner) bool {
	return owner == slotnames.Allot || owner == slotnames.Client
}

func (f *outputFinder) leaveOut(path, reason string) { f.remarks.add("leaves out "+reason, path) }

const reservedReason = "Allot's and BOINC's files, and links to them"

func (f *outputFinder) find() error {
	names, err := slotnames.Present(nil)
	if err == nil {
		names, err = job.MatchingNames(f.req.Patterns, names)
	}
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := f.consider(name); err != nil {
			return err
		}
	}
	return nil
}

// consider takes a name at the top of the slot that a pattern matches.
func (f *outputFinder) consider(name string) error {
	_, isInput := slices.BinarySearch(f.req.Skip, name)
	before, now := f.req.Stamps[name], slotnames.StampOf(name)
	mayHaveChanged := before != "" && now != "" && before != now
	switch {
	case name == state.FailedFile && !isInput: // it is for the project
		return filepath.WalkDir(name, f.visit)
	case isReserved(f.rule.Owner(name)):
		f.leaveOut(name, reservedReason)
	case f.rule.HasPrefix(name):
		f.leaveOut(name, "names that start with "+slotnames.Prefix)
	case isInput && (!mayHaveChanged || f.req.StockRules):
		f.leaveOut(name, "what was there before the first step")
	case before == slotnames.LostStamp:
		return fmt.Errorf("%s was damaged, so it is unknown whether a step has rewritten %.200q; run the task again", slotnames.ListingFile, name)
	default:
		return filepath.WalkDir(name, f.visit)
	}
	return nil
}

// visit follows a link to a file. It leaves out a link to a folder, which may loop or lead to a cached environment.
func (f *outputFinder) visit(path string, entry fs.DirEntry, err error) error {
	if err != nil {
		return err
	}
	if entry.Type()&fs.ModeSymlink != 0 {
		if owner, _ := f.rule.Target(path); isReserved(owner) {
			f.leaveOut(path, reservedReason)
			return nil
		}
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		f.leaveOut(path, "links to nothing")
	case err != nil:
		return err
	case entry.IsDir():
		f.outputs = append(f.outputs, output{path, info})
	case !info.Mode().IsRegular():
		f.leaveOut(path, "links to folders, pipes, sockets and devices")
	case slices.ContainsFunc(f.reserved, func(reserved fs.FileInfo) bool { return os.SameFile(reserved, info) }):
		f.leaveOut(path, reservedReason)
	case isInitData(path):
		f.leaveOut(path, "copies of init_data.xml, which holds the volunteer's account key")
	default:
		f.outputs = append(f.outputs, output{path, info})
	}
	return nil
}

// isInitData recognises init_data.xml by its content. The client replaces that file when preferences change, so even a
// hard link to it may no longer share its inode.
func isInitData(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false // zipping it will say why
	}
	defer file.Close()
	const root = "<app_init_data>"
	head, _ := io.ReadAll(io.LimitReader(file, int64(len(root))))
	return bytes.Equal(head, []byte(root))
}
