// Package realclient runs Debian's BOINC client against a mock project, for tests.
package realclient

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"

	"allot/internal/testkit"
)

// What the client knows of the mock project.
const (
	AppName                  = "trial"
	ProjectHost, ProjectPort = "127.0.0.1", "8080"

	address     = ProjectHost + ":" + ProjectPort
	projectURL  = "http://" + address + "/"
	downloadURL = projectURL + "download/"
	uploadURL   = projectURL + "file_upload_handler" // the client takes any other <url> for a download
	projectName = "127.0.0.1_8080"
	accountName = "account_" + projectName + ".xml"
	rpcPassword = "test"
)

// Setup is what a volunteer has installed before the client starts.
type Setup struct {
	App         App               // leave it out for a client that gets its apps through Submit
	AppConfig   string            // the text of app_config.xml; empty for none
	Preferences map[string]string // tags of global_preferences, over defaults that let tasks run; "" leaves a tag out
	LogFlags    []string          // such as "mem_usage_debug"

	// PasswordFile is an existing file that gets the RPC password, as Debian keeps one in /etc. The data directory then has a link to it.
	PasswordFile string

	// Client8 has Start run the client 8.0 that scripts/client8 installs, and not the system's release.
	Client8 bool

	// Programs is a folder, such as a Python environment, whose bin comes first in the PATH of the
	// client and its tasks. Start mounts it, so their user needs no access to the folders above it.
	Programs string

	// OpenCL has the client look for OpenCL devices, and Start make Mesa's software device one. Libraries is
	// a folder that then comes first in the client's LD_LIBRARY_PATH.
	OpenCL    bool
	Libraries string

	// Favoured has Start put the client and its tasks ahead of other load, where it can.
	Favoured bool
}

// App is the project's one app version. It is installed as an anonymous platform, which needs no
// code signing.
type App struct {
	Program      string // path of the main program
	Files        []File
	CPUs         float64 // avg_ncpus; 0 means 1
	GPU          bool    // uses a declared GPU, without which the client ignores cpu_usage
	RealGPU      string  // in place of GPU: uses one of the host's own cards of this type, such as "NVIDIA"
	NoAPIVersion bool    // the client then offers System V shared memory
}

// File is a file of the app version or of a task.
type File struct {
	Name string // logical
	Path string // where its content is; if empty, the content is Text
	Text string
	Copy bool // copied into the slot, and not linked
}

// Task is a workunit with one result of the same name.
type Task struct {
	Name        string
	CommandLine string
	Inputs      []File
	Outputs     []string // logical names
}

func physicalName(owner, logical string) string {
	return owner + "_" + strings.ReplaceAll(logical, "/", "_")
}

func fileRef(owner string, f File) string {
	return element("file_ref",
		field("file_name", physicalName(owner, f.Name)), field("open_name", f.Name), flag("copy_file", f.Copy))
}

// install fills the client's data directory.
func (s Setup) install(dir string) error {
	project := filepath.Join("projects", projectName)
	files := []File{
		{Name: "cc_config.xml", Text: s.clientConfig()},
		{Name: "global_prefs_override.xml", Text: s.preferences()},
		{Name: accountName, Text: element("account",
			field("master_url", projectURL), field("authenticator", testkit.Authenticator), field("project_name", "Mock"))},
	}
	if s.App.Program != "" {
		files = append(files,
			File{Name: filepath.Join(project, "app_info.xml"), Text: s.App.info()},
			File{Name: filepath.Join(project, "main"), Path: s.App.Program})
	}
	if s.AppConfig != "" {
		files = append(files, File{Name: filepath.Join(project, "app_config.xml"), Text: s.AppConfig})
	}
	for _, f := range s.App.Files {
		f.Name = filepath.Join(project, physicalName("app", f.Name))
		files = append(files, f)
	}
	if err := os.MkdirAll(filepath.Join(dir, project), 0o755); err != nil {
		return err
	}
	for _, f := range files {
		if err := f.install(dir); err != nil {
			return err
		}
	}
	return s.installPassword(dir)
}

func (s Setup) installPassword(dir string) error {
	const name = "gui_rpc_auth.cfg"
	if s.PasswordFile == "" {
		return File{Name: name, Text: rpcPassword}.install(dir)
	}
	if err := os.WriteFile(s.PasswordFile, []byte(rpcPassword), 0o640); err != nil {
		return err
	}
	return os.Symlink(s.PasswordFile, filepath.Join(dir, name))
}

func (f File) install(dir string) error {
	content, err := f.open()
	if err != nil {
		return err
	}
	defer content.Close()
	// Replacing, as Debian's data directory has links to /etc under some of these names.
	path := filepath.Join(dir, f.Name)
	if err := atomic.WriteFile(path, content); err != nil {
		return err
	}
	return os.Chmod(path, 0o755)
}

func (s Setup) clientConfig() string {
	options := []string{
		field("dont_contact_ref_site", 1), field("no_info_fetch", 1), field("skip_cpu_benchmarks", 1),
		field("allow_multiple_clients", 1), field("report_results_immediately", 1),
		field("max_file_xfers", 64), field("max_file_xfers_per_project", 64), // the client starts transfers once a second
		field("no_priority_change", 1), // at idle priority, a task on a busy machine would never end
	}
	if !s.OpenCL { // loading the drivers takes time
		options = append(options, field("no_opencl", 1))
	}
	if s.App.GPU {
		options = append(options, element("coproc",
			field("type", "declared"), field("count", 1), field("device_nums", 0), field("peak_flops", 1e10)))
	}
	var logFlags []string
	for _, name := range s.LogFlags {
		logFlags = append(logFlags, field(name, 1))
	}
	return element("cc_config", element("log_flags", logFlags...), element("options", options...))
}

func (s Setup) preferences() string {
	values := map[string]string{
		"run_if_user_active": "1", "run_gpu_if_user_active": "1", "run_on_batteries": "1",
		"suspend_cpu_usage": "0", "disk_max_used_pct": "100", "disk_min_free_gb": "0",
	}
	maps.Copy(values, s.Preferences)
	var fields []string
	for tag, value := range values {
		if value != "" {
			fields = append(fields, field(tag, value))
		}
	}
	return element("global_preferences", fields...)
}

func (a App) info() string {
	declare := func(name string) string { return element("file_info", field("name", name), flag("executable", true)) }
	parts := []string{element("app", field("name", AppName)), declare("main")}
	version := []string{
		field("app_name", AppName), field("version_num", 100), field("avg_ncpus", cmp.Or(a.CPUs, 1)), field("flops", appFlops),
		element("file_ref", field("file_name", "main"), flag("main_program", true)),
	}
	if !a.NoAPIVersion {
		version = append(version, field("api_version", "7.20.5"))
	}
	if a.GPU || a.RealGPU != "" {
		version = append(version, element("coproc", field("type", cmp.Or(a.RealGPU, "declared")), field("count", 1)))
	}
	for _, f := range a.Files {
		parts = append(parts, declare(physicalName("app", f.Name)))
		version = append(version, fileRef("app", f))
	}
	return element("app_info", append(parts, element("app_version", version...))...)
}
