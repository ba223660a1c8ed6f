// Package image reads container images: OCI layouts and the archives of "docker save".
package image

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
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
