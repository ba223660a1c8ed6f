package release

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"strings"

	"allot/internal/lazy"
	"allot/internal/shipment"
)

// The server's tools paste an app's name into SQL and shell commands, and split a folder's name at "__".
var appName = lazy.Regexp(`^[A-Za-z0-9]+([._-][A-Za-z0-9]+)*$`)

// maxAppBytes leaves room in the 63 bytes that the client keeps of a plan class.
const maxAppBytes = 48

func checkApp(name string) error {
	if !appName().MatchString(name) || len(name) > maxAppBytes {
		return fmt.Errorf("cannot use %.60q as an app's name; give up to %d letters and digits, with a single _, - or . between them", name, maxAppBytes)
	}
	return nil
}

var versionName = lazy.Regexp(`^(0|[1-9]\d{0,4})\.\d\d$`)

func checkVersion(version string) error {
	if !versionName().MatchString(version) || version == "0.00" {
		return fmt.Errorf("cannot use %.60q as a version; write it with two decimals, as in 1.00, since BOINC reads 1.5 as 1.05", version)
	}
	return nil
}

// versionNumber reads the name of a version's folder as update_versions does. It returns 0 for any other name.
func versionNumber(name string) int {
	major, minor, _ := strings.Cut(name, ".")
	hundreds, err := strconv.Atoi(major)
	if err != nil {
		return 0
	}
	rest, _ := strconv.Atoi(minor)
	return 100*hundreds + rest
}

// BOINC searches a plan class's name for these words, and takes "simulation_mt_4cpu" for a class for ATI's cards.
var meaningfulWord = lazy.Regexp(`ati|amd|cuda|nvidia|opencl|intel_gpu|apple_gpu|vbox|wsl|docker|mt`)

// className puts the app's name in front of a class's, since all of a project's apps share one list of classes.
func className(app, class string) string {
	return meaningfulWord().ReplaceAllStringFunc(app, strings.ToUpper) + "_" + class
}

var (
	// update_versions pastes a physical name into a shell command and a URL.
	unsafeInName = lazy.Regexp(`[^A-Za-z0-9_-]+`)
	// It knows a signature by the first ".sig" in a name.
	extension = lazy.Regexp(`(\.tar)?\.[A-Za-z0-9]{1,10}$`)
)

// physicalName returns a name that stands for this content for ever, as BOINC demands. It keeps the extension,
// since a program that is given the file's path may choose a format by that.
func physicalName(file shipment.File, digest []byte) string {
	base := path.Base(file.Name)
	ending := extension().FindString(base)
	if strings.Contains(ending, ".sig") {
		ending = ""
	}
	stem := strings.Trim(unsafeInName().ReplaceAllString(strings.TrimSuffix(base, ending), "_"), "_-")
	// Two files of one version may have the same content, and each needs a name of its own. The client keeps a mode for each name.
	mark := sha256.Sum256(fmt.Appendf(nil, "%x %t %s", digest, file.Executable, file.Name))
	return strings.TrimPrefix(fmt.Sprintf("%.40s_%.8x%s", stem, mark, ending), "_")
}

// digests holds the SHA-256 of each file that has been read, by its path.
type digests map[string][]byte

func (d digests) of(path string) ([]byte, error) {
	if d[path] == nil {
		digest, err := copyAndHash(io.Discard, path)
		if err != nil {
			return nil, err
		}
		d[path] = digest
	}
	return d[path], nil
}

func copyAndHash(to io.Writer, path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(to, hash), file)
	return hash.Sum(nil), err
}
