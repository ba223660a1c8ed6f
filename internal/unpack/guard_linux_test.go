package unpack

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/slotnames"
	"allot/internal/testkit/seeded"
)

const staleLink = "<soft_link>../../projects/p/gone</soft_link>\n"

// ownedFiles is a slot before its first archive, with one name of each owner.
var ownedFiles = map[string]string{
	"init_data.xml": "<app_init_data>", "allot_state.json": "{}", "job.xml": "<job_desc>", "log.txt": "row\n",
	"in":      "<soft_link>../../projects/p/in_1</soft_link>\n",
	"packed":  "<soft_link>../../projects/p/input</soft_link>\n",
	"res/out": "<soft_link>../../projects/p/wu_1_r5_0</soft_link>\n",
}

// ownedButAbsent are names that must stay free.
var ownedButAbsent = []string{"allot_units.log", "boinc_finish_called", "result.zip", "part_7"}

// enterSlot lays out ownedFiles, and returns the request for an archive of these members.
func enterSlot(t fataler, data, format string, members ...member) Request {
	slot, project := filepath.Join(data, "slots", "0"), filepath.Join(data, "projects", "p")
	check(t, os.RemoveAll(slot))
	check(t, os.MkdirAll(filepath.Join(slot, "res"), 0o777))
	check(t, os.MkdirAll(project, 0o777))
	check(t, os.Chdir(slot))
	check(t, os.WriteFile(filepath.Join(project, "in_1"), nil, 0o666))
	for name, text := range ownedFiles {
		check(t, os.WriteFile(name, []byte(text), 0o666))
	}
	req := request(t, project, pack(t, format, members...))
	req.Into = "."
	req.Names = slotnames.Task{InSlot: true, Name: "wu_1", Project: project, Data: data, Claims: []slotnames.Claim{
		{Name: "job.xml", Owner: slotnames.JobFile}, {Name: "job.toml", Owner: slotnames.RivalJob},
		{Name: "packed", Owner: slotnames.Archive}, {Name: "result.zip", Owner: slotnames.Output},
		{Name: "log.txt", Owner: slotnames.Stream}, {Name: "part_" + slotnames.AnyNumber, Owner: slotnames.Stream},
	}}
	return req
}

// extractGuarded is extractOnly for the slot. It returns the remarks as the log would show their names.
func extractGuarded(req Request) (remarked string, err error) {
	var notes remarks
	out, err := openTree(req.Into, &flusher{}, &guard{rule: slotnames.New(req.Names), stockRules: req.StockRules, remarks: &notes}, &notes)
	if err != nil {
		return "", err
	}
	defer out.close()
	err = extract(req.Archive, out, 1, limits{bytes: req.MaxBytes, entries: maxEntries}, (&meter{}).phase(0, 1))
	for _, note := range notes {
		remarked += slotnames.Quote(note.names)
	}
	return remarked, err
}

func dataDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	t.Chdir(dir)
	return dir
}

func TestNoArchiveReachesAnOwnedName(t *testing.T) {
	data := dataDir(t)
	names := append([]string{"res", "a", "b", "a/x", "here"}, ownedButAbsent...)
	names = append(names, "init_data.xml", "allot_state.json", "job.xml", "log.txt", "in", "packed", "res/out")
	path := rapid.Custom(func(r *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "./", "here/", "a/", "a/../", "b/"}).Draw(r, "prefix") + rapid.SampledFrom(names).Draw(r, "name")
	})
	entry := rapid.Custom(func(r *rapid.T) member {
		name, target := path.Draw(r, "path"), rapid.OneOf(path, rapid.SampledFrom([]string{".", "..", "res"})).Draw(r, "target")
		return rapid.SampledFrom([]member{file(name, "new"), folder(name), symlink(name, target), hardLink(name, target)}).Draw(r, "entry")
	})
	seeded.Check(t, func(r *rapid.T) {
		for range 10 {
			members := append([]member{symlink("here", ".")}, rapid.SliceOfN(entry, 1, 4).Draw(r, "entries")...)
			req := enterSlot(r, data, "tar", members...)
			if rapid.Bool().Draw(r, "into a link") {
				req.Into = "b"
				check(r, os.Symlink(rapid.SampledFrom([]string{".", "res"}).Draw(r, "into"), req.Into))
			}
			if _, err := extractGuarded(req); err != nil {
				wantError(r, err, "entry ")
			}
			for name, text := range ownedFiles {
				wantContent(r, name, text)
			}
			for _, name := range ownedButAbsent {
				if _, err := os.Lstat(name); err == nil {
					r.Fatalf("%s was made", name)
				}
			}
		}
	})
}

func TestWhatBecomesOfAnEntryWithAnOwnedName(t *testing.T) {
	const kept, remarked, dropped, refused = "kept", "kept with a remark", "left out", "refused"
	data := dataDir(t)
	for _, c := range []struct {
		entry     member
		toml, xml string
	}{
		{file("./allot_units.log", "x"), dropped, dropped},
		{file("allot_tmp/x", "x"), dropped, dropped},
		{file("stderr.txt", "x"), dropped, dropped},
		{file("job.xml", "x"), dropped, dropped},
		{file("job.toml", "[[step]]"), dropped, dropped},
		{symlink("key", "init_data.xml"), dropped, dropped},
		{file("result.zip", "x"), refused, refused},
		{file("res/out", "x"), refused, refused},
		{symlink("alias", "res/out"), refused, refused},
		{hardLink("key", "init_data.xml"), refused, refused},
		{file("packed", "x"), refused, dropped},
		{file("packed/data", "x"), refused, refused},
		{file("in", "x"), refused, remarked},
		{file("part_3", "x"), refused, remarked},
		{file("job.toml", "rate = 3"), kept, kept},
		{file("allot_train.py", "x"), kept, kept},
		{file("work/init_data.xml", "x"), kept, kept},
		{symlink("work/init_data.xml", "../init_data.xml"), kept, kept},
	} {
		for stockRules, want := range map[bool]string{false: c.toml, true: c.xml} {
			req := enterSlot(t, data, "tar", c.entry)
			req.StockRules = stockRules
			before := snapshot(t, filepath.Join(data, "slots"))
			log, err := extractGuarded(req)
			named, unchanged := strings.Contains(log, c.entry.name), maps.Equal(before, snapshot(t, filepath.Join(data, "slots")))
			if holds := map[string]bool{
				kept: err == nil && !unchanged && log == "", remarked: err == nil && !unchanged && named,
				dropped: err == nil && unchanged && named, refused: err != nil && unchanged && strings.Contains(err.Error(), c.entry.name),
			}; !holds[want] {
				t.Errorf("%v, stock rules %v: want it %s; got the error %v, the remarks %s, slot unchanged: %v", c.entry, stockRules, want, err, log, unchanged)
			}
		}
	}
}

func TestUnpackingAgainDoesNotTakeItsOwnLinksForTheClients(t *testing.T) {
	for _, format := range []string{"tar", "zip"} {
		req := enterSlot(t, dataDir(t), format, file("stale", staleLink), symlink("lib", "../../projects/p/in_1"))
		check(t, Run(req))
		check(t, Run(req))
		wantContent(t, "stale", staleLink)
	}
}

func TestHardLinksCountInFull(t *testing.T) {
	members := []member{file("a", strings.Repeat("x", 1000)), hardLink("a", "a"), hardLink("b", "a"), hardLink("c", "b")}
	req := enterSlot(t, dataDir(t), "tar", members...)
	if bytes, err := Measure(req.Archive); bytes != 3000 || err != nil {
		t.Errorf("measured %d (%v)", bytes, err)
	}
	req.MaxBytes = 2999
	wantError(t, Run(req), `"c"`, "each hard link as a whole file", "rsc_disk_bound")
	req.MaxBytes = 3000
	check(t, Run(req))
}
