package slotnames

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strconv"
	"strings"

	"allot/internal/atomicfile"
	"allot/internal/boinc"
)

// ListingFile holds a Listing. The stock wrapper's initial_file_list is a second copy of its inputs,
// but has no checksum and cannot hold every name.
const ListingFile = "allot_inputs"

const listingHeader = "allot inputs 1"

// Listing tells a task's inputs from what its programs wrote, among the names at the top of the slot.
type Listing struct {
	Inputs []string // they were there before the first step
	// Stamps tells whether a step has rewritten an input. Only files have one, and none in a list that another wrapper made.
	Stamps map[string]Stamp
	// Ended says that no program has run since Outputs was listed. Any other name is then the user's.
	Ended   bool
	Outputs []string
}

// ErrNoListing means that neither copy of the list can be trusted.
var ErrNoListing = fmt.Errorf("cannot tell the task's outputs from its inputs: %s and %s are damaged or missing", ListingFile, boinc.InitialFilesFile)

// HasListing reports whether a task in this folder has ever listed its inputs.
func HasListing() bool {
	_, ownErr := os.Lstat(ListingFile)
	_, stockErr := os.Lstat(boinc.InitialFilesFile)
	return ownErr == nil || stockErr == nil
}

// ReadListing falls back on the stock wrapper's file, which is all that a task begun by that wrapper or by an older Allot has.
func ReadListing() (Listing, error) {
	data, _ := os.ReadFile(ListingFile)
	if listing, whole := parseListing(data); whole {
		return listing, nil
	}
	inputs := boinc.InitialFiles()
	if !looksWhole(inputs) {
		return Listing{}, ErrNoListing
	}
	listing := Listing{Inputs: inputs, Stamps: map[string]Stamp{}}
	if slices.Contains(inputs, ListingFile) { // so there were stamps
		for _, name := range inputs {
			listing.Stamps[name] = LostStamp
		}
	}
	return listing, nil
}

// looksWhole asks for a file that is made before the folder is listed. The stock checkpoint is the better
// sign, since its name comes late in the list. Only "allot run" writes none.
func looksWhole(inputs []string) bool {
	if _, err := os.Lstat(boinc.WrapperCheckpointFile); err != nil && slices.Contains(inputs, "boinc_lockfile") {
		return true
	}
	return slices.Contains(inputs, boinc.WrapperCheckpointFile)
}

// ListInputs lists everything in the slot as an input of the task, except the given names.
func ListInputs(except []string) (Listing, error) {
	inputs, err := Present(except)
	if err != nil {
		return Listing{}, fmt.Errorf("cannot list the task's inputs: %w", err)
	}
	listing := Listing{Inputs: inputs, Stamps: map[string]Stamp{}}
	for _, name := range inputs {
		if stamp := StampOf(name); stamp != "" {
			listing.Stamps[name] = stamp
		}
	}
	if !slices.Contains(inputs, ListingFile) {
		listing.Inputs = append(inputs, ListingFile)
	}
	return listing, nil
}

func checksumLine(body []byte) string { return fmt.Sprintf("crc32 %08x\n", crc32.ChecksumIEEE(body)) }

func parseListing(data []byte) (l Listing, whole bool) {
	body := data[:max(0, len(data)-len(checksumLine(nil)))]
	if !bytes.HasPrefix(body, []byte(listingHeader+"\n")) || string(data[len(body):]) != checksumLine(body) {
		return l, false
	}
	l.Stamps = map[string]Stamp{}
	for line := range strings.SplitSeq(string(body), "\n") {
		kind, rest, _ := strings.Cut(line, " ")
		quoted, _ := strconv.QuotedPrefix(rest)
		switch name, _ := strconv.Unquote(quoted); kind {
		case "input":
			l.Inputs = append(l.Inputs, name)
			if stamp := strings.TrimSpace(rest[len(quoted):]); stamp != "" {
				l.Stamps[name] = Stamp(stamp)
			}
		case "output":
			l.Outputs = append(l.Outputs, name)
		case "ended":
			l.Ended = true
		}
	}
	return l, true
}

// Write replaces both copies, and does not wait for the disk.
func (l Listing) Write() error {
	data := []byte(listingHeader + "\n")
	for _, name := range l.Inputs {
		data = fmt.Appendf(data, "input %q %s\n", name, l.Stamps[name])
	}
	for _, name := range l.Outputs {
		data = fmt.Appendf(data, "output %q\n", name)
	}
	if l.Ended {
		data = append(data, "ended\n"...)
	}
	err := replaceIfChanged(ListingFile, append(data, checksumLine(data)...))
	if err == nil {
		err = replaceIfChanged(boinc.InitialFilesFile, boinc.InitialFilesText(l.Inputs))
	}
	if err != nil {
		return fmt.Errorf("cannot list the task's inputs: %w", err)
	}
	return nil
}

// A copy that is on the disk is left alone, since a power cut could take the one that replaces it.
func replaceIfChanged(path string, data []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	return atomicfile.Replace(path, data)
}

// SyncListing makes both copies outlast a power cut.
func SyncListing() error {
	for _, path := range []string{ListingFile, boinc.InitialFilesFile} {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err == nil {
			err = errors.Join(file.Sync(), file.Close())
		}
		if err != nil && !os.IsNotExist(err) {
			return fmt.Errorf("cannot save the list of the task's inputs: %w", err)
		}
	}
	return nil
}

// Present lists the names at the top of the slot, but for those given.
func Present(except []string) ([]string, error) {
	entries, err := os.ReadDir(".")
	except = slices.Sorted(slices.Values(except))
	var names []string
	for _, entry := range entries {
		if _, found := slices.BinarySearch(except, entry.Name()); !found {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
