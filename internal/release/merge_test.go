package release

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot/internal/testkit/seeded"
)

var ours = entry{tag: "plan_class", name: "a_mt", settings: []setting{{"min_ncpus", "1"}, {"max_threads", "4"}}}

func merged(text string, e entry) (string, error) {
	l := list{file: "f.xml", root: "plan_classes", text: text}
	err := l.merge(e)
	return l.text, err
}

func isSubsequence(old, text string) bool {
	for i := range len(text) {
		if old != "" && old[0] == text[i] {
			old = old[1:]
		}
	}
	return old == ""
}

func TestMergingKeepsEveryOtherByteAndChangesNothingTwice(t *testing.T) {
	pieces := []string{
		"\n", "\r\n", "\t", "  ", "<!-- <plan_class><name>a_mt</name></plan_class> -- </plan_classes> -->", "<!-- \xe9 -->",
		"<plan_class><name>mt</name><os_regex>a&b</os_regex></plan_class>", "<plan_class >\n\t<name> b_a_mt </name>\n\t<cuda/>\n</plan_class>",
	}
	seeded.Check(t, func(t *rapid.T) {
		head := rapid.SampledFrom([]string{"", "\ufeff", "<?xml version=\"1.0\" encoding=\"ISO-8859-1\" ?>\r\n"}).Draw(t, "head") + "<plan_classes>" +
			strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "body"), "")
		tail := "</plan_classes>" + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces[:6]), 0, 2).Draw(t, "tail"), "")
		once, err := merged(head+tail, ours)
		twice, _ := merged(once, ours)
		added, keepsHead := strings.CutPrefix(once, strings.TrimRight(head, " \t"))
		added, keepsTail := strings.CutSuffix(added, tail)
		const want = "<plan_class><name>a_mt</name><min_ncpus>1</min_ncpus><max_threads>4</max_threads></plan_class>"
		if err != nil || twice != once || !keepsHead || !keepsTail || !isSubsequence(head+tail, once) || strings.Join(strings.Fields(added), "") != want {
			t.Fatalf("%v: %q became %q, and then %q", err, head+tail, once, twice)
		}
		if strings.Contains(head+tail, "\r\n") && strings.Count(added, "\n") != strings.Count(added, "\r\n") {
			t.Fatalf("the new lines do not end as the file's do: %q", once)
		}
	})
}

func TestOurOwnClassGetsItsNewValuesAndKeepsAnAdminsTags(t *testing.T) {
	const before = "<plan_classes>\n <plan_class>\n    <name>a_mt</name>\n    <max_threads>2</max_threads> <!-- why -->\n    <avx/>\n </plan_class>\n</plan_classes>"
	const after = "<plan_classes>\n <plan_class>\n    <name>a_mt</name>\n    <max_threads>4</max_threads> <!-- why -->\n    <avx/>\n    <min_ncpus>1</min_ncpus>\n </plan_class>\n</plan_classes>"
	if got, err := merged(before, ours); got != after {
		t.Errorf("%v:\n%s", err, got)
	}
}

func TestADamagedListIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"<plan_classes>\n<plan_class>\n<plan_class></plan_class></plan_classes>": "f.xml:2: <plan_class> is never closed",
		"<plan_classes>\n\n</plan_class></plan_classes>":                         "f.xml:3: </plan_class> closes nothing",
		"\n<plan_classes><!-- </plan_classes>":                                   "f.xml:2: <plan_classes> is never closed",
		"\xff\xfe<\x00p\x00":                                                     "saved as UTF-8",
		"<PLAN_CLASSES></PLAN_CLASSES>":                                          "small letters",
	} {
		if got, err := merged(text, ours); err == nil || !strings.Contains(err.Error(), want) || got != text {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzMerge(f *testing.F) {
	for _, seed := range []string{"", "<plan_classes/>", "<!-- a", "<plan_classes><plan_class><name>a_mt</name></plan_class></plan_classes>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		once, err := merged(text, ours)
		if err != nil {
			return
		}
		if twice, err := merged(once, ours); err != nil || twice != once || !strings.Contains(once, "a_mt") {
			t.Fatalf("%v: %q, and then %q", err, once, twice)
		}
	})
}
