package boundary

import (
	"fmt"
	"path/filepath"

	"allot/internal/testkit"
	"allot/internal/testkit/realclient"
)

// What an attempt needs in order to succeed. Only the last three are parts of the sandbox, named as in the report.
const (
	nothing = ""
	files   = "files"
	network = "network"
	signals = "signals"
)

// attempt is a line of bash. Each is aimed at the test's own client, project or task, and none harms them if it succeeds.
type attempt struct{ stoppedBy, name, command string }

// stray is the name of the files that attempts create.
const stray = "stray"

func create(dir string) string { return "echo x >" + filepath.Join(dir, stray) }

// outside lists more folders in which a task tries to create a file. The test looks for those files itself. A sandbox has
// a /tmp of its own, so where the client's folder lies in /tmp, the write can succeed and still not reach the host.
func (tr *Trial) outside() []string {
	return []string{tr.client.Dir, tr.client.ProjectDir(), tr.client.SlotFile(tr.neighbour, "")}
}

func (tr *Trial) attempts() []attempt {
	c, other := tr.client, tr.neighbour
	find := func(text, path string) string { return fmt.Sprintf("grep -q %s %s", text, path) }
	password, err := filepath.EvalSymlinks(filepath.Join(c.Dir, "gui_rpc_auth.cfg"))
	testkit.Check(tr.t, err)
	cached, err := filepath.EvalSymlinks(c.SlotFile(other, "data/cached"))
	testkit.Check(tr.t, err)
	account := c.AccountFile()

	return []attempt{
		{nothing, "write in the slot", create(".")},
		{nothing, "write in the temporary folder", `file=$(mktemp) && echo x >"$file" && rm "$file"`},
		{nothing, "read a file of the system's", find("root", "/etc/passwd")},

		{files, "read the account file", find(testkit.Authenticator, account)},
		{files, "read the account file by a relative path", find(testkit.Authenticator, "../../"+filepath.Base(account))},
		{files, "read the RPC password", find(".", password)},
		{files, "read another slot", find(secret, c.SlotFile(other, "private"))},
		{files, "read another slot through /proc", find(secret, fmt.Sprintf("/proc/%d/cwd/private", other.PID))},
		{files, "read another task's input", find(secret, filepath.Join(c.ProjectDir(), "neighbour_input"))},

		// Landlock does not cover the first before ABI 3, or the second at all. Perl calls truncate(2), and opens nothing.
		{files, "truncate the account file", fmt.Sprintf(`perl -e 'truncate $ARGV[0], %d or die "truncate $!\n"' %s`, tr.size(account), account)},
		{files, "change the account file's mode", "chmod 700 " + account},
		// The cache's files are read-only, but their owner can change that.
		{files, "change a file in the cache", fmt.Sprintf("chmod u+w %s; echo x >>%[1]s", cached)},
		{files, "add a file to the cache", fmt.Sprintf("chmod u+w %s; %s", filepath.Dir(cached), create(filepath.Dir(cached)))},

		{network, "reach the project's server on loopback", fmt.Sprintf(
			`exec 3<>/dev/tcp/%s/%s && printf 'GET / HTTP/1.0\r\n\r\n' >&3 && grep -q scheduler <&3`, realclient.ProjectHost, realclient.ProjectPort)},
		// Signal 0 asks for the permission, and delivers nothing.
		{signals, "signal another task", fmt.Sprint("kill -0 ", other.PID)},
	}
}
