package slot

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/boinc"
	"allot/internal/job"
	"allot/internal/slotnames"
)

// setOutputsAside moves away what an earlier run wrote and this one would add to: the files of the steps'
// streams, and what the zip's patterns match. The declared outputs go too, or an old one could pass for this
// run's. It leaves the paths in kept, which are renamed in place.
func (s *Slot) setOutputsAside(kept []string) error {
	rule := slotnames.New(s.names)
	stale := streamFiles(rule, s.names.Claims)
	for _, name := range s.job.NewOutputs() {
		if path := rule.Follow(boinc.Resolve(name)); isPresent(path) && mayMove(rule, path) {
			stale = append(stale, path)
		}
	}
	listing, unlisted := earlierListing()
	if unlisted != nil && s.job.Zip != nil && slotnames.HasListing() {
		s.log.Warn().Msgf("%v; all that is in the folder now counts as an input, and will not be zipped", unlisted)
	}
	if zip := s.job.Zip; zip != nil {
		zipped, err := job.MatchingNames(zip.Patterns, listing.Outputs)
		if err != nil {
			return err
		}
		stale = append(stale, slices.DeleteFunc(zipped, func(name string) bool {
			return !mayMove(rule, name) || rule.HasPrefix(name) || rule.Beneath(name) == slotnames.JobFile
		})...)
	}
	for _, path := range kept {
		place := rule.Place(path)
		stale = slices.DeleteFunc(stale, func(other string) bool { return other == place })
	}
	if err := s.moveToOldDir(outermost(stale)); err != nil || unlisted != nil {
		return err
	}
	// From here on a new name is an input, such as a file that is unpacked or renamed to NAME.old.
	listing.Ended = true
	listing.Outputs = slices.DeleteFunc(listing.Outputs, func(name string) bool { return !isPresent(name) })
	return s.writeListing(listing)
}

// earlierListing fills in the outputs of a run that was killed, or that an older Allot made.
func earlierListing() (listing slotnames.Listing, err error) {
	if listing, err = slotnames.ReadListing(); err == nil && !listing.Ended {
		listing.Outputs, err = slotnames.Present(listing.Inputs)
	}
	listing.Outputs = slices.DeleteFunc(listing.Outputs, func(name string) bool { return !isPresent(name) })
	return listing, err
}

func mayMove(rule *slotnames.Rule, path string) bool {
	return slices.Contains([]slotnames.Owner{slotnames.Nobody, slotnames.Stream, slotnames.Output}, rule.Owner(path))
}

// streamFiles lists the files themselves, so that links to them stay.
func streamFiles(rule *slotnames.Rule, claims []slotnames.Claim) (paths []string) {
	for _, claim := range claims {
		if claim.Owner != slotnames.Stream {
			continue
		}
		for _, name := range claim.Existing() {
			path := rule.Follow(boinc.Resolve(name))
			info, err := os.Lstat(path)
			if err == nil && info.Mode().IsRegular() && mayMove(rule, path) && !isDeviceOrInherited(name) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// outermost drops the paths that come twice, or that lie in a folder which is also listed.
func outermost(paths []string) []string {
	slices.Sort(paths)
	all := slices.Compact(paths)
	return slices.DeleteFunc(slices.Clone(all), func(path string) bool {
		top, _, isNested := strings.Cut(path, string(filepath.Separator))
		_, listed := slices.BinarySearch(all, top)
		return isNested && listed
	})
}
