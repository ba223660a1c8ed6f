package unpack_test

import (
	"archive/tar"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"allot/internal/testkit"
)

var archiveSeeds = flag.Int("archives", 10, "how many random archives to try with each kind of job")

// unseenNames are those that the real client, or Allot on other occasions, would add to a used slot.
var unseenNames = []string{
	"boinc_task_state.xml", "boinc_setup_complete", "boinc_temporary_exit", "boinc_ufs_early", "trickle_down_5",
	"allot_cache", "allot_home", "allot_ledger", "allot_old", "allot_profiles", "allot_progress",
	"allot_python", "allot_stop_1", "allot_tmp", "allot_unpacking_0",
}

// laterTrickle matches the names that only a slower run has. They would change what each seed picks.
var laterTrickle = regexp.MustCompile(`^allot_trickle_([3-9]|\d\d+)\.`)

// judge runs a task with an archive, and fails the test unless it gives the harmless result or names an entry.
// It returns the index of that entry, or -1.
func (used usedSlot) judge(t *testing.T, jobFile string, asZip, restart bool, entries []entry) (refused int) {
	t.Helper()
	s := everyNameSlot(t, jobFile, packEntries(t, asZip, append([]entry{harmless}, entries...)...))
	var runs []*testkit.Task
	if restart {
		runs = append(runs, quitHalfway(t, s, func() {}))
	}
	if !restart || s.Exists("my-held") {
		runs = append(runs, s.Start())
		runs[len(runs)-1].Wait()
	}
	status, message, _ := s.Finish()
	if status != 0 {
		refused = slices.IndexFunc(entries, func(e entry) bool { return strings.Contains(message, "entry "+strconv.Quote(e.name)) })
		if refused < 0 {
			t.Fatalf("the task failed with %q, which names no entry of %.60q", message, entries)
		}
		return refused
	}
	if got := resultOf(t, s, runs...); !maps.Equal(got, used.result) {
		t.Fatalf("with the entries %.60q\nthe result is %.60q\nand not %q", entries, got, used.result)
	}
	return -1
}

// judgeUntilAccepted takes out each entry that is refused and tries again, so that it cannot hide the others.
func (used usedSlot) judgeUntilAccepted(t *testing.T, jobFile string, asZip, restart bool, entries []entry) (refusedNames []string) {
	t.Helper()
	for {
		refused := used.judge(t, jobFile, asZip, restart, entries)
		if refused < 0 {
			return refusedNames
		}
		refusedNames = append(refusedNames, entries[refused].name)
		entries = slices.Delete(entries, refused, refused+1)
	}
}

func (used usedSlot) randomEntries(random *rand.Rand, asZip bool) []entry {
	names := slices.Sorted(maps.Keys(used.files))
	pick := func(among ...string) string { return among[random.IntN(len(among))] }
	entries := []entry{{tar.TypeSymlink, "here", "."}, {tar.TypeDir, "sub/", ""}}
	for i := range 1 + random.IntN(12) {
		name := pick(names...)
		spelled := pick("", "", "./", "here/", "sub/../", "./here/here/") + pick(name, name, name, strings.ToUpper(name))
		choices := []entry{
			{tar.TypeReg, spelled, used.files[name]},
			{tar.TypeReg, spelled, pick("", "junk", "<soft_link>my-data</soft_link>")},
			{tar.TypeDir, spelled + "/", ""},
			{tar.TypeReg, spelled + "/inner", "junk"},
			{tar.TypeSymlink, spelled, pick("my-data", "/dev/null", pick(names...))},
			{tar.TypeSymlink, fmt.Sprint("alias", i), spelled},
		}
		if !asZip {
			choices = append(choices, entry{tar.TypeLink, spelled, "my-data"}, entry{tar.TypeLink, fmt.Sprint("alias", i), spelled})
		}
		entries = append(entries, choices[random.IntN(len(choices))])
	}
	return entries
}

func TestArchiveGivesTheHarmlessResultOrIsRefusedByEntry(t *testing.T) {
	t.Parallel()
	for jobFile, wantRefused := range map[string][]string{
		"job.toml": {"early", "extra", "input", "result.zip", "rows"},
		"job.xml":  {"early", "result.zip"},
	} {
		t.Run(jobFile, func(t *testing.T) {
			t.Parallel()
			used := useSlot(t, jobFile)
			maps.DeleteFunc(used.files, func(name, _ string) bool { return laterTrickle.MatchString(name) })
			for _, name := range unseenNames {
				used.files[name] = "1\n"
			}
			used.files["job.toml"] = "[[step]]\ncommand = ['true']\n"
			used.files["job.xml"] = "<job_desc/>"
			used.files["trickle_up.xml"] = "<variety>news</variety>\nhello\n" // the client takes the real one too soon to be read
			if len(used.files) < 25 || len(used.result) < 4 {
				t.Fatalf("a used slot has only the names %q, and gave %q", slices.Sorted(maps.Keys(used.files)), used.result)
			}

			t.Run("a whole used slot", func(t *testing.T) {
				t.Parallel()
				var entries []entry
				for _, name := range slices.Sorted(maps.Keys(used.files)) {
					entries = append(entries, entry{tar.TypeReg, name, used.files[name]})
				}
				if refused := used.judgeUntilAccepted(t, jobFile, false, true, entries); !slices.Equal(refused, wantRefused) {
					t.Errorf("%q were refused, want %q", refused, wantRefused)
				}
			})
			for seed := range *archiveSeeds {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
					t.Parallel()
					asZip, restart := seed%2 == 0, seed%4 < 2
					used.judgeUntilAccepted(t, jobFile, asZip, restart, used.randomEntries(rand.New(rand.NewPCG(uint64(seed), 0)), asZip))
				})
			}
		})
	}
}

func TestQueueRunsEveryUnitDespiteAnotherRunsLog(t *testing.T) {
	t.Parallel()
	used := useSlot(t, "job.toml")
	s := everyNameSlot(t, "job.toml", packEntries(t, true, harmless, entry{tar.TypeReg, "allot_units.log", used.files["allot_units.log"]}))
	task := s.Start()
	wantSuccess(t, s, task)
	if got := resultOf(t, s, task); !maps.Equal(got, used.result) || got["my-out-0"] == "" {
		t.Errorf("the result is %q", got)
	}
	wantInLog(t, s, `left out, since each names or leads to a file of Allot's: "allot_units.log"`)
}

func wantInLog(t *testing.T, s *testkit.Slot, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(s.Stderr(), part) {
			t.Errorf("the log does not say %q", part)
		}
	}
}

func wantFailure(t *testing.T, s *testkit.Slot, words string) {
	t.Helper()
	s.Start().Wait()
	if status, message, _ := s.Finish(); status == 0 || !strings.Contains(message, words) {
		t.Errorf("got status %d and the message %q, want a failure with %q", status, message, words)
	}
}

func TestIntoCannotBeAnOwnedName(t *testing.T) {
	t.Parallel()
	for _, keys := range []string{"into = 'boinc_finish_called/env'", "into = 'result.zip'", "into = 'early'\ncache = true"} {
		s := everyNameSlot(t, "job.toml", packEntries(t, false, harmless))
		s.Write("job.toml", strings.Replace(everyNameTOML, "[[unpack]]", "[[unpack]]\n"+keys, 1))
		wantFailure(t, s, "choose another `into`")
	}
}

func TestHardLinksAreCountedAsTheClientCountsThem(t *testing.T) {
	t.Parallel()
	entries := []entry{harmless, {tar.TypeReg, "big", strings.Repeat("x", 1<<20)}}
	for i := range 20 {
		entries = append(entries, entry{tar.TypeLink, fmt.Sprint("link", i), "big"})
	}
	s := everyNameSlot(t, "job.toml", packEntries(t, false, entries...))
	s.Init.Extra = "<rsc_disk_bound>10000000</rsc_disk_bound>"
	wantFailure(t, s, "the client counts each hard link as a whole file")
}

func TestStateOfANewerAllotGetsNoAdviceOfAFlag(t *testing.T) {
	t.Parallel()
	s := everyNameSlot(t, "job.toml", nil)
	s.Write("allot_state.json", `{"version": 2}`)
	if wantFailure(t, s, "put that Allot back"); strings.Contains(s.Stderr(), "fresh") {
		t.Error("the log names a flag that the client's tasks ignore")
	}
}
