package release

import (
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"allot/internal/job"
	"allot/internal/shipment"
)

// whyNotFor says why the job's files would not run on a platform, or returns nil.
func whyNotFor(p shipment.Platform, s *shipment.Shipment) error {
	remedy := func(name string) string {
		return fmt.Sprintf("put one for that platform in %s", filepath.Join(s.Folder, p.Name, name))
	}
	for _, file := range s.App {
		if built, known := builtFor(file.Source); file.IsProgram && known && !runsOn(built, p) {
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

// doubtsFor names what may not run on a platform, where only a rehearsal there can tell.
func doubtsFor(p shipment.Platform, s *shipment.Shipment) (doubts []string) {
	doubt := func(format string, args ...any) {
		doubts = append(doubts, fmt.Sprintf("on %s, %s; rehearse there", p.Name, fmt.Sprintf(format, args...)))
	}
	var archives, ownArchives int
	for _, u := range s.Job.Unpacks {
		if file, found := s.Find(shipment.ArchiveName(s.Job, u)); found && !u.Image {
			archives++
			if file.ForPlatform || p == shipment.ThisPlatform() {
				ownArchives++
			}
		}
	}
	for _, name := range s.UnshippedPrograms() {
		isSystemShell := slices.Contains(map[string][]string{"linux": {"sh", "bash"}, "windows": {"cmd", "cmd.exe", "powershell"}}[p.System], path.Base(name))
		if !isSystemShell && archives == 0 {
			doubt("the program %s is not shipped, so each volunteer must have it", name)
		} else if !isSystemShell && ownArchives == 0 {
			doubt("the program %s must come from the host, or from an archive that is the same as for this host", name)
		}
	}
	var foreign string
	for _, file := range s.App {
		if built, known := builtFor(file.Source); known && runsOn(built, p) && built != linuxScript {
			return doubts
		} else if known && built != linuxScript {
			foreign = file.Name
		}
	}
	if foreign != "" {
		doubt("%s is built for another kind of host, and no file is built for that one", foreign)
	}
	return doubts
}

var linuxScript = shipment.Platform{System: "linux"}

func runsOn(built, p shipment.Platform) bool {
	return built.System == p.System && (built.Processor == "" || built.Processor == p.Processor)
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

func checkWindowsNames(s *shipment.Shipment) error {
	spelled := map[string]string{}
	for _, name := range s.Names() {
		if strings.ContainsAny(name, `>:"|?*`) {
			return fmt.Errorf(`the name %q has one of > : " | ? *, which Windows does not allow; rename it`, name)
		}
		if other := spelled[strings.ToLower(name)]; other != "" && other != name {
			return fmt.Errorf("%q and %q are one name on Windows; rename one", other, name)
		}
		spelled[strings.ToLower(name)] = name
	}
	return nil
}
