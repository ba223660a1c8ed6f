package slotnames

import (
	"os"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/boinc"
	"allot/internal/testkit"
	"allot/internal/testkit/seeded"
)

func TestListingHoldsAnyName(t *testing.T) {
	t.Chdir(t.TempDir())
	want := Listing{Inputs: []string{"a\nout.csv", " b ", "\xff", `"`}, Stamps: map[string]Stamp{" b ": "1 2"}, Ended: true, Outputs: []string{"ended", "c\r"}}
	testkit.Check(t, want.Write())
	if got, err := ReadListing(); err != nil || !reflect.DeepEqual(got, want) || slices.Contains(boinc.InitialFiles(), "out.csv") {
		t.Errorf("got %#v (%v), and %q for the stock wrapper", got, err, boinc.InitialFiles())
	}
}

func TestDamageToOneCopyChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	inputs := []string{"data.csv", "init_data.xml", "job.xml", boinc.WrapperCheckpointFile}
	seeded.Check(t, func(r *rapid.T) {
		testkit.Check(t, Listing{Inputs: inputs}.Write())
		path := rapid.SampledFrom([]string{ListingFile, boinc.InitialFilesFile}).Draw(r, "file")
		data, err := os.ReadFile(path)
		testkit.Check(t, err)
		from := rapid.IntRange(0, len(data)).Draw(r, "from")
		to := rapid.IntRange(from, len(data)).Draw(r, "to")
		write(t, path, string(data[:from])+rapid.SampledFrom([]string{"", "x", "\x00\x00", "\nout.csv\n", "\ninput \"out.csv\"\n"}).Draw(r, "damage")+string(data[to:]))
		if got, err := ReadListing(); err != nil || !slices.Equal(got.Inputs, inputs) {
			r.Fatalf("got %q (%v)", got.Inputs, err)
		}
	})
}

func TestListOfAnotherWrapperMustLookWhole(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, whole := range map[string]bool{
		"in\nwrapper_checkpoint.txt\n": true, "in\r\nwrapper_checkpoint.txt\r\n": true, "boinc_lockfile\nin\n": true,
		"": false, "in\n": false, "wrapper_checkpoint.txt\ni": false, "wrapper_checkpoint.txt\n\x00\x00\n": false,
	} {
		write(t, boinc.InitialFilesFile, text)
		if got, err := ReadListing(); (err == nil) != whole || whole && !slices.Contains(got.Inputs, "in") {
			t.Errorf("%q gives %q (%v)", text, got.Inputs, err)
		}
	}
	write(t, boinc.WrapperCheckpointFile, "")
	write(t, boinc.InitialFilesFile, "boinc_lockfile\nin\n")
	if got, err := ReadListing(); err == nil {
		t.Errorf("a list that is cut after a line gives %q", got.Inputs)
	}
}
