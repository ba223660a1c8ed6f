package slot

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/slotnames"
)

// Prepared reports whether Prepare has been called, in this run or an earlier one.
func (s *Slot) Prepared() bool { return s.prepared }

// Prepare notes which files are the task's inputs, so that zipping leaves them out. Call it once they
// are all unpacked, and then save.
func (s *Slot) Prepare() error {
	if zip := s.job.Zip; zip != nil && !s.restarts.StockFiles {
		if err := s.SetAside(boinc.Resolve(zip.Archive)); err != nil { // or it would pass for this run's
			return err
		}
	}
	if s.listsInputs() {
		var earlier slotnames.Listing
		if s.afresh || !s.restarts.StockFiles { // in a folder that has been used before, earlier outputs are not inputs
			earlier, _ = slotnames.ReadListing()
		}
		listing, err := slotnames.ListInputs(earlier.Outputs)
		if err != nil {
			return err
		}
		// The stock checkpoint counts as an input, as with the stock wrapper. Only the next save may write it,
		// because a restart that finds that file relies on the list.
		if s.restarts.StockFiles && !slices.Contains(listing.Inputs, boinc.WrapperCheckpointFile) {
			listing.Inputs = append(listing.Inputs, boinc.WrapperCheckpointFile)
		}
		if err := s.writeListing(listing); err != nil {
			return err
		}
	}
	s.prepared = true
	return nil
}

// listsInputs is also true of a job with no zip, if it must keep another job's list up to date.
func (s *Slot) listsInputs() bool {
	return s.job.Zip != nil || s.restarts.KeepsState && slotnames.HasListing()
}

// writeListing leaves it to the next save to get the list onto the disk.
func (s *Slot) writeListing(listing slotnames.Listing) error {
	s.listing, s.saver.listingUnsynced = &listing, true
	return listing.Write()
}

// MendListing puts the list of inputs back, since a step may have tidied up the folder. Call it before zipping.
func (s *Slot) MendListing() {
	if s.listing != nil {
		_ = s.writeListing(*s.listing) // zipping fails if it finds no whole copy
	}
}

// resumeListing mends a copy of the list that is damaged. With both gone, the task fails now and not after all its work.
func (s *Slot) resumeListing() *ending.Ending {
	if !s.listsInputs() {
		return nil
	}
	listing, err := slotnames.ReadListing()
	if err == nil && listing.Ended && !s.restarts.StockFiles { // or the stock wrapper may have run since
		if err := s.addUsersFiles(listing); err != nil {
			return ending.CannotSave(err)
		}
	} else if err == nil {
		listing.Ended, listing.Outputs = false, nil
		_ = s.writeListing(listing) // the copy that was read still holds
	} else if zip := s.job.Zip; zip != nil {
		if _, missing := os.Stat(boinc.Resolve(zip.Archive)); missing != nil {
			return ending.BadInput(fmt.Errorf("%w; %s", err, s.howToStartAgain()), boinc.ExitWrapperFailed)
		}
	}
	return nil
}

// addUsersFiles lists as inputs the names that have appeared since the last run ended, such as a file that
// a step had missed. Otherwise they would be zipped, and the next fresh start would move them away.
func (s *Slot) addUsersFiles(earlier slotnames.Listing) error {
	listing, err := slotnames.ListInputs(slices.Concat(earlier.Inputs, earlier.Outputs))
	if err != nil {
		return err
	}
	listing.Inputs = slices.Compact(slices.Sorted(slices.Values(append(listing.Inputs, earlier.Inputs...))))
	maps.Copy(listing.Stamps, earlier.Stamps)
	if err := s.writeListing(listing); err != nil {
		return err
	}
	return slotnames.SyncListing() // if a power cut brought the old list back, this run's outputs would pass for the user's
}

// addInput keeps a file that is set aside after Prepare out of the zip.
func (s *Slot) addInput(path string) error {
	if !s.prepared || s.listing == nil {
		return nil
	}
	listing := *s.listing
	if name := slotnames.New(slotnames.Task{}).Place(path); filepath.Dir(name) == "." && !slices.Contains(listing.Inputs, name) {
		listing.Inputs = append(listing.Inputs, name)
		return s.writeListing(listing)
	}
	return nil
}

// listOutputs is for the end of a run. It lets a fresh start tell these from files that the user adds meanwhile.
func listOutputs() {
	listing, err := slotnames.ReadListing()
	if err == nil {
		listing.Outputs, err = slotnames.Present(listing.Inputs)
	}
	if listing.Ended = true; err == nil {
		_ = listing.Write() // without it, every name that is no input counts as an output
	}
}
