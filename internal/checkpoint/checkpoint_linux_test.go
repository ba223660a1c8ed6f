package checkpoint

import (
	"os"
	"slices"
	"testing"
	"time"

	"allot/internal/job"
	"allot/internal/testkit"
)

func names(format job.Format, texts ...job.Text) (names []Name) {
	for _, text := range texts {
		names = append(names, NewName(text, &job.Values{}, format))
	}
	return names
}

func write(t *testing.T, name string, age time.Duration) {
	testkit.Check(t, os.WriteFile(name, []byte("saved"), 0o666))
	if then := time.Now().Truncate(time.Second).Add(-age); age > 0 {
		testkit.Check(t, os.Chtimes(name, then, then))
	}
}

func expectOrder(t *testing.T, names []Name, want ...string) {
	t.Helper()
	var got []string
	for _, file := range Find(names) {
		got = append(got, file.Path)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the order is %q, want %q", got, want)
	}
}

func TestTheNewestComesFirst(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a", time.Hour)
	write(t, "s_3", time.Minute)
	for _, name := range []string{"b", "s_9", "s_10", "s_2.old", "allot_state.json"} {
		write(t, name, 2*time.Hour)
		testkit.Check(t, os.Chtimes(name, time.Unix(1e9, 0), time.Unix(1e9, 0)))
	}
	expectOrder(t, names(job.TOML, "b", "missing", "a", "s_*", "s_3", "*_state.json"), "s_3", "a", "b", "s_10", "s_9")
	expectOrder(t, names(job.XML, "s_*"))
}

func TestACopyOfTheOldCheckpointIsNotTheNewest(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "draft", 0)
	write(t, "md_prev.cpt", 0)
	copied, err := os.Stat("md_prev.cpt")
	testkit.Check(t, err)
	before := copied.ModTime().Add(-time.Millisecond)
	testkit.Check(t, os.Chtimes("draft", before, before))
	testkit.Check(t, os.Rename("draft", "md.cpt"))
	expectOrder(t, names(job.TOML, "md.cpt", "md_prev.cpt"), "md.cpt", "md_prev.cpt")
}

func TestAWriteToAnyCheckpointIsNoticedOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a", time.Hour)
	w := NewWatch(names(job.TOML, "a", "s_*"))
	for i, step := range []struct {
		act  func()
		want bool
	}{
		{func() {}, false},
		{func() { write(t, "s_1", 0) }, true},
		{func() {}, false},
		{func() { write(t, "a", 0) }, true},
		{func() { testkit.Check(t, os.Remove("s_1")) }, false},
	} {
		if step.act(); w.Changed() != step.want {
			t.Errorf("step %d: want %t", i, step.want)
		}
	}
}
