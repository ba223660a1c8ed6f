// Package image reads container images: OCI layouts and the archives of "docker save".
package image

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	if slices.Equal(c.Entrypoint, []string{""}) { // a Dockerfile takes back its base image's entry point so
		return c.Cmd
	}
	if hasArguments && len(c.Entrypoint) > 0 {
		return c.Entrypoint
	}
	return slices.Concat(c.Entrypoint, c.Cmd)
}

// stopSignals are those of a STOPSIGNAL on which a program can save, by name and by number.
var stopSignals = map[string]string{
	"HUP": "HUP", "INT": "INT", "QUIT": "QUIT", "USR1": "USR1", "USR2": "USR2", "1": "HUP", "2": "INT", "3": "QUIT", "10": "USR1", "12": "USR2",
}

// SignalToStop returns the signal that a step names, such as "USR1", or else the image's. It is empty for SIGTERM.
func (c Config) SignalToStop(named string) string {
	switch named {
	case "":
		return stopSignals[strings.TrimPrefix(strings.ToUpper(c.StopSignal), "SIG")]
	case "TERM":
		return ""
	}
	return named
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
