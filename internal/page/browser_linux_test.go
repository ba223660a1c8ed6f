package page

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"allot/internal/report"
	"allot/internal/testkit"
	"allot/internal/timeline"
	"allot/internal/timeline/timelinetest"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in this folder")

const hostile = `</title></pre>"'><img src="x.png" onerror="document.title=1"><script>document.title=2</script>&amp; {{.}} 日本`

// hostileTask has markup, and a word wider than a phone, in every text that comes from outside.
func hostileTask() *timeline.Timeline {
	text, task := hostile+strings.Repeat("W", 80), timelinetest.New()
	task.Step = text
	task.Run(3 * time.Minute)
	task.Now = timeline.Status{At: task.At, Name: text, AppConfig: text, Reasons: []string{text}, Report: report.Report{
		Allot: text, App: text, EndReason: text, Error: text, Step: text, Confinement: text, GPU: &report.GPU{Name: text},
	}}
	return task.Timeline
}

// looks is what a reader would see.
type looks struct {
	Right                int // where the content ends
	Brightness, Contrast float64
	Charts               int // that have something drawn in them
	CrowdedTicks         bool
}

const look = `(() => {
  const all = selector => [...document.querySelectorAll(selector)];
  const luminance = color => color.match(/[\d.]+/g).slice(0, 3).map(c => c / 255)
    .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0);
  const behind = e => {
    const color = getComputedStyle(e).backgroundColor;
    return color != "rgba(0, 0, 0, 0)" ? luminance(color) : e.parentElement ? behind(e.parentElement) : 1;
  };
  const contrast = e => {
    const pair = [luminance(getComputedStyle(e).color) + 0.05, behind(e) + 0.05];
    return Math.max(...pair) / Math.min(...pair);
  };
  const texts = all("body *").filter(e => [...e.childNodes].some(n => n.nodeType == Node.TEXT_NODE && n.data.trim()));
  const ticks = all(".ticks span span").filter(e => e.checkVisibility({visibilityProperty: true})).map(e => e.getBoundingClientRect());
  return {
    right: document.documentElement.scrollWidth, brightness: behind(document.body), contrast: Math.min(...texts.map(contrast)),
    charts: all(".plot").filter(plot => [...plot.querySelectorAll(":not(.grid)")].some(e => e.getBoundingClientRect().width > 50)).length,
    crowdedTicks: ticks.some((box, i) => i > 0 && box.top == ticks[i - 1].top && box.left < ticks[i - 1].right),
  };
})()`

func publish(t *testing.T, html string) (address string) {
	dir := filepath.Join(t.TempDir(), "R&D #1 données")
	testkit.Check(t, os.Mkdir(dir, 0o777))
	testkit.Check(t, os.WriteFile(filepath.Join(dir, File), []byte(html), 0o666))
	address, err := URL(dir)
	testkit.Check(t, err)
	return address
}

func TestThePageReadsWellInChromium(t *testing.T) {
	b := startBrowser(t)

	// The checks below must be able to fail.
	b.open(publish(t, `<meta name="viewport" content="width=device-width"><p style="width:900px;color:#bbb">faint <img src="x.png">`))
	b.emulate(320, "light")
	if got := evaluate[looks](b, look); got.Right < 900 || got.Contrast > 3 || len(b.requests) != 2 {
		t.Fatalf("a bad page looks %+v, and asked for %q", got, b.requests)
	}

	for _, page := range []struct {
		name   string
		record *timeline.Timeline
		charts int
	}{
		{"month", month(), 11},
		{"hot", hotTask(), 6},
		{"report", &timeline.Timeline{Now: timeline.Status{Report: report.Report{EndReason: report.Done, FractionDone: 1}}}, 0},
		{"hostile", hostileTask(), 6},
	} {
		address := publish(t, render(t, page.record, false))
		b.open(address)
		for _, width := range []int{320, 660, 1000} {
			for _, scheme := range []string{"light", "dark"} {
				b.emulate(width, scheme)
				name, got := fmt.Sprintf("%s-%d-%s", page.name, width, scheme), evaluate[looks](b, look)
				const readable = 4.5 // WCAG's level AA
				if got.Right > width || got.Contrast < readable || (got.Brightness < 0.5) != (scheme == "dark") ||
					got.Charts != page.charts || got.CrowdedTicks {
					t.Errorf("%s looks %+v", name, got)
				}
				if *screenshots != "" {
					b.screenshot(filepath.Join(*screenshots, name+".png"))
				}
			}
		}
		if !slices.Equal(b.requests, []string{address}) {
			t.Errorf("%s asked for %q", page.name, b.requests)
		}
	}

	if count := evaluate[int](b, `document.querySelectorAll("img, script, [onerror]").length`); count != 0 {
		t.Errorf("names became %d elements", count)
	}
	for _, selector := range []string{"title", "h1", ".app", ".state", ".detail", ".steps", "pre", "li", ".facts", "footer"} {
		if text := evaluate[string](b, fmt.Sprintf("document.querySelector(%q).textContent", selector)); !strings.Contains(text, hostile) {
			t.Errorf("%s reads %q", selector, text)
		}
	}
}
