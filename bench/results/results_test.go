package results

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestFigures(t *testing.T) {
	uneven := Samples{9, 1, 2, 4}
	for want, got := range map[string]Figure{
		"3 (1 to 9)":             uneven.Median(),
		"4 (1 to 9)":             uneven.Mean(),
		"9 (1 to 9)":             uneven.Worst(),
		"2 (0.5 to 3)":           Samples{2, 9, 2, 7}.Over(Samples{4, 3, 1}).Median(),
		"not measured":           Samples{1}.Over(Samples{0}).Median(),
		"2":                      uneven.Percentile(50),
		"9":                      uneven.Percentile(99),
		"12,346":                 Samples{12345.6}.Median(),
		"0.0123":                 Samples{0.012341, 0.012342}.Median(),
		"1.012 (0.987 to 23.5)":  Samples{0.98712, 1.0123, 23.456}.Median(),
		"0 (-0.25 to 1,000,000)": Samples{-0.25, 0, 1e6}.Median(),
	} {
		if got.String() != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func drawn(t *testing.T, r *Run) (page, plot string) {
	t.Helper()
	folder := t.TempDir()
	if err := r.Draw(folder); err != nil {
		t.Fatal(err)
	}
	pageText, _ := os.ReadFile(filepath.Join(folder, r.Page.File()))
	if r.Page != Benchmarks {
		return string(pageText), ""
	}
	plotText, _ := os.ReadFile(filepath.Join(folder, plotName))
	if err := xml.Unmarshal(plotText, new(struct{})); err != nil || strings.Contains(string(plotText), "NaN") {
		t.Fatalf("the plot is broken (%v):\n%s", err, plotText)
	}
	return string(pageText), string(plotText)
}

func example() *Run {
	return &Run{
		Version: Version, Page: Benchmarks, Facts: map[string]string{"kernel": "Linux 6.1"},
		Parts: []Part{{Name: "queue", Seconds: 12, Failures: []string{"queue/long"}}},
		Samples: map[string]Samples{
			"overhead/32 workers/steps/signals/first step ms": {8, 10, 90},
			"overhead/32 workers/steps/cgroup1/first step ms": {11},
			"overhead/32 workers/steps/stock/first step ms":   {180},
			"overhead/32 workers/within grant/signals/CPU %":  {0.1, 0.1, 0.7},
			"overhead/32 workers/within grant/cgroup1/CPU %":  {0.1},
			"overhead/32 workers/within grant/stock/CPU %":    {0.2},
			"unpack/speed/stock/s":                            {3, 6},
			"unpack/speed/grant 2/s":                          {2, 4},
		},
	}
}

func TestOnlyAllotsMissesAreBold(t *testing.T) {
	page, plot := drawn(t, example())
	for _, want := range []string{
		"| ≤ 10 | 10 (8 to 90) | **11** | not measured | 180 |",
		"| ≤ 0.2 | **0.3 (0.1 to 0.7)** | 0.1 | not measured | 0.2 |",
		"| grant of 2 | 3 (2 to 4) | ≥ 1.6 | **1.5** |",
		"| **failed** | queue/long |", "Linux 6.1", "`queue` 12 s",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if !strings.Contains(plot, `<rect width="220.0" height="16" fill="#b4b4b4"/>`) {
		t.Errorf("the stock wrapper's 180 ms is not the longest bar:\n%s", plot)
	}
}

func TestTablesAreWholeWithNothingMeasured(t *testing.T) {
	for _, name := range []Page{Benchmarks, Work, Vectors, Isolation} {
		page, _ := drawn(t, &Run{Page: name})
		columns := 0
		for line := range strings.Lines(page) {
			bars := strings.Count(line, "|")
			if columns != 0 && bars != 0 && bars != columns {
				t.Errorf("in %s a row has %d bars, and its table %d: %s", name.File(), bars, columns, line)
			}
			columns = bars
		}
	}
}

func TestStoredRun(t *testing.T) {
	path, saved := filepath.Join(t.TempDir(), "results.json"), example()
	if err := saved.Save(path); err != nil {
		t.Fatal(err)
	}
	if loaded, err := Load(path); err != nil || !reflect.DeepEqual(loaded, saved) {
		t.Errorf("loaded %+v, %v", loaded, err)
	}
	saved.Version++
	if err := saved.Save(path); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a later version gave %v", err)
	}
}

func TestStoredRunWithoutAPageIsOfTheBenchmarks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.json")
	if err := os.WriteFile(path, []byte(`{"version": 1}`), 0o644); err != nil {
		t.Fatal(err)
	}
	if loaded, err := Load(path); err != nil || loaded.Page != Benchmarks {
		t.Errorf("loaded %+v, %v", loaded, err)
	}
}
