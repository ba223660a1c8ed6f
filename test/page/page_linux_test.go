package page

import (
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"allot/internal/page"
	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
	"allot/internal/timeline"
)

func step(t *testing.T, name, script string) string {
	return fmt.Sprintf("[[step]]\nname = %q\ncommand = %s\n", name, testkit.Command(t, script))
}

func total(t *testing.T, s *testkit.Slot) timeline.Point {
	record, err := timeline.Load(s.Path(timeline.File))
	testkit.Check(t, err)
	return timeline.Total(record.History)
}

func expect(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in\n%s", want, text[strings.Index(text, "</style>")+1:])
		}
	}
}

func TestTheTimelineCoversEveryRunOfATask(t *testing.T) {
	t.Parallel()
	s := testkit.NewSlot(t, testkit.Signals)
	s.Init.Extra = "<user_name>Ada Example</user_name>\n<domain_name>ada-laptop</domain_name>\n"
	s.Write("job.toml", step(t, "warm <up>", "await begin alloc 60 spin 1.5 await seen")+step(t, "rest", "write resting x await go"))
	// A run's first rate is drawn over Allot's own start-up too, so the app idles until that is sampled.
	startAndRelease := func(gate string) *testkit.Task {
		task := s.Start()
		task.AwaitStatus("the first sample", func(testkit.Status) bool { return true })
		s.Write(gate, "")
		return task
	}
	task := startAndRelease("begin")
	task.AwaitStatus("its memory to be seen", func(status testkit.Status) bool { return status.WSS >= 50e6 })
	s.Write("seen", "")
	s.Await(page.File, "resting")
	expect(t, s.Read(page.File), ">Running<", "unit_1_0", `http-equiv="refresh"`, "&lt;name&gt;fakeapp&lt;/name&gt;")
	task.Suspend()
	testkit.WaitFor(t, "the suspension to be read", task.Delivered)
	task.AwaitStatuses(2)   // the first may have been written before the suspension
	time.Sleep(time.Second) // the least that the pause lasts
	task.Quit()
	task.Wait()
	expect(t, s.Read(page.File), ">Stopped<")

	startAndRelease("go").Wait()
	html := s.Read(page.File)
	expect(t, html, ">Done<", "step 1 (warm &lt;up&gt;)", "2 times", "restart")
	got, cpu := total(t, s), s.Report().CPUSeconds
	if drawn := got.CPUs.Mean * got.Running; got.Restarts != 1 || got.Paused < 0.9 || got.MemoryMB.High < 50 || drawn < 0.6*cpu || drawn > 1.5*cpu {
		t.Errorf("a task that used %g s of CPU adds up to %+v", cpu, got)
	}
	for _, private := range []string{testkit.Authenticator, "Ada Example", "ada-laptop", s.Dir} {
		if strings.Contains(html+s.Read(timeline.File), private) {
			t.Errorf("the page or the timeline holds %q", private)
		}
	}
}

func TestAWaitForMemoryIsShownWithItsCause(t *testing.T) {
	t.Parallel()
	s := testkit.NewSlot(t, testkit.Signals)
	s.Write("job.toml", step(t, "large", "exit 0")+`memory = "200MB"`)
	s.Init.BusyRAM, s.Init.IdleRAM = 1, 1
	s.Start().Wait()
	expect(t, s.Read(page.File), ">Waiting<", "this task needs 200 MB")

	s.Init.BusyRAM, s.Init.IdleRAM = 50, 90
	s.Start().Wait()
	if got := total(t, s); got.Waiting == 0 || got.Running == 0 || got.Stopped > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestABadTimelineNeverStopsATask(t *testing.T) {
	t.Parallel()
	for warning, spoil := range map[string]func(*testkit.Slot){
		"it is damaged":          func(s *testkit.Slot) { s.Write(timeline.File, `{"version":1,"hist`) },
		"a newer Allot wrote it": func(s *testkit.Slot) { s.Write(timeline.File, `{"version":99}`) },
		"cannot keep the task's timeline": func(s *testkit.Slot) {
			testkit.Check(t, os.Remove(s.Path(timeline.File)))
			testkit.Check(t, os.Mkdir(s.Path(timeline.File), 0o755))
		},
	} {
		s := testkit.NewSlot(t, testkit.Signals)
		s.Write("job.toml", step(t, "rest", "write resting x await go"))
		task := s.Start()
		s.Await("resting")
		task.Quit()
		task.Wait()
		spoil(s)
		s.Write("go", "")
		s.Start().Wait()
		expect(t, s.Stderr(), warning)
		expect(t, s.Read(page.File), ">Done<")
	}
}

func TestTheRealClientOffersThePage(t *testing.T) {
	t.Parallel()
	c := realclient.Start(t, realclient.Setup{App: realclient.Wrapped(t, "[[step]]\ncommand = [\"sleep\", \"300\"]")}, realclient.Task{Name: "shown"})
	var reply struct {
		Address string `xml:"results>result>active_task>web_graphics_url"`
	}
	status := c.WaitWhileRunning("shown", "the page's address", func(realclient.Status) bool {
		c.Call("<get_results/>", &reply)
		return reply.Address != ""
	})
	address, err := url.Parse(reply.Address)
	testkit.Check(t, err)
	html, err := os.ReadFile(address.Path)
	testkit.Check(t, err)
	expect(t, string(html), "<h1>shown</h1>", "&lt;name&gt;"+realclient.AppName+"&lt;/name&gt;")
	if address.Scheme != "file" || !strings.HasSuffix(address.Path, fmt.Sprintf("/slots/%d/%s", status.Slot, page.File)) {
		t.Errorf("the client offers %s", address)
	}
	info, err := os.Stat(address.Path)
	testkit.Check(t, err)
	if info.Mode()&0o004 == 0 {
		t.Errorf("the volunteer's browser cannot read a page of mode %v", info.Mode())
	}
}
