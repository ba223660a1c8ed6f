package release

import (
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"allot/internal/job"
	"allot/internal/shipment"
	"allot/internal/version"
)

// findBinaries returns Allot's binary for each platform, by the platform's name. Those in folder are known
// by their content, so they may have any name. The running one serves where folder has none.
func findBinaries(folder string) (map[string]string, error) {
	found := map[string]string{}
	if folder != "" {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, fmt.Errorf("cannot use --binaries: %w", err)
		}
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			switch platform := platformOfAllot(path); {
			case platform == "":
			case found[platform] != "":
				return nil, fmt.Errorf("%s and %s are both Allot for %s; keep one of them in that folder", found[platform], path, platform)
			default:
				found[platform] = path
			}
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("there is no binary of Allot in %s; name the folder that holds one for each platform", folder)
		}
	}
	if own := shipment.ThisPlatform().Name; own != "" && found[own] == "" {
		self, err := os.Executable()
		if err != nil {
			return nil, fmt.Errorf("cannot find Allot's own binary: %w; give --binaries", err)
		}
		found[own] = self
	}
	return found, nil
}

// platformOfAllot returns "" for any file that is not Allot.
func platformOfAllot(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	build, err := buildinfo.ReadFile(path)
	if err != nil || build.Path != "allot" {
		return ""
	}
	settings := map[string]string{}
	for _, setting := range build.Settings {
		settings[setting.Key] = setting.Value
	}
	return shipment.PlatformOf(settings["GOOS"], settings["GOARCH"]).Name
}

// isOtherCommit reports whether a binary is known to come from other source than the running one.
func isOtherCommit(path string) bool {
	content, err := os.ReadFile(path)
	return err == nil && !bytes.Contains(content, []byte(version.Commit()))
}

// whyNotFor says why the job's files would not run on a platform, or returns nil.
func whyNotFor(p shipment.Platform, s *shipment.Shipment) error {
	remedy := func(name string) string {
		return fmt.Sprintf("put one for that platform in %s", filepath.Join(s.Folder, p.Name, name))
	}
	for _, file := range s.App {
		if built, known := builtFor(file.Source); file.IsProgram && known && (built.System != p.System || built.Processor != "" && built.Processor != p.Processor) {
			return fmt.Errorf("%s is a program for another kind of host than %s; %s, or name another in the step's [step.%s]", file.Name, p.Name, remedy(file.Name), p.System)
		}
	}
	holdsPrograms := func(u job.Unpack) bool {
		file, found := s.Find(shipment.ArchiveName(s.Job, u))
		return found && u.Activate && !file.ForPlatform && !s.Job.HasInput(file.Name)
	}
	if i := slices.IndexFunc(s.Job.Unpacks, holdsPrograms); i >= 0 && p != shipment.ThisPlatform() {
		name := shipment.ArchiveName(s.Job, s.Job.Unpacks[i])
		return fmt.Errorf("%s holds programs, which are taken to be for this host and not for %s; %s", name, p.Name, remedy(name))
	}
	if p.System == "windows" {
		return checkWindowsNames(s)
	}
	return nil
}

var elfProcessors = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_386: "amd64", elf.EM_AARCH64: "arm64"}

// builtFor reads a program's header. The processor is empty where the header does not limit it.
func builtFor(path string) (p shipment.Platform, known bool) {
	file, err := os.Open(path)
	if err != nil {
		return p, false
	}
	defer file.Close()
	if binary, err := elf.NewFile(file); err == nil {
		p = shipment.Platform{System: "linux", Processor: "other"}
		if processor, ok := elfProcessors[binary.Machine]; ok {
			p.Processor = processor
		}
		return p, true
	}
	magic, _ := io.ReadAll(io.LimitReader(file, 2))
	p.System = map[string]string{"MZ": "windows", "#!": "linux"}[string(magic)]
	return p, p.System != ""
}
