package job

import (
	"fmt"
	"slices"

	"allot/internal/tomlfile"
)

// platform is an operating system and a processor, as Go names them.
type platform struct{ system, processor string }

// systems are the tables that override a step's keys.
var systems = []string{"linux", "windows"}

// processors are the tables that override a system's. Each also has the name that uname gives it.
var processors = []struct{ name, alias string }{{"amd64", "x86_64"}, {"arm64", "aarch64"}}

func processorKeys() (keys []string) {
	for _, processor := range processors {
		keys = append(keys, processor.name, processor.alias)
	}
	return keys
}

// choose returns the tables of a step that hold on this platform, and those of each other platform that the step names.
func (p platform) choose(step tomlfile.Table) (own layers, others []layers) {
	own = layers{step}
	for _, system := range systems {
		ofSystem := layers{step, step.Get(system).Table(systemSection)}
		if system == p.system {
			own = ofSystem
		}
		named := 0
		for _, processor := range processors {
			v := ofSystem[1].Get(processor.name)
			if alias := ofSystem[1].Get(processor.alias); alias.Exists() && v.Exists() {
				alias.Fail("%s and %s on line %d are one processor; keep one of the two tables", alias.Key, v.Key, v.Line)
			} else if alias.Exists() {
				v = alias
			}
			if !v.Exists() {
				continue
			}
			named++
			if ofProcessor := append(slices.Clip(ofSystem), v.Table(processorSection)); p == (platform{system, processor.name}) {
				own = ofProcessor
			} else {
				others = append(others, ofProcessor)
			}
		}
		// A system's table need not be whole by itself if its processors' tables complete it.
		if system != p.system && ofSystem[1].Exists() && named == 0 {
			others = append(others, ofSystem)
		}
	}
	return own, others
}

// lacking completes "the step has no command", for a step that has one only for other processors.
func (p platform) lacking(tables layers) string {
	forProcessor := func(key string) bool { return tables[1].Get(key).Exists() }
	if len(tables) == 2 && slices.ContainsFunc(processorsOnly.Keys, forProcessor) {
		return fmt.Sprintf(" for %s on %s", p.system, p.processor)
	}
	return ""
}

// warnOfIdleKeys names the keys that do nothing on this platform.
func (p platform) warnOfIdleKeys(s *Step, tables layers) {
	if p.system != "windows" {
		return
	}
	if s.Image != "" {
		tables.get("image").Warn("Windows cannot run an image, so the task would fail; move image to [step.linux], and give [step.windows] a command")
	}
	if s.StopSignal != "" {
		tables.get("stop_signal").Warn("Windows has no signals, so the program gets Ctrl-Break; move stop_signal to [step.linux]")
	}
	if s.Launcher {
		tables.get("launcher").Warn("on Windows, Ctrl-Break reaches a launcher and its programs at once; move launcher to [step.linux]")
	}
	if s.LineBuffered {
		tables.get("line_buffered").Warn("on Windows, line_buffered reaches only Python and gfortran's programs; move it to [step.linux]")
	}
}
