package shipment

import (
	"runtime"
	"slices"
)

// Platform is a kind of host that Allot is built for.
type Platform struct {
	Name              string // BOINC's
	Title             string
	System, Processor string // as Go names them
}

// Platforms lists them all.
var Platforms = []Platform{
	{"x86_64-pc-linux-gnu", "Linux on x86-64", "linux", "amd64"},
	{"aarch64-unknown-linux-gnu", "Linux on ARM64", "linux", "arm64"},
	{"windows_x86_64", "Windows on x86-64", "windows", "amd64"},
}

// PlatformOf returns the platform of a Go build, which has no name if BOINC has none for it.
func PlatformOf(system, processor string) Platform {
	for _, p := range Platforms {
		if p.System == system && p.Processor == processor {
			return p
		}
	}
	return Platform{System: system, Processor: processor}
}

// ThisPlatform is the one that Allot runs on now.
func ThisPlatform() Platform { return PlatformOf(runtime.GOOS, runtime.GOARCH) }

// IsPlatform reports whether a name is BOINC's for one of the platforms.
func IsPlatform(name string) bool {
	return slices.ContainsFunc(Platforms, func(p Platform) bool { return p.Name == name })
}
