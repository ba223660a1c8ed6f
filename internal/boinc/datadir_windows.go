package boinc

import "golang.org/x/sys/windows/registry"

// configuredDataDirs returns the folder that was chosen in BOINC's installer.
func configuredDataDirs() []string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, `SOFTWARE\Space Sciences Laboratory, U.C. Berkeley\BOINC Setup`, registry.QUERY_VALUE)
	if err != nil {
		return nil
	}
	defer key.Close()
	if dir, _, err := key.GetStringValue("DATADIR"); err == nil && dir != "" {
		return []string{dir}
	}
	return nil
}
