package appconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/boinc"
	"allot/internal/lazy"
	"allot/internal/stockxml"
	"allot/internal/textfile"
)

// Client is what a BOINC data directory says about one project and the host's owner. A zero is unknown.
type Client struct {
	DataDir  string
	Versions []Version // of the project, the newest first; the file that it last read is applied to them

	CPUPercent             float64
	MaxCPUs                int
	BusyMemory, IdleMemory float64 // fractions of the host's RAM
}

// ReadClient looks in the data directory above a project's directory, if that is where it lies. With
// an error, it still returns what the other files say.
func ReadClient(projectDir string) (Client, error) {
	dir, err := filepath.Abs(projectDir)
	if err == nil && filepath.Base(filepath.Dir(dir)) != "projects" {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil || filepath.Base(filepath.Dir(dir)) != "projects" {
		return Client{}, nil
	}
	var problems []error
	orEmpty := func(text string, err error) string {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, fmt.Errorf("cannot use BOINC's settings: %w", err))
			return ""
		}
		return text
	}
	c := Client{DataDir: filepath.Join(dir, "..", "..")}
	read := func(name string) string {
		data, err := textfile.ReadUpTo(filepath.Join(c.DataDir, name), boinc.MaxClientState)
		return orEmpty(string(data), err)
	}
	state, err := boinc.ReadClientState(c.DataDir)
	venue := c.readState(orEmpty(string(state), err), filepath.Base(dir))
	c.readPreferences(read("global_prefs.xml"), read("global_prefs_override.xml"), venue)
	walk(read("cc_config.xml"), func(tag token, value string) {
		if n, ok := parseInteger(value); ok && tag.text == "ncpus" {
			c.MaxCPUs = int(n)
		}
	})
	return c, errors.Join(problems...)
}

// walk visits each tag with the text that follows it.
func walk(text string, visit func(tag token, value string)) {
	s := scanner{text: text}
	for t := s.next(math.MaxInt32 - 1); !t.failed(); {
		next, value := s.next(math.MaxInt32-1), ""
		if next.kind == textToken {
			value = stockxml.Unescape(next.text)
		}
		if t.kind == tagToken {
			visit(t, value)
		}
		t = next
	}
}

var notInDirName = lazy.Regexp(`^[a-z]+://|/$|[^A-Za-z0-9._-]`)

// dirName is the name that the client gives to a project's directory.
func dirName(url string) string {
	return strings.Trim(notInDirName().ReplaceAllString(url, "_"), "_")
}

// readState takes the project's versions, which follow its <project> element, and returns the host's venue.
func (c *Client) readState(text, project string) (venue string) {
	var ours, inProject bool
	var v *Version
	walk(text, func(tag token, value string) {
		number, _ := parseReal(value)
		switch name := tag.text; {
		case name == "project" || name == "/project":
			inProject = name == "project"
		case name == "master_url" && inProject:
			ours = dirName(value) == project
		case name == "host_venue" && !inProject:
			venue = value
		case name == "app_version" && ours:
			v = &Version{}
		case v == nil:
		case name == "/app_version":
			c.Versions, v = append(c.Versions, *v), nil
		case name == "app_name":
			v.App = value
		case name == "plan_class":
			v.PlanClass = value
		case name == "cmdline":
			v.Cmdline = value
		case name == "avg_ncpus":
			v.CPUs = number
		case name == "count":
			v.GPU, v.GPUs = true, number
		}
	})
	slices.Reverse(c.Versions) // the client appends each version as it arrives
	return venue
}

var venueName = lazy.Regexp(`name\s*=\s*"([^"]*)"`)

// preferences returns the values for a venue, which replace all the general ones if the file has it.
func preferences(text, venue string) map[string]string {
	general := map[string]string{}
	chosen, current := general, general
	walk(text, func(tag token, value string) {
		switch tag.text {
		case "venue":
			current = map[string]string{}
			if name := venueName().FindStringSubmatch(text[tag.at.start:tag.at.end]); name != nil && name[1] == venue {
				chosen = current
			}
		case "/venue":
			current = general
		default:
			current[tag.text] = value
		}
	})
	return chosen
}

func (c *Client) readPreferences(general, override, venue string) {
	if general == "" && override == "" {
		return
	}
	own := preferences(override, "")
	web := preferences(general, cmp.Or(own["host_venue"], venue))
	percent := func(tag string, otherwise float64, sources ...map[string]string) float64 {
		for _, values := range sources {
			text, given := values[tag]
			if x, ok := parseReal(text); given && ok && x > 0 {
				return min(x, 100)
			} else if given && ok {
				return 100 // the client's meaning of 0
			}
		}
		return otherwise
	}
	c.BusyMemory = percent("ram_max_used_busy_pct", 50, own, web) / 100
	c.IdleMemory = percent("ram_max_used_idle_pct", 90, own, web) / 100
	// The figure for an idle host comes from the last file alone. The smaller of the two decides
	// whether a wide task can run at all times.
	last := own
	if override == "" {
		last = web
	}
	c.CPUPercent = min(percent("max_ncpus_pct", 100, own, web), percent("niu_max_ncpus_pct", 100, last))
}
