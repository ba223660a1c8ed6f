package slot

import (
	"os"
	"slices"
	"strings"
	"testing"

	"allot/internal/atomicfile"
	"allot/internal/boinc"
	"allot/internal/ending"
	"allot/internal/job"
	"allot/internal/slotnames"
	"allot/internal/state"
	"allot/internal/terms"
)

// prepared is a run of a job that zips every file with "csv" in its name, as it is when the first step starts.
func prepared(t *testing.T, restarts terms.Restarts) *testSlot {
	s := newTestSlot(t, restarts)
	s.job.Zip = &job.Zip{Archive: "out.zip", Patterns: []string{"csv"}}
	s.mustLock()
	if !s.mustRestore().Prepared {
		must(t, s.Prepare())
	}
	s.save(state.State{})
	return s
}

// kill ends a run with none of its last writes.
func (s *testSlot) kill() {
	s.Close()
	must(s.t, os.Remove(processFileName))
}

func csvInputs(t *testing.T) string {
	listing, err := slotnames.ReadListing()
	must(t, err)
	return strings.Join(slices.DeleteFunc(listing.Inputs, func(name string) bool { return !strings.Contains(name, "csv") }), " ")
}

func TestPrepareListsTheInputs(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "input", "")
	s := prepared(t, underClient)
	if inputs := boinc.InitialFiles(); !s.Prepared() || !slices.Contains(inputs, "input") || !slices.Contains(inputs, boinc.WrapperCheckpointFile) {
		t.Errorf("prepared: %v, with the inputs %v", s.Prepared(), inputs)
	}
}

func TestFreshStartTellsOutputsFromTheUsersNewFiles(t *testing.T) {
	fresh := terms.Restarts{KeepsState: true, Fresh: true}
	for killed, want := range map[bool]string{false: "added.csv in.csv", true: "in.csv"} {
		t.Chdir(t.TempDir())
		write(t, "in.csv", "")
		first := prepared(t, byHand)
		write(t, "made.csv", "")
		write(t, "made.log", "")
		if killed {
			first.kill()
		} else {
			first.finish(&ending.Ending{}, state.State{})
		}
		write(t, "added.csv", "")
		prepared(t, fresh)
		if got := csvInputs(t); got != want || exists("made.csv") || !exists("allot_old/1/made.csv") || !exists("made.log") {
			t.Errorf("killed: %v: the inputs are %q, want %q; or the wrong files were moved", killed, got, want)
		}
		if listing, _ := slotnames.ReadListing(); slices.Contains(listing.Inputs, "made.log") {
			t.Error("an output has become an input, so a later pattern could not take it")
		}
	}
}

func TestFileAddedBeforeARunContinuesIsTheUsers(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "in.csv", "")
	first := prepared(t, byHand)
	write(t, "made.csv", "")
	first.finish(ending.Failed(os.ErrNotExist), state.State{Shares: []float64{1, 1}})
	write(t, "added.csv", "")
	second := prepared(t, byHand)
	if got := csvInputs(t); got != "added.csv in.csv" || !exists("made.csv") {
		t.Errorf("the run that continues has the inputs %q, or has moved an output", got)
	}
	second.finish(ending.Done(), state.State{Shares: []float64{1, 1, 1}})
	if prepared(t, byHand); !exists("added.csv") || !exists("allot_old/1/made.csv") {
		t.Error("the next run has moved the wrong files")
	}
}

func TestSettingAsideOverwritesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	s := prepared(t, byHand)
	for _, text := range []string{"first", "second", "third"} {
		write(t, "model", text)
		must(t, s.SetAside("model"))
	}
	if !exists("allot_old/1/model.old") || !exists("allot_old/2/model.old") || !exists("model.old") {
		t.Error("one of the three files is lost")
	}
}

func TestCheckpointThatIsSetAsideLaterIsNoOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	s := prepared(t, underClient)
	write(t, "model.csv", "")
	if must(t, s.SetAside("model.csv")); csvInputs(t) != "model.csv.old" {
		t.Errorf("the inputs are %q", csvInputs(t))
	}
}

func TestRestartMendsEitherCopyOfTheList(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "in.csv", "")
	prepared(t, underClient).kill()
	write(t, "made.csv", "")
	for _, damaged := range []string{boinc.InitialFilesFile, slotnames.ListingFile, boinc.InitialFilesFile} {
		write(t, damaged, "")
		if prepared(t, underClient).kill(); csvInputs(t) != "in.csv" {
			t.Fatalf("after damage to %s, the inputs are %q", damaged, csvInputs(t))
		}
	}
}

func TestFreshStartThatIsCutShortIsNotForgotten(t *testing.T) {
	t.Chdir(t.TempDir())
	first := prepared(t, byHand)
	first.save(state.State{Shares: []float64{1, 1}})
	first.kill()
	write(t, "made.csv", "")
	failing := newTestSlot(t, terms.Restarts{KeepsState: true, Fresh: true})
	failing.job.Zip = first.job.Zip
	tooLongForOld := strings.Repeat("x", 254)
	write(t, tooLongForOld, "")
	if _, end := failing.Restore(func() []string { return []string{tooLongForOld} }); end == nil || exists("made.csv") {
		t.Fatalf("got the ending %+v, want one after the output was moved", end)
	}
	if saved := newTestSlot(t, byHand).mustRestore(); len(saved.Shares) > 0 {
		t.Errorf("the next run skips the step whose output is gone: %+v", saved)
	}
}

func TestAdviceFitsWhoeverRunsTheTask(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"a newer state":         {state.File: `{"version":2}`},
		"another job's count":   {boinc.WrapperCheckpointFile: "3 5 6"},
		"no list of the inputs": {boinc.WrapperCheckpointFile: "1 5 6", boinc.InitialFilesFile: ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for path, text := range files {
				write(t, path, text)
			}
			restore := func(restarts terms.Restarts) *ending.Ending {
				s := newTestSlot(t, restarts)
				s.job.Zip = &job.Zip{Archive: "out.zip"}
				_, end := s.Restore(func() []string { return nil })
				return end
			}
			if end := restore(underClient); end == nil || strings.Contains(end.Err.Error(), "fresh") || strings.Contains(end.Err.Error(), "delete") {
				t.Errorf("under the client: %+v", end)
			}
			if end := restore(asWrapper); end == nil || !strings.Contains(end.Err.Error(), "--fresh starts again") {
				t.Errorf("by hand: %+v", end)
			}
			if end := restore(terms.Restarts{KeepsState: true, StockFiles: true, Fresh: true}); end != nil {
				t.Errorf("the advice does not work: %v", end.Err)
			}
		})
	}
}

// A first run can be killed at any write of Prepare. A folder in a draft's place stops it at the same point.
func TestAFirstRunThatEndsWhileListingItsInputsCanStartAgain(t *testing.T) {
	for _, unwritten := range []string{slotnames.ListingFile, boinc.InitialFilesFile} {
		t.Run(unwritten, func(t *testing.T) {
			t.Chdir(t.TempDir())
			write(t, "in.csv", "")
			s := newTestSlot(t, underClient)
			s.job.Zip = &job.Zip{Archive: "out.zip", Patterns: []string{"csv"}}
			s.mustLock()
			s.mustRestore()
			undo := obstruct(t, atomicfile.Draft(unwritten))
			if s.Prepare() == nil {
				t.Fatal("the list was written")
			}
			undo()
			s.kill()

			prepared(t, underClient)
			if got := csvInputs(t); got != "in.csv" {
				t.Errorf("the inputs are %q", got)
			}
		})
	}
}
