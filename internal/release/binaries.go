package release

import (
	"bytes"
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"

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
