package slot

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"time"

	"allot/cgroup"
	"allot/internal/atomicfile"
	"allot/internal/background"
	"allot/internal/ledger"
	"allot/internal/plural"
	"allot/internal/proc"
)

// processFileName lists the task's processes while it runs. If both of Allot's processes are killed,
// the next run uses it to find those that have dropped the mark from their environment.
const processFileName = "allot_processes.json"

type processFile struct {
	Version   int             `json:"version"`
	Boot      string          `json:"boot"`
	Mark      string          `json:"mark"`           // a copy of the folder must not kill the original's processes
	Owner     proc.Identity   `json:"owner,omitzero"` // Allot's inner process
	Processes []proc.Identity `json:"processes"`
}

// readProcessFile returns an empty list for one that is damaged, or from another boot or folder.
func readProcessFile(mark string) (file processFile, exists bool) {
	data, err := os.ReadFile(processFileName)
	if json.Unmarshal(data, &file) != nil || file.Mark != mark || file.Boot != proc.BootID() {
		file = processFile{}
	}
	return file, err == nil
}

// The list is void after a reboot, so it needs no sync.
func (f processFile) write() error {
	data, _ := json.Marshal(f)
	return atomicfile.Replace(processFileName, data)
}

// processList keeps that file up to date.
type processList struct {
	file      processFile // as last written
	writer    background.Worker[error]
	paidUntil time.Time // each write moves this on by one period
	survivors bool      // some would not die, so the next run must look for them
}

// sweep ends what an earlier run in this folder left. The folder must be locked.
func (s *Slot) sweep() {
	earlier, leftAList := readProcessFile(s.mark)
	if s.markInUse() || leftAList { // a sweep reads every process on the host, so a clean folder skips it
		killed := cgroup.Leftovers(s.mark)
		cgroups := cgroup.Sweep(s.mark)
		if killed = append(killed, proc.Sweep(s.mark, earlier.Processes)...); len(killed) > 0 {
			s.log.Warn().Msgf("killed %s, which an earlier run had left running", proc.Names(killed))
		}
		if cgroups > 0 {
			s.log.Info().Msgf("removed %s that an earlier run had left", plural.Of(cgroups, "cgroup"))
		}
	}
	self, _ := proc.Identify(os.Getpid())
	s.processes.file = processFile{Version: 1, Boot: proc.BootID(), Mark: s.mark, Owner: self}
	_ = s.processes.file.write() // the mark alone finds most leftovers
}

// markInUse notes outside a reused slot that it is in use, and reports whether an earlier task left
// that note behind. The note stays until this run's processes are gone.
func (s *Slot) markInUse() (wasInUse bool) {
	if !s.folders.Reused {
		return false
	}
	wasInUse, unmark := ledger.MarkSlot(s.folders.Data, s.folders.Slot)
	s.cleanups = append(s.cleanups, func() {
		if !s.processes.survivors {
			unmark()
		}
	})
	return wasInUse
}

// A task that starts processes all the time may rewrite the list this often in a row, and then once a period.
const listWritesInARow = 10

// RecordProcesses rewrites the list if it lacks one of these. While a write is under way it does nothing.
// period is the volunteer's wish for the time between two writes.
func (s *Slot) RecordProcesses(processes []proc.Info, period time.Duration) {
	l := &s.processes
	isNew := func(p proc.Info) bool {
		_, known := slices.BinarySearchFunc(l.file.Processes, p.Identity, byPID)
		return !known
	}
	if s.locked && !l.writer.Busy() && time.Until(l.paidUntil) <= (listWritesInARow-1)*period && slices.ContainsFunc(processes, isNew) {
		l.paidUntil = time.Now().Add(max(0, time.Until(l.paidUntil)) + period)
		l.file.Processes = identities(processes)
		l.writer.Start(l.file.write)
	}
}

// RecordSurvivors keeps the list past the end of the run, for processes that would not die.
func (s *Slot) RecordSurvivors(processes []proc.Info) {
	s.processes.file.Processes, s.processes.survivors = identities(processes), true
}

func identities(processes []proc.Info) []proc.Identity {
	list := make([]proc.Identity, len(processes))
	for i, p := range processes {
		list[i] = p.Identity
	}
	slices.SortFunc(list, byPID)
	return list
}

func byPID(a, b proc.Identity) int {
	return cmp.Or(cmp.Compare(a.PID, b.PID), cmp.Compare(a.Start, b.Start))
}
