package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"allot/internal/fspath"
)

// DriverDir is where an image finds the host's driver libraries.
const DriverDir = "/.allot/gpu"

// gpuDevices are those of NVIDIA, of any card with a DRM driver, of AMD's compute driver, and of WSL.
var gpuDevices = []string{"/dev/nvidia*", "/dev/dri", "/dev/kfd", "/dev/dxg"}

// NVIDIA's libraries must match the host's kernel driver, so no image can bring them. Other makers' belong in the image.
var (
	driverLibraries = []string{"libcuda.so*", "libcudadebugger.so*", "libnvidia-*.so*", "libnvcuvid.so*", "libnvoptix.so*", "libdxcore.so"}
	driverFiles     = []string{"/etc/OpenCL/vendors/nvidia.icd", "/usr/bin/nvidia-smi"}
	libraryFolders  = []string{"/usr/lib/*-linux-gnu", "/usr/lib/*-linux-gnu/nvidia/current", "/usr/lib64", "/usr/lib", "/usr/lib/wsl/lib", "/run/opengl-driver/lib"}
)

func glob(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern)
		paths = append(paths, matches...)
	}
	return paths
}

func (p Policy) devices() []string {
	if !p.GPU {
		return plainDevices
	}
	return slices.Concat(plainDevices, glob(gpuDevices...))
}

// drivers lists the host's driver libraries. Of those with one name it takes the first, as the loader would.
func (p Policy) drivers() (paths []string) {
	if !p.GPU || len(glob("/dev/nvidia*", "/dev/dxg")) == 0 {
		return nil
	}
	taken := map[string]bool{}
	for _, folder := range slices.Concat(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), glob(libraryFolders...)) {
		if !filepath.IsAbs(folder) || fspath.Within(p.Slot, folder) { // the client puts the slot there, and steps can write to it
			continue
		}
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			name := entry.Name()
			matches := func(pattern string) bool {
				matched, _ := filepath.Match(pattern, name)
				return matched
			}
			if !taken[name] && slices.ContainsFunc(driverLibraries, matches) {
				taken[name], paths = true, append(paths, filepath.Join(folder, name))
			}
		}
	}
	return paths
}
