// Package image reads container images: OCI layouts and the archives of "docker save".
package image

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// An unpacked image is a folder with these two names in it.
const (
	RootDir    = "rootfs"
	ConfigFile = "config.json"
)

// Config is what an image says about how its programs start.
type Config struct {
	Env        []string
	Entrypoint []string
	Cmd        []string
	WorkingDir string
	StopSignal string // a name such as "SIGINT", or a number; may be empty
}

// Command returns the image's own command. As under Docker, arguments replace the default ones of an entry point.
func (c Config) Command(hasArguments bool) []string {
	if hasArguments && len(c.Entrypoint) > 0 {
		return c.Entrypoint
	}
	return slices.Concat(c.Entrypoint, c.Cmd)
}

// ReadConfig reads the configuration of an unpacked image.
func ReadConfig(dir string) (config Config, err error) {
	data, err := os.ReadFile(filepath.Join(dir, ConfigFile))
	if err == nil {
		err = json.Unmarshal(data, &config)
	}
	if err != nil {
		return config, fmt.Errorf("cannot read the image's configuration: %w", err)
	}
	return config, nil
}
