package realclient

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// platform is the client's.
const platform = "x86_64-pc-linux-gnu"

// appVersion is a folder apps/APP/VERSION/PLATFORM__CLASS.
type appVersion struct {
	dir, app, class string
	number          int
	usage
}

// chooseVersion returns the fastest of the newest versions that suit the host.
func chooseVersion(tree, app string, host Submission) (appVersion, error) {
	dirs, err := filepath.Glob(filepath.Join(tree, "apps", app, "*", "*"))
	if err != nil {
		return appVersion{}, err
	}
	var suitable []appVersion
	for _, dir := range dirs {
		itsPlatform, className, _ := strings.Cut(filepath.Base(dir), "__")
		if itsPlatform != platform {
			continue
		}
		var major, minor int
		if _, err := fmt.Sscanf(filepath.Base(filepath.Dir(dir)), "%d.%d", &major, &minor); err != nil {
			return appVersion{}, fmt.Errorf("cannot read the version of %s: %w", dir, err)
		}
		class, err := findPlanClass(tree, className)
		if err != nil {
			return appVersion{}, err
		}
		if usage, suits := class.usageOn(host); suits {
			suitable = append(suitable, appVersion{dir, app, className, 100*major + minor, usage})
		}
	}
	if len(suitable) == 0 {
		return appVersion{}, fmt.Errorf("no version of %s suits %s with %g CPUs, among %q", app, platform, cmp.Or(host.HostCPUs, 1), dirs)
	}
	return slices.MaxFunc(suitable, func(a, b appVersion) int {
		return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.flops, b.flops))
	}), nil
}

// identity is how both an app_version and a result name the version.
func (v appVersion) identity() string {
	return field("platform", platform) + field("version_num", v.number) + field("plan_class", v.class)
}

// versionFile is version.xml.
type versionFile struct {
	Files      []appFile `xml:"file"`
	APIVersion string    `xml:"api_version"`
	IsWrapper  setting   `xml:"is_wrapper"`
}

type appFile struct {
	Physical string  `xml:"physical_name"`
	Logical  string  `xml:"logical_name"`
	Main     setting `xml:"main_program"`
	Copy     setting `xml:"copy_file"`
}

// readVersionFile is stricter than update_versions, which would ship a file that version.xml leaves out.
func readVersionFile(dir string) (v versionFile, err error) {
	if err := readXML(filepath.Join(dir, "version.xml"), &v); err != nil {
		return v, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return v, err
	}
	var present, listed []string
	for _, entry := range entries {
		// update_versions passes over these, even if they are listed.
		name := entry.Name()
		if name != "version.xml" && !strings.HasPrefix(name, ".") && !strings.HasSuffix(name, ".sig") {
			present = append(present, name)
		}
	}
	mainPrograms := 0
	for _, f := range v.Files {
		listed = append(listed, f.Physical)
		if f.Main {
			mainPrograms++
		}
	}
	if slices.Sort(listed); !slices.Equal(listed, present) || mainPrograms != 1 {
		return v, fmt.Errorf("%s holds %q, but version.xml lists %q with %d main programs", dir, present, listed, mainPrograms)
	}
	return v, nil
}

// publish does what update_versions does, and returns the version's part of a scheduler reply.
func (p *Project) publish(v appVersion) (string, error) {
	described, err := readVersionFile(v.dir)
	if err != nil {
		return "", err
	}
	var infos, refs string
	for _, f := range described.Files {
		info, err := p.stageAppFile(v.dir, f)
		if err != nil {
			return "", err
		}
		infos += info
		refs += element("file_ref", unescaped("file_name", f.Physical), unescaped("open_name", f.Logical),
			flag("copy_file", bool(f.Copy)), flag("main_program", bool(f.Main)))
	}
	var coproc string
	if v.gpuType != "" {
		coproc = element("coproc", field("type", v.gpuType), field("count", v.gpus))
	}
	text := infos + element("app_version", field("app_name", v.app), v.identity(), refs, coproc,
		unescaped("api_version", described.APIVersion), flag("is_wrapper", bool(described.IsWrapper)),
		field("avg_ncpus", v.cpus), field("flops", v.flops), field("cmdline", v.cmdline))
	const versionColumnBytes = 256 << 10
	return element("app", field("name", v.app)) + text, checkStorable("the app version", text, versionColumnBytes)
}

// shellCharacters matter because update_versions puts a file's name in shell commands without quotes.
const shellCharacters = " \t\n&|;<>()$`\\\"'*?["

func (p *Project) stageAppFile(dir string, f appFile) (fileInfo string, err error) {
	if strings.ContainsAny(f.Physical, shellCharacters) {
		return "", fmt.Errorf("update_versions cannot copy a file named %q", f.Physical)
	}
	path := filepath.Join(dir, f.Physical)
	stat, statErr := os.Stat(path)
	staged, stageErr := p.stage(f.Physical, File{Path: path})
	if err := errors.Join(statErr, stageErr); err != nil {
		return "", err
	}
	signature, err := p.key.sign(staged.md5Sum)
	return element("file_info", unescaped("name", f.Physical), unescaped("url", downloadURL+f.Physical),
		flag("executable", bool(f.Main) || stat.Mode()&0o100 != 0),
		element("file_signature", signature), field("nbytes", staged.size)), err
}
