package archives

import (
	"slices"

	"allot/internal/conda"
	"allot/internal/job"
	"allot/internal/launch"
)

// The set-up command of an environment writes the folder's path into its files. When the task's folder is moved, a cached
// environment stays where it is or is built again. One in the slot must be unpacked again.

// isEnvironment reports whether the archive in progress is an environment that was set up in the slot. It is false for
// a folder that may also hold the steps' own work, which unpacking again would overwrite.
func (a *Archives) isEnvironment() bool {
	archive := a.job.Unpacks[a.index]
	isInSlot := !archive.Cache || slices.Contains(a.uncached, a.index) || a.current.cacheFailed()
	return isInSlot && (conda.NamesUnpacker(archive.Setup) || archive.Activate && len(archive.Setup) > 0 && archive.Into != ".")
}

func (a *Archives) hasMoved(s launch.Setting) bool {
	return a.setUpIn != "" && a.setUpIn != pathOfSlot(s) && a.isEnvironment()
}

// pathOfSlot is the same for a path that JSON has spoiled, since it was not UTF-8.
func pathOfSlot(s launch.Setting) string { return string([]rune(s.Terms.Folders.Slot)) }

// unpackAgain replaces files with others of about the same size, so it has no disk bound to check.
func (a *Archives) unpackAgain(s launch.Setting, archive job.Unpack, name string) Action {
	a.log.Info().Msgf("the task's folder has moved, so %s is unpacked and set up again", name)
	unbounded := *s.Terms
	unbounded.DiskBound, s.Terms = 0, &unbounded
	return a.helperFor(s, newRequest(s, archive, name))
}

// notePlace records the folder in which environments were set up. Call it when an archive is in place. After the
// task's folder has moved, the new path is recorded only once the last archive is in place.
func (a *Archives) notePlace(s launch.Setting) {
	if isLast := a.index == len(a.job.Unpacks)-1; a.setUpIn == "" && a.isEnvironment() || a.setUpIn != "" && isLast {
		a.setUpIn = pathOfSlot(s)
	}
}
