package progress

import (
	"strings"
	"testing"

	"allot/internal/testkit/fuzzing"
)

// A log that grows gives each line once. One that is written anew still gives its last report.
func FuzzProgressLog(f *testing.F) {
	f.Add("1/4\n", "2/4\r\n3/", "4\n")
	f.Add("", "\ufeff1/4\r", "1/4")
	path := f.TempDir() + "/log"
	f.Fuzz(func(t *testing.T, old, first, second string) {
		fuzzing.Write(t, path, old)
		log := FollowLog(path)
		fuzzing.Write(t, path, old+first)
		news := log.News()
		news = news[:strings.LastIndexAny(news, "\r\n")+1]
		fuzzing.Write(t, path, old+first+second)
		news += log.News()
		if unmarked := strings.NewReplacer("\ufeff", "").Replace; !log.HasSkipped() && unmarked(news) != unmarked(first+second) {
			t.Fatalf("the news is %q", news)
		}
		const last = "\n3/4\n"
		if fuzzing.Write(t, path, second+last); !strings.Contains(old+first+second, "3/4") {
			if got, _ := NewPattern(steps, 0).match(log.News()); got != (Reading{0.75, 4}) {
				t.Fatalf("the log that was written anew gave %v", got)
			}
		}
	})
}
