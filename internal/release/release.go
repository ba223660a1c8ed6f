// Package release turns a job into the files of a BOINC server: its app versions, templates and plan classes.
package release

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/fspath"
	"allot/internal/shipment"
	"allot/internal/version"
	"allot/internal/workunit"
)

// Request says what to release.
type Request struct {
	App, Version string
	Platforms    []string // empty: each that has a binary, and that the job's files suit
	Binaries     string   // a folder with Allot's binaries; may be empty

	Project string // the server's project folder; empty if the release goes elsewhere

	// Ship reads the job as a platform runs it. Order makes its workunit.
	Ship  func(shipment.Platform) (*shipment.Shipment, error)
	Order func(*shipment.Shipment) (workunit.Workunit, error)
}

// Release is what will be written. docs/commands.md describes its JSON.
type Release struct {
	Format     int              `json:"version"`
	App        string           `json:"app"`
	Version    string           `json:"app_version"`
	Versions   []Version        `json:"versions"`
	Inputs     []File           `json:"inputs"`
	Outputs    []Output         `json:"outputs"`
	Classes    []workunit.Class `json:"plan_classes"`
	Daemons    []string         `json:"daemons"` // lines for config.xml
	CreateWork []string         `json:"create_work"`
	Warnings   []string         `json:"warnings"`

	// Workunit is that of the most demanding platform, since any platform may get it.
	Workunit  workunit.Workunit `json:"-"`
	shipment  *shipment.Shipment
	platforms []shipment.Platform
	digests   digests
}

// Version is the app for one platform and plan class.
type Version struct {
	Platform  string `json:"platform"`
	PlanClass string `json:"plan_class"`
	Folder    string `json:"folder"` // relative to the project's
	Files     []File `json:"files"`  // Allot comes first
	flags     []string
	gpus      int
}

// File is a file of the app, or the sample of an input.
type File struct {
	Name         string `json:"name,omitempty"` // logical
	Source       string `json:"source,omitempty"`
	PhysicalName string `json:"physical_name"`
	Bytes        uint64 `json:"bytes"`
	Copy         bool   `json:"copy_file"`
	executable   bool
}

// Output is a file that a task uploads.
type Output struct {
	Name     string `json:"name"`
	MaxBytes uint64 `json:"max_bytes"`
	Optional bool   `json:"optional"`
	Copy     bool   `json:"copy_file"`
}

// resultLimits let one host do a workunit, and others try if it fails. The defaults differ between servers, and some allow no second try.
var resultLimits = []string{"--min_quorum", "1", "--target_nresults", "1", "--max_error_results", "3", "--max_total_results", "6", "--max_success_results", "3"}

// Make reads all that the release needs, and writes nothing.
func Make(request Request) (*Release, error) {
	if err := cmp.Or(checkApp(request.App), checkVersion(request.Version)); err != nil {
		return nil, err
	}
	binaries, err := findBinaries(request.Binaries)
	if err != nil {
		return nil, err
	}
	platforms, err := choosePlatforms(request.Platforms, binaries)
	if err != nil {
		return nil, err
	}
	r := &Release{Format: 1, App: request.App, Version: request.Version, Inputs: []File{}, Outputs: []Output{}, Warnings: []string{}, digests: digests{}}
	var firstMisfit error
	for _, p := range platforms {
		s, err := shipFor(p, request)
		if err != nil && len(request.Platforms) > 0 {
			return nil, err
		} else if err != nil {
			firstMisfit = cmp.Or(firstMisfit, err)
			r.warn("%s is left out: %v", p.Name, err)
			continue
		}
		if err := r.addPlatform(p, binaries[p.Name], s, request); err != nil {
			return nil, err
		}
	}
	if r.shipment == nil {
		return nil, firstMisfit
	}
	r.Daemons = daemons(r.App, r.Workunit.Credit > 0, request.Project)
	return r, r.addTask()
}

func choosePlatforms(asked []string, binaries map[string]string) (chosen []shipment.Platform, err error) {
	var known []string
	for _, p := range shipment.Platforms {
		known = append(known, p.Name)
		if binaries[p.Name] != "" && (len(asked) == 0 || slices.Contains(asked, p.Name)) {
			chosen = append(chosen, p)
		}
	}
	for _, name := range asked {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown platform %.60q; use %s", name, strings.Join(known, ", "))
		} else if binaries[name] == "" {
			return nil, fmt.Errorf("there is no binary of Allot for %s, only for %s; give --binaries a folder that has one",
				name, strings.Join(slices.Sorted(maps.Keys(binaries)), ", "))
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("this host is none of the platforms that a release can have; give --binaries")
	}
	return chosen, nil
}

func shipFor(p shipment.Platform, request Request) (*shipment.Shipment, error) {
	s, err := request.Ship(p)
	if err != nil {
		return nil, err
	}
	return s, cmp.Or(errors.Join(s.Problems...), checkIsolation(p, s), whyNotFor(p, s))
}

func (r *Release) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Warnings, text) {
		r.Warnings = append(r.Warnings, text)
	}
}

func (r *Release) addPlatform(p shipment.Platform, binary string, s *shipment.Shipment, request Request) error {
	w, err := request.Order(s)
	if err != nil {
		return err
	}
	for _, warning := range slices.Concat(s.Warnings, w.Warnings, doubtsFor(p, s), isolationNotes(p, s)) {
		r.warn("%s", warning)
	}
	if isOtherCommit(binary) {
		r.warn("%s is not built from the same commit as this Allot; an older one refuses a job with keys that it does not know", binary)
	}
	if self, _ := os.Executable(); binary == self && !version.IsRelease() {
		r.warn("this Allot is a local build, which may need this host's C library and has no licence notices; for volunteers, give --binaries the folder of a release of Allot")
	}
	files, err := r.appFiles(p, binary, request.Binaries, s)
	if err != nil {
		return err
	}
	for _, class := range w.Classes {
		class.Name = className(r.App, class.Name)
		r.addClass(class)
		folder := path.Join("apps", r.App, r.Version, p.Name+"__"+class.Name)
		r.Versions = append(r.Versions, Version{Platform: p.Name, PlanClass: class.Name, Folder: folder, Files: files, flags: s.VersionFlags, gpus: w.GPUs})
	}
	r.platforms = append(r.platforms, p)
	if r.shipment == nil {
		r.shipment, r.Workunit = s, w
	}
	r.Workunit.Cover(w)
	for i, input := range s.Inputs { // all platforms share one template, and a copy always works
		r.shipment.Inputs[i].Copy = r.shipment.Inputs[i].Copy || input.Copy
	}
	if outputTemplate(s.Outputs) != outputTemplate(r.shipment.Outputs) {
		return fmt.Errorf("%s: the steps upload other files on %s than on %s, and BOINC has one list for all; give them the same upload",
			s.Job.File, p.Name, r.platforms[0].Name)
	}
	return nil
}

// addClass gives a class that two platforms share the stricter of their filters.
func (r *Release) addClass(class workunit.Class) {
	i := slices.IndexFunc(r.Classes, func(other workunit.Class) bool { return other.Name == class.Name })
	if i < 0 {
		r.Classes = append(r.Classes, class)
		return
	}
	shared := &r.Classes[i]
	shared.MinGPURAM, shared.MinCapability = max(shared.MinGPURAM, class.MinGPURAM), max(shared.MinCapability, class.MinCapability)
}

func (r *Release) appFiles(p shipment.Platform, binary, binaries string, s *shipment.Shipment) (files []File, err error) {
	own := []shipment.File{{Name: "allot_" + p.Name + map[string]string{"windows": ".exe"}[p.System], Source: binary, Executable: true}}
	// The licences of the libraries in Allot's binary ask that it travels with their notices.
	if notices := filepath.Join(binaries, "NOTICES.txt"); binaries != "" && fspath.Exists(notices) {
		own = append(own, shipment.File{Name: "notices.txt", Source: notices})
	}
	for i, file := range slices.Concat(own, s.App) {
		named, err := r.name(file)
		if err != nil {
			return nil, err
		}
		if i < len(own) {
			named.Name = ""
		}
		files = append(files, named)
	}
	return files, nil
}

// name gives a file its physical name.
func (r *Release) name(file shipment.File) (File, error) {
	digest, err := r.digests.of(file.Source)
	info, errStat := os.Stat(file.Source)
	if err := cmp.Or(err, errStat); err != nil {
		return File{}, fmt.Errorf("cannot ship %s: %w", file.Name, err)
	}
	return File{
		Name: file.Name, Source: file.Source, PhysicalName: physicalName(file, digest),
		Bytes: uint64(info.Size()), Copy: file.Copy, executable: file.Executable,
	}, nil
}

// addTask describes a first workunit, made of the samples of the inputs.
func (r *Release) addTask() (err error) {
	r.CreateWork = slices.Concat(r.Workunit.Args, resultLimits)
	for _, input := range r.shipment.Inputs {
		sample := File{Name: input.Name, PhysicalName: physicalName(input, nil), Copy: input.Copy}
		if input.Source != "" {
			if sample, err = r.name(input); err != nil {
				return err
			}
		} else if input.Copy {
			r.warn("there is no sample of the input %s beside the job, so the disk bound does not count it; add one, or give --disk", input.Name)
		}
		r.Inputs, r.CreateWork = append(r.Inputs, sample), append(r.CreateWork, sample.PhysicalName)
	}
	for _, output := range r.shipment.Outputs {
		r.Outputs = append(r.Outputs, Output{output.Name, output.Limit(), output.Optional, output.Copy})
		if strings.Contains(output.Name, "/") {
			r.warn("BOINC's own assimilator loses an output that lies in a folder, as %s does; write it at the top of the slot, or use an assimilator of your own", output.Name)
		}
	}
	if len(r.Outputs) == 0 {
		r.warn("the job has no output, so a task returns only its log; add an [[output]] or a [zip_output], or give --with-output")
	}
	return nil
}
